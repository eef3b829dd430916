"""Public building blocks for agents. Each works in plain Python and in compiled code."""
