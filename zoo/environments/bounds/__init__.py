"""Checks observations and actions against their spaces. No other code does.

One rule holds for real environments, twins and datasets. A NaN, a wrong size, or a value outside a
finite space is an error. An observation outside a Box is only noted, and an action is clipped.
"""
