"""Rows of each kind summed into a value, a score and a Hessian."""
