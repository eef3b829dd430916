"""Searches every agent's parameters with the same budget, on seeds that no board reports."""
