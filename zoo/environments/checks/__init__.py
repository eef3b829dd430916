"""Checks that step an environment briefly, to find its faults before any training."""
