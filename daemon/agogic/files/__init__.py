"""Performs files: which to read and write, the rendering itself, plots and audio."""
