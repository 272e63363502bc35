"""The search and the verdict for a regression."""
