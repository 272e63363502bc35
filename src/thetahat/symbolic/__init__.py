"""Formula text to expressions, their exact derivatives, and NumPy code."""
