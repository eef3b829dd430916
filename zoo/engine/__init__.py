"""One run: an agent, an environment and a seed, trained and scored."""
