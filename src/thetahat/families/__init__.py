"""Families of distributions: how one is declared, and the built-in ones."""
