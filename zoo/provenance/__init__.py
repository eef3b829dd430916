"""What a result depends on: settings, code, libraries and data files."""
