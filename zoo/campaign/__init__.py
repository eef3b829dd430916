"""From a plan to a complete results folder: what the command and the Python interface share."""
