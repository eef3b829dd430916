"""From a matchup file to a validated plan of runs."""
