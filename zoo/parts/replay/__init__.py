"""Experience replay: the buffer, prioritised sampling, and sequences for recurrent networks."""
