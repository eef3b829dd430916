"""Adds checks to a user's compiled code, so that it gives Python's result or raises an error.

Numba alone differs from Python in many small ways: for example, its integers overflow silently.
`pipeline` puts the checks into Numba's compiler, and `statements` chooses them for each statement.
"""
