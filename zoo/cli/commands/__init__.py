"""Each command's arguments and help. The work is imported late, so that `--help` is quick."""
