"""A fit as a JSON file with no rows in it. `layout` is the format, which every later release must open."""
