"""Finds the runs that a results folder lacks and trains them, for `zoo run` and `zoo.run`."""
