"""Compiles code that is not ours so that it gives Python's result, or an error at its line."""
