"""Child processes, in which a user's code can crash or hang without harming the command."""
