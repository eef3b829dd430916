"""Child processes, in which other people's code can crash or hang without harm."""
