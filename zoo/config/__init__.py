"""Reads a matchup file and validates it, with a line number for each problem."""
