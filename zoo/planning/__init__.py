"""From a matchup file to a plan: which runs it asks for, and whether each can work."""
