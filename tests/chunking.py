"""Ways to send a few thousand rows down the path of a billion."""

import numpy as np
import pytest
from reference import kinds_of, observations

from thetahat.data.stored import first_pass, summary
from thetahat.families.registry import FAMILIES
from thetahat.io import files, frames


@pytest.fixture
def tiny_limits(monkeypatch):
    """Every file is large, a chunk has 2,000 cells, and next to nothing is held in memory."""
    monkeypatch.setattr(files, "LARGE_BYTES", 0)
    monkeypatch.setattr(frames, "CHUNK_CELLS", 2000)
    monkeypatch.setattr(summary, "PILOT_ROWS", 600)
    monkeypatch.setattr(first_pass, "HELD_BYTES", 4000)


class Large(frames.MemoryTable):
    """Columns in memory that are read in chunks, and count how often."""

    is_large = True

    def __init__(self, columns):
        super().__init__(list(columns), list(columns.values()).__getitem__)
        self.reads = 0

    def chunks(self, names):
        self.reads += 1
        return super().chunks(names)

    def __getstate__(self):
        raise AssertionError("The table must not travel with a result.")


def assert_same_fit(found, expected, intervals=True):
    assert (found.status, found.nobs) == (expected.status, expected.nobs)
    assert found.loglik == pytest.approx(expected.loglik, rel=1e-10, abs=1e-6)
    if not expected.has_estimate:
        return
    assert list(found.params) == list(expected.params)
    for name, se in expected.se.items():
        assert found.params[name] == pytest.approx(expected.params[name], rel=1e-13, abs=1e-6 * np.nan_to_num(se))
        assert found.se[name] == pytest.approx(se, rel=1e-4, nan_ok=True)
    if intervals:
        # The correction of r* is taken from the pilot, which is tiny here. These methods use all the rows.
        exact = all(each.method == "exact" for each in expected.ci().values())
        method = "auto" if exact else "wald" if expected._estimation.sandwich else "profile"
        assert_same_intervals(found.ci(method=method), expected.ci(method=method), 1e-5)


def assert_same_intervals(found, expected, share_of_width):
    for ours, (low, high) in zip(found.values(), expected.values()):
        assert tuple(ours) == pytest.approx((low, high), abs=share_of_width * np.nan_to_num(high - low, posinf=1))


def as_table(keywords):
    """Keywords of `fit` that hold arrays, as a table's columns and the keywords that name them."""
    keywords = dict(keywords)
    columns = dict(zip(("lower", "upper"), keywords.pop("interval", ())))
    named = {"interval": tuple(columns)} if columns else {}
    columns |= {role: values for role, values in keywords.items() if np.ndim(values)}
    return columns, named | {role: role if role in columns else value for role, value in keywords.items()}


def some_rows(columns, wanted):
    return {name: values[wanted] for name, values in columns.items()}


def example_table(family, kind, n, rng):
    params = {**family.about.example, **({"trials": 12} if family.needs_trials else {})}
    return as_table(observations(family, params, kind, n, rng))


# Every family with two of the kinds of row in turn, and every kind with a few families.
CASES = [
    pytest.param(family, kind, id=f"{name}-{kind}")
    for i, (name, family) in enumerate(FAMILIES.items())
    for j, kind in enumerate(kinds_of(family))
    if j in (0, 1 + i % 7) or name in ("weibull", "poisson")
]
