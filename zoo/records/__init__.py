"""Plain data that crosses layers: the description of a run, and its result."""
