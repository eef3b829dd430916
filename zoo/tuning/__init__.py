"""Hyperparameter search. Every agent gets the same budget, on seeds that no board reports."""
