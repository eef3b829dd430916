"""Compiled neural networks, their optimiser, and the hyperparameters that deep agents share."""
