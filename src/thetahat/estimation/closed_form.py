"""Plain samples whose start is already the estimate, or a few Newton steps from it.

The normal's start is its closed form, and so are several others'. For a hundred rows, all the time of a general fit
goes into its own bookkeeping. So the start, the sufficient statistics and the conditions for a maximum are fused into
one straight-line function. If that shows no regular maximum, the general fit takes over.
"""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.data.support import of_usual_size
from thetahat.estimation.starts.declared import start_expressions
from thetahat.estimation.starts.statistics import equal_shares, functions_with_statistics
from thetahat.families.family import Family
from thetahat.likelihood.model import Model, model_for
from thetahat.likelihood.terms import log_probability
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.numerics.newton import FINAL_INCREASE
from thetahat.numerics.tolerances import ROUNDING, SMALL_STEP, TRUSTED_NOISE
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, Monomial, atoms, lift, symbol
from thetahat.symbolic.calculus import jet, substitute
from thetahat.symbolic.codegen import Program, elementwise

_FEW_ROWS = 4096  # with more, counts are better tallied, and the rounding error that is trusted grows with the rows
_MAX_ROWS = 1 << 19  # with more, a copy of the values leaves the cache, and the general fit's chunks are quicker
_STEPS = 5

# A copy of the values; the log-likelihood; the estimates; their errors, NaN on a boundary; and the correlation of two.
ClosedForm = tuple[np.ndarray, float, list[float], list[float], float]


@np.errstate(all="ignore")
def closed_form(family: Family, x: np.ndarray) -> ClosedForm | None:
    n, fused = len(x), _fused(family)
    if fused is None or not 1 < n <= fused.most_rows or x.dtype.kind not in "fi":
        return None
    x, support = x.astype(float), family.values
    least, greatest = x[x.argmin()], x[x.argmax()]
    if not least < greatest or not (
        ((support.low < least or support.contains(least)) and greatest < support.high) or family.periodic
    ):
        return None
    if not of_usual_size(least, greatest) or (support.whole and (np.floor(x) != x).any()):
        return None
    found = first = fused.at_start(x, n, least, greatest, equal_shares(n))
    for _ in range(_STEPS):
        value, noise, curvature, conditioning, increase, correlation, *numbers = map(float, found[: fused.size])
        if not (curvature > 0 and conditioning > SMALL_STEP and noise < TRUSTED_NOISE * max(n / _FEW_ROWS, 1)):
            break
        if increase < FINAL_INCREASE * conditioning**2:
            if not math.isfinite(sum(numbers)):
                break
            k = len(numbers) // 2
            return x, value + increase, *fused.reported(numbers[:k], numbers[k:]), correlation
        if not fused.iterates:
            break
        found = fused.further(n, *found[fused.size : fused.size + 2], *first[fused.size + 2 :])
    return None


@lru_cache(maxsize=256)
def _fused(family: Family) -> "_Fused | None":
    hints = family.hints
    if hints is None or len(family.params) > 2 or family.parts or family.binary:
        return None
    ends = [end for end in family.values.formulas if end]
    model = model_for(family, dict.fromkeys(ends, np.zeros(())))
    on_boundary = len(family.params) > 1 and not family.periodic and any(link.closed_sides for link in model.links)
    if hints.other_starts or on_boundary or any(not limit.truncated for limit in family.relations.limits):
        return None  # a higher point may lie elsewhere
    if not set(ends) <= family.params.keys():
        return None
    # A median is the maximum by its definition, and is so at any size; the general search would go to check it.
    at_median = [hints.start[model.free[j]] for j in model.nondifferentiable.surely] == ["median(x)"]
    most = math.inf if at_median else _FEW_ROWS if family.discrete or family.periodic else _MAX_ROWS
    return _Fused(model, most) if model.sufficient or at_median else None


class _Fused:
    """The ends of the support that are parameters are held on the extreme rows, and the model takes them as known."""

    def __init__(self, model: Model, most_rows: float) -> None:
        self.model, self.most_rows, self.size = model, most_rows, 6 + 2 * len(model.family.params)
        self.iterates = model.sufficient is not None
        extremes = [end or name for end, name in zip(model.family.values.formulas, (".least", ".greatest"))]
        self._ends = {end: model.family.symbols[end] for end in model.scalars}
        self._held = [j for j, name in enumerate(model.family.params) if name in self._ends]
        self._angles = [j for j, name in enumerate(model.family.params) if name == model.family.periodic]

        self._rows = [Program([], "x", []).by_row_factor(each) for each in _row_jet(model)]
        products = {product: Expr([(product, 1.0)]) for groups in self._rows for product in groups}
        logs_alone = not any(atom.op == "log" for atom in atoms(p for p in products.values() if not p.lone("log")))
        constants: dict[str, Expr] = {}
        for link, width, start in zip(model.links, *start_expressions(model, logs_alone)):
            constants |= link.anchored_expressions(start, width)
        at_start, constants = constants | dict.fromkeys(model.variables, Expr()), constants | self._ends
        means = {product: _mean(substitute(each, at_start), logs_alone) for product, each in products.items()}
        self._constants, self._products = list(constants), list(means)

        outputs = self._conditions(means, at_start)
        outputs += [*constants.values(), *means.values()] if self.iterates else []
        program = Program(["x", "n", *extremes], "x", outputs)
        self.at_start = program.compile([program.value(output) for output in outputs], ["weights"])({})

    @cached_property
    def further(self) -> JetFunction:
        """(n, two coordinates, *the constants and means from the start) -> the conditions there."""
        means = {product: symbol(f".mean{i}") for i, product in enumerate(self._products)}
        inputs = [
            "n",
            *[*self.model.variables, ".", ".."][:2],
            *self._constants,
            *map(".mean{}".format, range(len(means))),
        ]
        return elementwise(self._conditions(means, {}), inputs)

    def reported(self, estimates: list[float], errors: list[float]) -> tuple[list[float], list[float]]:
        for j in self._held:
            errors[j] = math.nan
        for j in self._angles:
            estimates[j] = math.remainder(estimates[j], 2 * math.pi)
        return estimates, errors

    def _conditions(self, means: Mapping[Monomial, Expr], at: Mapping[str, Expr]) -> list[Expr]:
        """What `closed_form` unpacks, and then two coordinates after a Newton step."""
        model, n = self.model, symbol("n", positive=True)
        value, *derivatives = (
            sum((substitute(factor, at).expanded_times(means[product]) for product, factor in groups.items()), Expr())
            for groups in self._rows
        )
        curvature, conditioning, steps, variances, correlation = _newton(derivatives)
        increase = sum((g * step for g, step in zip(derivatives, steps)), Expr()) / 2
        size = sum((fn.elementary("abs", Expr([term])) for term in value.terms), Expr())
        estimates, errors = dict(self._ends), dict.fromkeys(self._ends, Expr())
        for link, step, variance in zip(model.links, steps, variances):
            here, slope, _ = (substitute(each, at) for each in jet(link.expression(), [link.variable]))
            estimates[link.name], errors[link.name] = here + slope * step, fn.power(variance * slope**2 / n, lift(0.5))
        reported = [each[name] for each in (estimates, errors) for name in model.family.params]
        moved = [*(at.get(u, symbol(u)) + step for u, step in zip(model.variables, steps)), Expr(), Expr()][:2]
        return [n * value, n * ROUNDING * size, curvature, conditioning, n * increase, correlation, *reported, *moved]


def _row_jet(model: Model) -> list[Expr]:
    k = len(model.links)
    row = jet(model.sufficient or log_probability(model.family, EXACT, model.params), model.variables)
    for j in model.nondifferentiable.surely:  # held there, with the expected information
        for position, pair in enumerate(pairs(k), 1 + k):
            if j in pair:
                row[position] = -_squared(row[1 + j]) if pair == (j, j) else Expr()
        row[1 + j] = Expr()
    return row


def _newton(derivatives: list[Expr]) -> tuple[Expr, Expr, list[Expr], list[Expr], Expr]:
    """The first curvature, the conditioning, the steps, the variances and the correlation."""
    match derivatives:
        case [g, h]:
            return -h, lift(1.0), [g / -h], [(-h) ** -1], Expr()
        case [g0, g1, h00, h01, h11]:
            determinant = h00 * h11 - h01 * h01
            steps = [(h01 * g1 - h11 * g0) / determinant, (h01 * g0 - h00 * g1) / determinant]
            variances = [-h11 / determinant, -h00 / determinant]
            return -h00, determinant / (h00 * h11), steps, variances, h01 * fn.power(h00 * h11, lift(-0.5))
    return lift(1.0), lift(1.0), [], [], Expr()


def _mean(product: Expr, logs_alone: bool) -> Expr:
    mean = functions_with_statistics(frozenset("x"), logs_alone)["mean"][1]
    groups = Program([], "x", []).by_row_factor(product).items()
    return sum((c.expanded_times(mean(Expr([(own, 1.0)]))) for own, c in groups), Expr())


def _squared(slope: Expr) -> Expr:
    return Expr((tuple(f for f in monomial if f[0].op != "sign"), c) for monomial, c in (slope**2).terms)
