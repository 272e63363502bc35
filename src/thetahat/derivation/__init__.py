"""The steps from a family's density to its estimates, worked out with SymPy and checked against the engine."""
