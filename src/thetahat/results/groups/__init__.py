"""The fits of many groups."""
