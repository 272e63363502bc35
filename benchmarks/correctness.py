"""How many of the hard inputs in the tests each peer gets right."""

import collections
import warnings

import hard
import numpy as np
import sweep

import thetahat as th


def scores():
    """For each peer: [right, tried] where an estimate exists, and [refused or warned, tried] where none does.

    An estimate is right if its log-likelihood is within 0.001 of the maximum, which the tests confirm with mpmath.
    """
    counts = collections.defaultdict(lambda: np.zeros((2, 2), int))
    for case in hard.cases():
        fit = th.fit(case.family, **case.keywords)
        exists = case.status in ("interior", "boundary")
        counts["thetahat"][1 - exists] += fit.status == case.status, 1
        for name, peer in sweep.peers(fit.family, _unweighted(case.keywords)).items():
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    found = peer.run()
                    objected = bool(caught)
                    loglik = peer.loglik(found)
                except Exception:
                    objected, loglik = True, np.nan
            counts[name][1 - exists] += abs(loglik - fit.loglik) < 1e-3 if exists else objected, 1
    return counts


def _unweighted(keywords):
    """Peers take no weights, so the rows are repeated."""
    weights = keywords.get("weights", 1)

    def repeated(value):
        if isinstance(value, tuple):
            return tuple(map(repeated, value))
        return np.repeat(value, weights) if np.ndim(value) else value

    return {name: repeated(value) for name, value in keywords.items() if name != "weights"}
