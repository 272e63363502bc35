"""What a fit of a million rows costs in time and in memory."""

import tracemalloc

import numpy as np
import reference
from timing import best_time, whole_fit

from thetahat.families.registry import FAMILIES

_PLAIN = ("weibull", "student_t", "gev", "negative_binomial", "normal", "gamma", "beta")
CASES = [
    ("weibull", "right"),
    *((name, "exact") for name in _PLAIN),
    ("weibull", "interval"),
    ("weibull", "late entry"),
]


def measure(name, kind, rng):
    """The seconds of a fit, and its peak memory over the size of its input."""
    family = FAMILIES[name]
    keywords = reference.observations(family, family.about.example, kind, 1_000_000, rng)
    seconds = best_time(lambda: whole_fit(name, **keywords))[0]
    tracemalloc.start()
    whole_fit(name, **keywords)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / sum(np.asarray(values).nbytes for values in keywords.values())
