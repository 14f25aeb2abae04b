"""Reads each kind of corpus into pieces with their performances."""
