"""Plain samples whose start is already the estimate.

The normal's start is its closed form, and so are several others'. For a hundred rows, all the time of a general fit
goes into its own bookkeeping. So the start, the sufficient statistics and the judge's evidence are fused into one
straight-line function. If that does not show a regular maximum, nothing is returned and the general fit takes over.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from thetahat.data.sample import EXACT, Sample
from thetahat.data.support import of_usual_size
from thetahat.estimation.starts import equal_shares, start_expressions
from thetahat.estimation.statistics import functions_with_statistics
from thetahat.families.family import Family, Trusted
from thetahat.likelihood.kernel import ROUNDING, TRUSTED_NOISE
from thetahat.likelihood.model import model_for
from thetahat.likelihood.terms import log_probability
from thetahat.numerics.jets import pairs
from thetahat.numerics.newton import CONVERGED_GAIN
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift
from thetahat.symbolic.calculus import jet, substitute
from thetahat.symbolic.codegen import Program

_MAX_ROWS = 4096


class Shortcut(NamedTuple):
    x: np.ndarray  # a copy
    loglik: float
    numbers: list[float]  # the estimates, then their errors


@np.errstate(all="ignore")
def shortcut(family: Family, x: np.ndarray) -> Shortcut | None:
    n = len(x)
    fused, most = _fused(family)
    if not 1 < n <= most or x.dtype.kind not in "fi":
        return None
    x, support = x.astype(float), family.values
    least, greatest = x.item(x.argmin()), x.item(x.argmax())
    if not (
        support.low < least < greatest < support.high or (support.contains(least) and least < greatest < support.high)
    ):
        return None
    if not of_usual_size(least, greatest) or (support.whole and (np.floor(x) != x).any()):
        return None
    value, size, curvature, conditioning, gain, *numbers = map(float, fused(x, equal_shares(n)))
    regular = curvature > 0 and conditioning > 1e-3 and n * gain < CONVERGED_GAIN * conditioning**2
    if not (regular and n * size * ROUNDING < TRUSTED_NOISE * max(1.0, n / _MAX_ROWS) and math.isfinite(sum(numbers))):
        return None
    root = math.sqrt(n)
    for i in range(len(numbers) // 2, len(numbers)):
        numbers[i] /= root
    return Shortcut(x, n * (value + gain), numbers)


@lru_cache(maxsize=256)
def _fused(family: Family) -> tuple[Any, float]:
    """(x, shares) -> what `shortcut` unpacks, for one average row; and the most rows that it is for, which may be 0."""
    k = len(family.params)
    contested = family.rivals or any(not limit.truncated for limit in family.limits) or any(family.values.formulas)
    if not isinstance(family, Trusted) or not family.start or contested or family.binary or family.periodic or k > 2:
        return None, 0
    model, _ = model_for(family, Sample(np.zeros(1)))
    # A median is the maximum by its definition, and is so at any size; the general search would go to check it.
    at_median = [family.start[model.free[j]] for j in model.sharp] == ["median(x)"]
    if not (model.sufficient or at_median) or (model.faces and k > 1):
        return None, 0

    widths, starts = start_expressions(model)
    at_start = dict.fromkeys(model.variables, Expr())
    for link, width, start in zip(model.links, widths, starts):
        at_start |= link.anchored_expressions(start, width)
    mean = functions_with_statistics(frozenset("x"))["mean"][1]
    layout = Program([], "x", [])

    def average(row: Expr) -> Expr:
        groups = layout.by_row_factor(substitute(row, at_start)).items()
        return sum((c.expanded_times(mean(Expr([(product, 1.0)]))) for product, c in groups), Expr())

    row = jet(model.sufficient or log_probability(family, EXACT, model.params), model.variables)
    for j in model.sharp:  # held on its corner, with the expected information
        for position, pair in enumerate(pairs(k), 1 + k):
            if j in pair:
                row[position] = -_squared(row[1 + j]) if pair == (j, j) else Expr()
        row[1 + j] = Expr()
    value, *derivatives = map(average, row)
    if k == 1:
        (g, h), conditioning = derivatives, lift(1.0)
        curvature, steps, variances = -h, [g / -h], [(-h) ** -1]
    else:
        g0, g1, h00, h01, h11 = derivatives
        determinant = h00 * h11 - h01 * h01
        curvature, conditioning = -h00, determinant / (h00 * h11)
        steps = [(h01 * g1 - h11 * g0) / determinant, (h01 * g0 - h00 * g1) / determinant]
        variances = [-h11 / determinant, -h00 / determinant]
    gain = sum((g * step for g, step in zip(derivatives, steps)), Expr()) / 2
    size = sum((fn.elementary("abs", Expr([term])) for term in value.terms), Expr())
    slopes = [substitute(jet(link.expression(), [link.variable])[1], at_start) for link in model.links]
    estimates = [start + slope * step for start, slope, step in zip(starts, slopes, steps)]
    errors = [fn.power(variance * slope**2, lift(0.5)) for variance, slope in zip(variances, slopes)]

    outputs = [value, size, curvature, conditioning, gain, *estimates, *errors]
    program = Program(["x"], "x", outputs)
    return program.compile([program.value(output) for output in outputs], ["weights"])(
        {}
    ), math.inf if at_median else _MAX_ROWS


def _squared(slope: Expr) -> Expr:
    return Expr((tuple(f for f in monomial if f[0].op != "sign"), c) for monomial, c in (slope**2).terms)
