"""From a formula and columns to the rows of a design matrix."""
