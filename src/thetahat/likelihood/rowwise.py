"""The log-likelihood of one sample in memory, worked out row by row, so that each row may have variables of its own.

A kernel gives each row's derivatives in its variables, and the design matrices carry them to the coordinates.
"""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import product, repeat
from typing import Self

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.observations import Observations
from thetahat.data.sample import BLANK, EXACT, Sample
from thetahat.data.ties import merged_rows
from thetahat.likelihood import terms
from thetahat.likelihood.blocks import Block, by_kind
from thetahat.likelihood.dense import DenseRows, Kernels, products
from thetahat.likelihood.kernel import DOT_ROWS
from thetahat.likelihood.model import Model
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.predictors.matrix import Matrix, slices
from thetahat.likelihood.protocol import Likelihood, RowTerms
from thetahat.numerics.batch import Index, Numbers, revise
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.numerics.objective import Evaluation, stacked
from thetahat.numerics.threads import in_order, one_blas_thread
from thetahat.numerics.tolerances import ROUNDING, TINY_STEP
from thetahat.symbolic import calculus
from thetahat.symbolic.algebra import Expr
from thetahat.symbolic.codegen import elementwise

SATURATED = 150.0  # on the scale of a log or a logit, where a row's likelihood has long levelled off if it ever does
_KEPT_CELLS = 1_000_000  # a larger design is made again at each pass, which is quicker than keeping it
_DENSE_CELLS = 100_000  # in a larger design the arithmetic outweighs the cost of taking points one by one
_THREADED_FROM = 40  # coefficients; with fewer, the matrix products are too brief for threads to gain
_SHARES = 48  # that the chunks are dealt into, for the threads
_ESTIMATED_FROM = 3  # an estimate of the Hessian takes one chunk in this many
_TALLIED = 2000  # with more rows than this, and no larger count, terms in the count alone are worked out once for each
_BY_ROW, _BY_COUNT = -1, -2  # as kinds of row: the two parts of an exact count's log-probability
_POSITIONS = np.arange(DOT_ROWS)

Matrices = list[Matrix | None]  # for each variable of a row; None where it has no formula


@dataclass(slots=True)
class RowChunk:
    rows: slice
    blocks: list[tuple[Block, np.ndarray | None]]  # each with the positions of its rows in the chunk, unless all
    weights: np.ndarray | None
    kept: list[Matrix] | None = None

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.weights is None else values * self.weights


class RowwiseLikelihood(Likelihood):
    def __init__(self, parameters: ParameterMap, sample: Sample) -> None:
        self.parameters, self.sample, model = parameters, sample, parameters.model
        response = replace(sample, covariates=Covariates({k: sample.covariates[k] for k in model.covariates.values()}))
        if "trials" in sample.known and (idle := sample.known["trials"] == 0).any():
            kinds = np.where(idle, np.int8(BLANK), np.int8(EXACT) if sample.kind is None else sample.kind)
            response.kind = np.broadcast_to(kinds, sample.x.shape)
        self._tally, self._kinds = _tally(model, response), response.kind
        width = sum(len(each.design.dense) for each in parameters.predictors)
        self.chunks = [_chunk(model, response, rows) for rows in slices(sample.rows, width)]
        for chunk in self.chunks if sample.rows * width <= _KEPT_CELLS or width <= 2 else ():
            chunk.kept = self._matrices(chunk)

    def __call__(self, u: np.ndarray) -> Evaluation:
        if u.ndim == 1:
            return self._evaluate(u)
        if u.shape[1] < 2 or self._dense is None:
            return stacked(map(self._evaluate, u.T.copy()))
        found = self._at_once(self._dense, u)
        # A row whose parameter overflows needs more care.
        overflowed = ~np.isfinite(found.value + found.hessian.sum((0, 1)))
        return revise(overflowed, found, lambda index: stacked(map(self._evaluate, u[:, index].T.copy())))

    def value(self, u: np.ndarray) -> Numbers:
        value = np.array(list(map(self._value, u.T.copy()))) if u.ndim > 1 else self._value(u)
        return np.where(value < np.inf, value, -np.inf)[()]

    def by_row(self, u: np.ndarray) -> Iterator[RowTerms]:
        parameters = self.parameters
        for chunk, _, (values, *partials) in self._jets(u, self.chunks, repeat(2)):
            scores = np.empty((len(u), len(values)))
            for i, j in parameters.undriven.items():
                scores[j] = partials[i]
            for each in parameters.predictors:
                columns = each.preconditioner.columns(self.sample.covariates, chunk.rows)
                scores[each.span] = columns * (each.width * partials[each.position])
            yield RowTerms(values, scores, chunk.weights)

    @property
    def rows(self) -> int:
        return self.sample.rows

    def select(self, index: Index) -> Self:
        return self

    def truncation_part(self) -> Self:
        part = copy.copy(self)
        part.chunks = [replace(chunk, blocks=[b for b in chunk.blocks if b[0].sign < 0]) for chunk in self.chunks]
        part._tally = part._dense = None
        return part

    def roughly(self, u: np.ndarray, hessian: np.ndarray | None = None) -> Evaluation:
        """With this Hessian, or one estimated from some of the rows, since it is most of a wide design's work."""
        if hessian is None:
            return self._total(u, every=_ESTIMATED_FROM)
        return self._total(u, every=0)._replace(hessian=hessian)

    def score_products(self, u: np.ndarray) -> np.ndarray:
        """The sum over the rows of the outer product of each one's score."""
        return -self._total(u, outer=True).hessian

    def _evaluate(self, u: np.ndarray) -> Evaluation:
        return self._total(u)

    def _value(self, u: np.ndarray) -> Numbers:
        return np.sum([chunk.weighted(jet[0]).sum() for chunk, _, jet in self._jets(u, self.chunks, repeat(0))])

    # Many points of a small problem

    @cached_property
    def _dense(self) -> DenseRows | None:
        small = self.rows * len(self.parameters.links) <= _DENSE_CELLS and not (self._tally or self.penalized)
        return DenseRows(self.parameters, replace(self.sample, kind=self._kinds)) if small else None

    def _at_once(self, dense: DenseRows, u: np.ndarray) -> Evaluation:
        (k, count), spans, weights = u.shape, self.parameters.spans, self.sample.weights
        value, gradient, hessian = np.zeros(count), np.zeros((k, count)), np.zeros((k, k, count))
        kernels, size = partial(self._kernel, order=2), self.sample.nobs
        for some, block in product(dense.slices(count), dense.blocks):
            jet = dense.evaluate(block, kernels, u[:, some])
            if weights is not None or block.sign < 0:
                jet = [block.sign * (1.0 if weights is None else weights[block.positions]) * each for each in jet]
            value[some] += jet[0].sum(-1)
            for span, design, slopes in zip(spans, block.designs, jet[1:]):
                gradient[span, some] += products(None, slopes, design)[0]
            for (i, j), curvatures in zip(pairs(len(spans)), jet[1 + len(spans) :]):
                hessian[spans[i], spans[j], some] += (part := products(block.designs[i], curvatures, block.designs[j]))
                if i != j:
                    hessian[spans[j], spans[i], some] += part.swapaxes(0, 1)
        return Evaluation(
            value, gradient, hessian, ROUNDING * (abs(value) + size) + self.parameters.rounding(u, hessian)
        )

    # Summing

    def _total(self, u: np.ndarray, outer: bool = False, every: int = 1) -> Evaluation:
        """With `outer`, minus the products of each row's scores take the place of its second derivatives. Those
        are summed in one chunk of `every` so many; with 0, in none."""
        tally, chunks = None if outer else self._tally, self.chunks
        # The shares depend on the data alone, so threads change no digit. Each needs room for a Hessian.
        most = min(1 + self.rows // (20 * len(u) ** 2 + 1), _SHARES if len(u) >= _THREADED_FROM else 1)
        length = (every or 1) * math.ceil(len(chunks) / ((every or 1) * most)) or 1
        shares = [chunks[i : i + length] for i in range(0, len(chunks), length)] or [chunks]
        with one_blas_thread():
            parts = in_order(lambda share: self._sums(u, share, outer, every, _BY_ROW if tally else EXACT), shares)
        sums = Evaluation(*(sum(field[1:], field[0]) for field in zip(*parts)))
        if every > 1:
            sums.hessian[...] *= self.rows / sum(chunk.rows.stop - chunk.rows.start for chunk in chunks[::every])
        return self._in_coordinates(self._with_counts(u, sums, *tally) if tally else sums, u)

    def _sums(self, u: np.ndarray, chunks: list[RowChunk], outer: bool, every: int, exact: int) -> Evaluation:
        """In the coefficients of the matrices, with the Hessian's blocks on and above the diagonal."""
        spans, count = self.parameters.spans, len(self.parameters.spans)
        value, size, gradient, hessian = 0.0, 0.0, np.zeros(len(u)), np.zeros((len(u), len(u)))
        orders = [2 if every and n % every == 0 else 1 for n in range(len(chunks))]
        for order, (chunk, matrices, jet) in zip(orders, self._jets(u, chunks, orders, exact)):
            if outer:
                jet = [*jet[: 1 + count], *(-jet[1 + i] * jet[1 + j] for i, j in pairs(count))]
            jet = list(map(chunk.weighted, jet))
            value += (part := jet[0].sum())
            size += abs(part) + (len(jet[0]) if chunk.weights is None else chunk.weights.sum())
            for span, matrix, slopes in zip(spans, matrices, jet[1:]):
                gradient[span] += slopes.sum() if matrix is None else matrix.totals(slopes)
            if order == 2:
                _add_curvatures(hessian, spans, matrices, jet[1 + count :])
        return Evaluation._make([value, gradient, hessian, ROUNDING * size])

    def _with_counts(self, u: np.ndarray, sums: Evaluation, counts: np.ndarray, weights: np.ndarray) -> Evaluation:
        parameters, spans = self.parameters, self.parameters.spans
        columns, total = [counts] * (1 + len(parameters.model.inputs)), weights.sum()
        jet = _row_jet(parameters.model, _BY_COUNT, 2)(*parameters.firsts(u), *parameters.constants, *columns)
        value, *derivatives = (weights @ values if values.ndim else values * total for values in jet)
        for span, slope in zip(spans, derivatives):  # which is 0 in a predictor
            sums.gradient[span] += slope
        for (i, j), curvature in zip(pairs(len(spans)), derivatives[len(spans) :]):
            sums.hessian[spans[i], spans[j]] += curvature
        return sums._replace(value=sums.value + value, noise=sums.noise + ROUNDING * abs(value))

    def _in_coordinates(self, sums: Evaluation, u: np.ndarray) -> Evaluation:
        (value, gradient, hessian, noise), spans = sums, self.parameters.spans
        for i, j in pairs(len(spans)):
            if i != j:
                hessian[spans[j], spans[i]] = hessian[spans[i], spans[j]].T
        for each in self.parameters.predictors:
            span = each.span
            for part in (gradient[span], hessian[span], hessian[:, span].T):
                each.preconditioner.pull(part)
                if each.width != 1:
                    part *= each.width
        return Evaluation(value, gradient, hessian, noise + self.parameters.rounding(u, hessian))

    # Row by row

    def _kernel(self, kind: int, order: int) -> JetFunction:
        return _row_jet(self.parameters.model, kind, order)

    def _matrices(self, chunk: RowChunk) -> list[Matrix]:
        """One for each predictor; the same one for those that share their columns."""
        if chunk.kept:
            return chunk.kept
        matrices: list[Matrix] = []
        for each in (predictors := self.parameters.predictors):
            is_like_first = matrices and each.preconditioner.outer is predictors[0].preconditioner.outer
            matrices.append(
                matrices[0] if is_like_first else each.preconditioner.matrix(self.sample.covariates, chunk.rows)
            )
        return matrices

    def variables(
        self, u: np.ndarray, chunks: Sequence[RowChunk] | None = None
    ) -> Iterator[tuple[RowChunk, Matrices, list[np.ndarray]]]:
        """For each chunk and each variable of a row: its matrix, and its values."""
        predictors = self.parameters.predictors
        coefficients = [each.preconditioner.push(each.coordinates(u)) for each in predictors]
        scalars = self.parameters.firsts(u)
        for chunk in self.chunks if chunks is None else chunks:
            matrices: Matrices = [None] * len(scalars)
            variables = scalars.copy()
            for each, matrix, own in zip(predictors, self._matrices(chunk), coefficients):
                predictor, (low, high) = matrix.times(own), each.range
                if each.design.offsets:
                    predictor += each.design.offset(self.sample.covariates, chunk.rows)
                if low > -np.inf or high < np.inf:
                    predictor[(predictor <= low) | (predictor >= high)] = np.nan
                matrices[each.position], variables[each.position] = matrix, predictor
            yield chunk, matrices, variables

    def _jets(
        self, u: np.ndarray, chunks: Sequence[RowChunk], orders: Iterable[int], exact: int = EXACT
    ) -> Iterator[tuple[RowChunk, Matrices, list[np.ndarray]]]:
        for order, (chunk, matrices, variables) in zip(orders, self.variables(u, chunks)):
            jet = self.jet(chunk, variables, order, exact)
            telling = {0, len(jet) - 1, min(len(variables) + 1, len(jet) - 1)}
            if not math.isfinite(sum(jet[i].sum() for i in telling)):
                jet = self._saturated(chunk, variables, jet, exact)
            yield chunk, matrices, jet

    def jet(self, chunk: RowChunk, variables: list[np.ndarray], order: int = 2, exact: int = EXACT) -> list[np.ndarray]:
        """Each row's value and derivatives up to an order, not weighted. Exact rows count as the kind `exact`."""
        constants, rows = self.parameters.constants, chunk.rows.stop - chunk.rows.start
        total: list[np.ndarray] = []
        for block, index in chunk.blocks:
            own = variables if index is None else [v.take(index) if v.ndim else v for v in variables]
            kernel = self._kernel(exact if block.kind == EXACT else block.kind, order)
            jet = kernel(*own, *constants, *block.columns)
            if index is None and len(chunk.blocks) == 1 and block.sign > 0:
                return [values if np.ndim(values) else np.full(rows, values) for values in jet]
            total = total or list(np.zeros((len(jet), rows)))
            for whole, values in zip(total, jet):
                if block.sign > 0:  # these blocks come first, and share no row
                    whole[slice(None) if index is None else index] = values
                else:
                    whole[slice(None) if index is None else index] -= values
        return total or list(np.zeros((math.comb(len(variables) + order, order), rows)))

    def _saturated(
        self, chunk: RowChunk, variables: list[np.ndarray], jet: list[np.ndarray], exact: int
    ) -> list[np.ndarray]:
        """A row whose parameter underflows or overflows has the value that it levelled off at, if it did."""
        nearer = variables.copy()
        for each in self.parameters.predictors:
            if each.link.name != "identity":
                nearer[each.position] = variables[each.position].clip(each.anchor - SATURATED, each.anchor + SATURATED)
        moved = [i for i, (far, near) in enumerate(zip(variables, nearer)) if far.ndim and (abs(far - near) > 0).any()]
        if not moved:
            return jet
        again, level = self.jet(chunk, nearer, exact=exact), ~np.isfinite(np.sum(jet, axis=0))
        for i in moved:
            level &= (variables[i] == nearer[i]) | (abs(again[1 + i]) < TINY_STEP)
        return [np.where(level, near, far) for far, near in zip(jet, again)]


def _add_curvatures(hessian: np.ndarray, spans: list[slice], matrices: Matrices, by_row: list[np.ndarray]) -> None:
    blocks = [hessian[spans[i], spans[j]] for i, j in pairs(len(spans))]
    if (shared := matrices[0]) and shared.suits_many(len(blocks)) and all(each is shared for each in matrices):
        for block, sums in zip(blocks, shared.many_products(np.array(by_row))):
            block += sums
        return
    for block, (i, j), curvatures in zip(blocks, pairs(len(spans)), by_row):
        first, second = matrices[i], matrices[j]
        if first and second:
            first.add_products(block, curvatures, second)
        else:
            matrix = first or second
            block += curvatures.sum() if matrix is None else matrix.totals(curvatures).reshape(block.shape)


def row_terms(parameters: ParameterMap, observations: Observations, u: np.ndarray) -> Iterator[RowTerms]:
    """`by_row`, for rows wherever they are."""
    for each in observations.map_chunks(partial(_all_terms, parameters, u)):
        yield from each


def _all_terms(parameters: ParameterMap, u: np.ndarray, sample: Sample) -> list[RowTerms]:
    return list(RowwiseLikelihood(parameters, sample).by_row(u))


def _chunk(model: Model, sample: Sample, rows: slice) -> RowChunk:
    """The rows' positions travel through the sorting into blocks as one more column."""
    part, blocks = sample.take(rows), []
    extra = [*model.inputs_of(part), _POSITIONS[: part.rows]]
    for block in by_kind(model, replace(part, weights=None), extra):
        *columns, index = block.columns
        blocks.append((block._replace(columns=columns), None if len(index) == part.rows else index))
    return RowChunk(rows, blocks, part.weights)


def _tally(model: Model, sample: Sample) -> tuple[np.ndarray, np.ndarray] | None:
    """Each distinct count and its weight, where that saves time."""
    if not (model.family.discrete and sample.rows > _TALLIED and sample.kind is None and _count_parts(model)[1].terms):
        return None
    merged = merged_rows([sample.x], sample.weights, whole=True)
    return (merged[0][0], merged[1]) if merged and abs(merged[0][0]).max() <= _TALLIED else None


@lru_cache(maxsize=256)
def _count_parts(model: Model) -> tuple[Expr, Expr]:
    """A small count's log-probability, as the terms that need its row and those that need only the count."""
    family = model.family
    by_row = {*model.inputs, *(link.variable for link in model.links if link.name in model.driven)}
    # With one parameter the textbook's form is quicker, and small counts leave it nothing to cancel.
    for textbook in (len(family.params) == 1 and not family.needs_trials, False):
        whole = family.expressions.log_density(model.by_row, family.observed(), textbook)
        by_count = Expr(term for term in whole.terms if not Expr([term]).symbols & by_row)
        if by_count.terms:
            break
    return whole - by_count, by_count


def row_jets(model: Model) -> Kernels:
    """For each kind of row, its log-probability with the first and second derivatives in its variables."""
    return lambda kind: _row_jet(model, kind, 2)


@lru_cache(maxsize=2048)
def _row_jet(model: Model, kind: int, order: int) -> JetFunction:
    parted = kind in (_BY_ROW, _BY_COUNT)
    row = _count_parts(model)[kind == _BY_COUNT] if parted else terms.log_probability(model.family, kind, model.by_row)
    return compiled_by_row(model, calculus.jet(row, model.variables, order), kind)


def compiled_by_row(model: Model, outputs: Sequence[Expr], kind: int) -> JetFunction:
    """(*variables, *constants, *a block's columns) -> the outputs in each row."""
    columns = [*terms.own_columns(kind), *model.inputs]
    predictors = [link.variable for link in model.links if link.name in model.driven]
    return elementwise(outputs, [*model.variables, *model.constants, *columns], [*predictors, *columns])
