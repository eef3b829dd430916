"""The results folder: its database, its lock, and the deletion of old runs."""
