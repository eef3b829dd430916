"""zoo from scripts and notebooks. `zoo.run` and `zoo.load` are the way in."""
