"""Intervals, paired tests and aggregates. The unit is always the run, never the episode."""

from zoo.stats.intervals import estimate

__all__ = ["estimate"]
