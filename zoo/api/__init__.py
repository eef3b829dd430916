"""The interface for scripts and notebooks. Start with `zoo.run` and `zoo.load`."""
