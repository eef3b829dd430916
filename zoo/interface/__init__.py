"""The classes that plugins build on. `zoo` exports them, so a plugin writes `zoo.Agent`."""
