"""Each command's arguments and help. Commands import their code late, to keep `--help` fast."""
