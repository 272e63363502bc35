"""Immutable records of what was found."""
