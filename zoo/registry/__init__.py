"""Finds and loads plugins, and decides the values of their agents' parameters."""
