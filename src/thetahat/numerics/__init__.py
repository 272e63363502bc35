"""Solvers and stable functions. Nothing here knows any statistics."""
