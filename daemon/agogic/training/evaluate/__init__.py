"""Measures how like the players of a corpus a model is."""
