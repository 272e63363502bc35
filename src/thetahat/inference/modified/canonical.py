"""The canonical parameter of the exponential family that approximates a model at its estimate.

It matters only up to a linear map. Each form is a function of a batch of points and their owners, which gives the
parameter, as (k, points), and its slopes in the coordinates, as (k, k, points).

- A full exponential family has its own.
- Otherwise it is a sum over the rows, of a term in the coordinates times a direction that is fixed at the estimate.
  Where the rows move smoothly with the parameters, the term is the slope of the log-likelihood in the row's value, and
  the direction is how that value moves with its probability held: the tangent exponential model (Fraser, Reid and Wu
  1999, "A simple general formula for tail probabilities for frequentist and Bayesian inference").
- Counts, atoms, bins and censoring times do not so move. The term is then the row's log-likelihood and the direction
  its score (Severini 1999, "An empirical adjustment to the likelihood ratio statistic").
- That sum estimates an expectation (Skovgaard 1996, "An explicit large-deviation approximation to one-parameter
  tests"). A small censored regression has too few rows for it, and gets the expectation itself (`expected.py`).
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import numpy as np

from thetahat.data.sample import EXACT, LEFT, RIGHT, Sample
from thetahat.data.stored.summary import PILOT_ROWS
from thetahat.data.subsample import subsample
from thetahat.data.ties import PROBE, merge_ties
from thetahat.estimation.result import Estimation
from thetahat.families.family import Family
from thetahat.inference.modified.expected import possible_rows
from thetahat.likelihood.dense import DenseRows, Kernels, products
from thetahat.likelihood.model import Model
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.rowwise import compiled_by_row
from thetahat.likelihood.terms import log_probability
from thetahat.numerics.batch import pick
from thetahat.numerics.jets import JetFunction
from thetahat.numerics.threads import in_order
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, Monomial, lift
from thetahat.symbolic.calculus import differentiator, separated
from thetahat.symbolic.codegen import elementwise

Canonical = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

# So many rows stand for a larger sample with no covariates. That moves an end by under 0.01 standard errors.
_ENOUGH = 1000
_FEW_EACH = 20  # exact rows for each parameter, below which sums of k^2 products over them are too noisy


def canonical_forms(estimation: Estimation) -> Iterator[tuple[np.ndarray, Canonical]]:
    """Each form that is needed, with the elements of the estimation that it suits."""
    parameters, sample = estimation.parameters, estimation.sample
    pending = np.ones(np.size(estimation.solution.value), bool)
    if own := _own_parameter(parameters):
        censored = np.atleast_1d(estimation.observations.count_of(EXACT) < estimation.observations.nobs)
        yield ~censored, own
        if not (pending := censored).any():
            return
    if sample.x.ndim == 1 and sample.rows > PROBE and not parameters.has_covariates:
        sample = _thinned(sample)
    smooth = np.atleast_1d(_moves_smoothly(estimation, sample))
    if not smooth.any() and _has_few_rows_each(estimation):
        sample = possible_rows(estimation)
    rows, top = DenseRows(parameters, sample), estimation.solution.u.reshape(len(parameters.links), -1)
    for suits, term, direction in ((smooth, _slope_in_value, _movement), (~smooth, _loglik, _score)):
        if (pending & suits).any():
            directions = rows.in_coordinates(rows.by_row(partial(direction, parameters.model), top))
            yield pending & suits, _SumOverRows(rows, partial(term, parameters.model), directions)


def _thinned(sample: Sample) -> Sample:
    """Rows that are drawn evenly from a sorted sample stand for it far better than random ones, whatever its order."""
    pilot = subsample(merge_ties(sample), PILOT_ROWS, with_extremes=False)
    if pilot.rows <= _ENOUGH:
        return pilot
    order = pilot.x.argsort() if pilot.kind is None else np.lexsort((pilot.x, pilot.kind))
    return subsample(pilot.take(order), _ENOUGH, with_extremes=False)


def _all_measurements(family: Family, sample: Sample) -> bool:
    """Whether each row's value, were it seen, would move smoothly with the parameters. A count, an exact 0, a cure
    and a cause all jump."""
    jumps = family.discrete or family.atom or family.defective or "cause" in sample.known
    return not (jumps or family.periodic or sample.truncated)


def _has_few_rows_each(estimation: Estimation) -> bool:
    """Whether it is a regression of censored measurements, with few exact ones for each parameter."""
    rows, family = estimation.observations, estimation.family
    if not (estimation.parameters.has_covariates and _all_measurements(family, estimation.sample)):
        return False
    exact, one_sided = rows.count_of(EXACT), rows.count_of(LEFT) + rows.count_of(RIGHT)
    return bool(0 < exact < _FEW_EACH * estimation.size and exact + one_sided == rows.nobs)


# A full exponential family


def _own_parameter(parameters: ParameterMap) -> Canonical | None:
    natural = _natural_parameters(parameters.model)
    if natural is None:
        return None
    function, is_linear = natural
    if is_linear:
        return lambda u, _: (u, np.broadcast_to(np.eye(len(u))[..., None], (len(u), *u.shape)))
    if parameters.has_covariates:
        return None

    def evaluate(u: np.ndarray, owner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variables, scales = list(u), np.ones((len(u), 1))
        for each in parameters.predictors:  # an intercept alone
            variables[each.position] = each.anchor + each.width * u[each.position]
            scales[each.position] = each.width
        outputs = np.empty((len(u) * (1 + len(u)), len(owner)))
        for output, values in zip(outputs, function(*variables, *(pick(c, owner) for c in parameters.constants))):
            output[:] = values
        table = outputs.reshape(len(u), 1 + len(u), -1)
        return table[:, 0], table[:, 1:] * scales

    return evaluate


@lru_cache(maxsize=256)
def _natural_parameters(model: Model) -> tuple[JetFunction, bool] | None:
    """What multiplies each statistic of x in the log-density, each with its slopes, if there are as many statistics as
    variables; and whether it is one variable itself, as under a canonical link."""
    variables, family = frozenset(model.variables), model.family
    density = family.expressions.log_density(model.by_row, family.observed(), textbook=True)
    if (whole := separated(density, frozenset(["x", *model.columns]), variables)) is None:
        return None
    by_statistic: dict[Monomial, Expr] = {}
    for monomial, coefficient in _multiplied_out(whole).terms:
        statistic = tuple(factor for factor in monomial if factor[0].symbols & {"x", *model.columns})
        rest = Expr([(tuple(factor for factor in monomial if factor not in statistic), coefficient)])
        if rest.symbols & variables and any("x" in atom.symbols for atom, _ in statistic):
            by_statistic[statistic] = by_statistic.get(statistic, Expr()) + rest
    if len(by_statistic) != len(variables):
        return None
    outputs = [output for each in by_statistic.values() for output in _with_slopes(model, each)]
    function = elementwise(outputs, [*model.variables, *model.constants])
    if len(variables) > 1:
        return function, False
    # Told by its values, since the logit comes as a difference of two logarithms.
    slopes = function(np.array([-1.0, 0.5, 2.0]), *np.full(len(model.constants), 0.5))[1]
    return function, bool(np.ptp(slopes) < 1e-12 * np.max(abs(slopes)))


def _multiplied_out(expression: Expr) -> Expr:
    """So that x and 1 - x count as one statistic."""
    total = Expr()
    for monomial, coefficient in expression.terms:
        product = lift(coefficient)
        for atom, n in monomial:
            is_sum = atom.op == "sum" and n == 1 and "x" in atom.symbols
            product = product.expanded_times(atom.args[0] if is_sum else lift(atom) ** n)
        total += product
    return total


def _with_slopes(model: Model, expression: Expr) -> list[Expr]:
    return [expression, *(differentiator(variable)(expression) for variable in model.variables)]


# Sums over rows


class _SumOverRows:
    def __init__(self, rows: DenseRows, terms: Kernels, directions: np.ndarray) -> None:
        self.rows, self.terms, weights = rows, terms, rows.sample.weights
        flat = (directions if weights is None else directions * weights).reshape(len(directions), -1)
        self.directions = []  # in each block, as (k, rows) or (batch, k, rows)
        for block in rows.blocks:
            own = flat.take(block.positions, 1) * (block.sign if block.real is None else block.sign * block.real)
            self.directions.append(own if own.ndim == 2 else own.swapaxes(0, 1).copy())

    def __call__(self, u: np.ndarray, owner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = in_order(lambda some: self._sums(u[:, some], owner[some]), list(self.rows.slices(len(owner))))
        table = np.concatenate(parts, -1)
        return table[:, 0], table[:, 1:]

    def _sums(self, u: np.ndarray, owner: np.ndarray) -> np.ndarray:
        table = np.zeros((len(u), 1 + len(u), len(owner)))
        for block, directions in zip(self.rows.blocks, self.directions):
            own = directions if directions.ndim == 2 else directions[owner]
            outputs = self.rows.evaluate(block, self.terms, u, owner)
            table += np.concatenate(
                [products(own, each, design) for each, design in zip(outputs, [None, *block.designs])], 1
            )
        return table


def _moves_smoothly(estimation: Estimation, sample: Sample) -> np.ndarray:
    """Whether all rows are measurements, or are censored at the failure of a unit like them, and so move with it."""
    family = estimation.family
    if not _all_measurements(family, sample):
        return np.zeros(sample.x.shape[:-1], bool)
    # Without a formula for the tail, each row's movement takes an integral, which only a small sample repays.
    worth_it = family.expressions.has_tail | (sample.count_of(EXACT) < _FEW_EACH * estimation.size)
    if sample.kind is None:
        return worth_it
    # Most samples show at once that they are not: no failure is tied with the longest survivor.
    longest = sample.x.max(-1, where=sample.kind == RIGHT, initial=-np.inf, keepdims=True)
    possible = ((sample.x == longest) & (sample.kind == EXACT)).any(-1) | (sample.kind == EXACT).all(-1)
    if not (possible & worth_it).any():
        return possible & worth_it
    by_row = estimation.parameters.in_rows(estimation.solution.u, sample).values() if estimation.designs else ()
    keys = [sample.x, *(values for values in (*by_row, *sample.known.values()) if np.shape(values) == sample.x.shape)]
    order = np.lexsort((sample.kind, *keys))
    kind, *keys = (np.take_along_axis(each, order, -1) for each in (sample.kind, *keys))
    tied = np.all([np.diff(each, prepend=np.nan) == 0 for each in keys], 0)
    return worth_it & ((kind == EXACT) | ((kind == RIGHT) & tied)).all(-1)


@lru_cache(maxsize=512)
def _loglik(model: Model, kind: int) -> JetFunction:
    return compiled_by_row(model, _with_slopes(model, log_probability(model.family, kind, model.by_row)), kind)


def _score(model: Model, kind: int) -> JetFunction:
    return lambda *arguments: _loglik(model, kind)(*arguments)[1:]


@lru_cache(maxsize=512)
def _slope_in_value(model: Model, kind: int) -> JetFunction:
    slope = differentiator("x")(model.log_density) if kind == EXACT else -fn.exp(_log_hazard(model))
    return compiled_by_row(model, _with_slopes(model, slope), kind)


@lru_cache(maxsize=512)
def _movement(model: Model, kind: int) -> JetFunction:
    """Of x with each variable, while P(X > x) stays the same."""
    slopes = _with_slopes(model, log_probability(model.family, RIGHT, model.by_row))[1:]
    return compiled_by_row(model, [slope * fn.exp(-_log_hazard(model)) for slope in slopes], kind)


def _log_hazard(model: Model) -> Expr:
    return model.log_density - log_probability(model.family, RIGHT, model.by_row)
