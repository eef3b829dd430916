"""Short plays of an environment, which find faults before any training."""
