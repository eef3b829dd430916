"""Records what a result depends on: settings, code, libraries and data files."""
