"""Imports code from installed packages, from the user's own files, and from notebooks."""
