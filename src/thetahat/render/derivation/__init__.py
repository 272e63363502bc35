"""A derivation in each of its formats."""
