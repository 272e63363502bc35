"""The built-in declarations. A `Family` bound to its own name in one of these modules is registered."""
