"""Trains the runs that a results folder lacks, for the command and for `zoo.run`."""
