"""Turns a matchup file into a plan: the runs that it asks for, each checked before training."""
