"""Starts, the search for the maximum, and the verdict on what it found."""
