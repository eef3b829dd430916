"""Confidence intervals, paired tests and aggregates. A sample is a run, never an episode."""

from zoo.stats.intervals import estimate

__all__ = ["estimate"]
