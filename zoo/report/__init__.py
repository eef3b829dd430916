"""Turns stored runs into leaderboards: tables, a web page, figures and exports."""
