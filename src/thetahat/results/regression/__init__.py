"""The fit of a regression, and its predictions."""
