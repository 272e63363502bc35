"""Plain samples whose start is already the estimate.

The normal's start is its closed form, and so are several others'. For a hundred rows, all the time of a general fit
goes into its own bookkeeping. So the start, the sufficient statistics and the conditions for a maximum are fused into
one straight-line function. If that shows no regular maximum, the general fit takes over.
"""

import math
from functools import lru_cache

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.data.support import of_usual_size
from thetahat.estimation.starts.declared import start_expressions
from thetahat.estimation.starts.statistics import equal_shares, functions_with_statistics
from thetahat.families.family import Family
from thetahat.likelihood.model import model_for
from thetahat.likelihood.terms import log_probability
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.numerics.newton import FINAL_INCREASE
from thetahat.numerics.tolerances import ROUNDING, SMALL_STEP, TRUSTED_NOISE
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.calculus import jet, substitute
from thetahat.symbolic.codegen import Program

_MAX_ROWS = 4096


# A copy of the values; the log-likelihood; the estimates; their errors; and the correlation of two of them.
ClosedForm = tuple[np.ndarray, float, list[float], list[float], float]


@np.errstate(all="ignore")
def closed_form(family: Family, x: np.ndarray) -> ClosedForm | None:
    n = len(x)
    fused, most = _fused(family)
    if fused is None or not 1 < n <= most or x.dtype.kind not in "fi":
        return None
    x, support = x.astype(float), family.values
    least, greatest = x.item(x.argmin()), x.item(x.argmax())
    if not (
        support.low < least < greatest < support.high or (support.contains(least) and least < greatest < support.high)
    ):
        return None
    if not of_usual_size(least, greatest) or (support.whole and (np.floor(x) != x).any()):
        return None
    value, noise, curvature, conditioning, increase, correlation, *numbers = map(float, fused(x, n, equal_shares(n)))
    regular = curvature > 0 and conditioning > SMALL_STEP and increase < FINAL_INCREASE * conditioning**2
    trusted = noise < TRUSTED_NOISE or noise < TRUSTED_NOISE * n / _MAX_ROWS
    if not (regular and trusted and math.isfinite(sum(numbers))):
        return None
    k = len(numbers) // 2
    return x, value + increase, numbers[:k], numbers[k:], correlation


@lru_cache(maxsize=256)
def _fused(family: Family) -> tuple[JetFunction | None, float]:
    """(x, n, shares) -> what `closed_form` unpacks; and the most rows that it is for."""
    k, hints = len(family.params), family.hints
    if hints is None or k > 2 or family.parts or family.binary or family.periodic:
        return None, 0
    model = model_for(family, {})
    on_boundary = any(family.values.formulas) or (k > 1 and any(link.closed_sides for link in model.links))
    if hints.other_starts or on_boundary or any(not limit.truncated for limit in family.relations.limits):
        return None, 0  # a higher point may lie elsewhere
    # A median is the maximum by its definition, and is so at any size; the general search would go to check it.
    at_median = [hints.start[model.free[j]] for j in model.nondifferentiable.surely] == ["median(x)"]
    if not (model.sufficient or at_median):
        return None, 0

    widths, starts = start_expressions(model)
    at_start = dict.fromkeys(model.variables, Expr())
    for link, width, start in zip(model.links, widths, starts):
        at_start |= link.anchored_expressions(start, width)
    n = symbol("n", positive=True)
    mean = functions_with_statistics(frozenset("x"))["mean"][1]
    layout = Program([], "x", [])

    def average(row: Expr) -> Expr:
        groups = layout.by_row_factor(substitute(row, at_start)).items()
        return sum((c.expanded_times(mean(Expr([(product, 1.0)]))) for product, c in groups), Expr())

    row = jet(model.sufficient or log_probability(family, EXACT, model.params), model.variables)
    for j in model.nondifferentiable.surely:  # held there, with the expected information
        for position, pair in enumerate(pairs(k), 1 + k):
            if j in pair:
                row[position] = -_squared(row[1 + j]) if pair == (j, j) else Expr()
        row[1 + j] = Expr()
    value, *derivatives = map(average, row)
    if k == 1:
        (g, h), conditioning = derivatives, lift(1.0)
        curvature, steps, variances, correlation = -h, [g / -h], [(-h) ** -1], Expr()
    else:
        g0, g1, h00, h01, h11 = derivatives
        determinant = h00 * h11 - h01 * h01
        curvature, conditioning = -h00, determinant / (h00 * h11)
        steps = [(h01 * g1 - h11 * g0) / determinant, (h01 * g0 - h00 * g1) / determinant]
        variances = [-h11 / determinant, -h00 / determinant]
        correlation = h01 * fn.power(h00 * h11, lift(-0.5))
    increase = sum((g * step for g, step in zip(derivatives, steps)), Expr()) / 2
    size = sum((fn.elementary("abs", Expr([term])) for term in value.terms), Expr())
    slopes = [substitute(jet(link.expression(), [link.variable])[1], at_start) for link in model.links]
    estimates = [start + slope * step for start, slope, step in zip(starts, slopes, steps)]
    errors = [fn.power(variance * slope**2 / n, lift(0.5)) for variance, slope in zip(variances, slopes)]

    outputs = [n * value, n * ROUNDING * size, curvature, conditioning, n * increase, correlation, *estimates, *errors]
    program = Program(["x", "n"], "x", outputs)
    fused = program.compile([program.value(output) for output in outputs], ["weights"])({})
    return fused, math.inf if at_median else _MAX_ROWS


def _squared(slope: Expr) -> Expr:
    return Expr((tuple(f for f in monomial if f[0].op != "sign"), c) for monomial, c in (slope**2).terms)
