"""Finding and loading plugins, and deciding their agents' parameters."""
