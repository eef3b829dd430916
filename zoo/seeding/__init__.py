"""A run's random numbers: each purpose has its own stream, derived from the run's seed."""
