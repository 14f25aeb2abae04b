"""Fits weights, posteriors, noise and gains, and adapts a model to a player."""
