"""Families made from families. Each combinator composes its parts' expressions, and so is closed under nesting."""
