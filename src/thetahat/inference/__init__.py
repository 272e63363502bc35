"""Intervals, derived quantities, tests, the bootstrap and studies."""
