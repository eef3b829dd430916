"""Decides whether a model or a compiled twin may stand in for the real environment."""
