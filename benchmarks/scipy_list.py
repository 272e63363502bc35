"""SciPy's own list of distributions and shapes, as one race."""

import warnings

import numpy as np
from scipy import stats
from scipy.stats._distr_params import distcont
from timing import Peer, Race

import thetahat as th

ROWS = 300
LEFT_OUT = ("irwinhall", "ksone", "kstwo", "levy_stable", "studentized_range")


def scipys_list(rng):
    """A sample of 300 of each continuous distribution, fitted with all parameters free; the time is the total.

    SciPy's `fit` refuses `irwinhall`, and takes over 5 s for each of the other four that are left out. It often ends on
    a spike, which is no estimate, so the heights are not compared here: `validation/scipy_list.py` does that.
    """
    listed = [(getattr(stats, name), shapes) for name, shapes in distcont if name not in LEFT_OUT]
    samples = [(each, each.rvs(*shapes, size=ROWS, random_state=rng)) for each, shapes in listed]

    def ours():
        for distribution, x in samples:
            fit = th.fit(distribution, x)
            assert fit.status and (not fit.has_estimate or (fit.params and fit.se))
        return np.nan

    def scipys():
        with warnings.catch_warnings(action="ignore"):
            for distribution, x in samples:
                distribution.fit(x)
        return np.nan

    return Race(ours, {"SciPy": Peer(scipys)})
