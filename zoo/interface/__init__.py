"""What a plugin builds on. `zoo` exports these names, so plugins write `zoo.Agent`."""
