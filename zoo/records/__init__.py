"""Plain data that crosses layers: the description of a run, its result, and a matchup."""
