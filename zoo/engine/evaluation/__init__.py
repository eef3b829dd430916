"""Scoring a policy: exactly on a model, or else by playing episodes."""
