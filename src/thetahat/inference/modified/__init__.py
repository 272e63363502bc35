"""Barndorff-Nielsen's modified signed root of the likelihood ratio, r* = r + log(q / r) / r.

The signed root r is standard normal only to within n^(-1/2), and r* to within 1/n or better (Brazzale, Davison and Reid
2007, "Applied Asymptotics"). An end of an interval is so still a point of the profile, but at a cut-off of its own.
`canonical.py` approximates the model by an exponential family, `root.py` makes r* of that, and `ends.py` solves for it.
"""
