"""Intervals, predictions, sandwich errors, residuals and the bootstrap of a regression."""
