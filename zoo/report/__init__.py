"""Boards and records, and the formats that they are written in."""
