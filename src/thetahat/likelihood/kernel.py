"""Compiling an expression for one row into the sums, over rows, of it and its derivatives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from thetahat.numerics.tolerances import ROUNDING
from thetahat.symbolic.algebra import Expr, Monomial, lift, symbol
from thetahat.symbolic.codegen import Program

WEIGHTS = ".weights"
DOT_ROWS = 10_000  # up to this length BLAS keeps to one thread, so its digits never vary


def _long_dot(a: np.ndarray, b: np.ndarray) -> np.float64:
    return np.float64(sum(np.vecdot(a.reshape(-1, DOT_ROWS), b.reshape(-1, DOT_ROWS)).tolist()))


def _batched_dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.shape[-1] <= DOT_ROWS:
        return np.vecdot(a, b)[..., None]
    return np.vecdot(*(each.reshape(*each.shape[:-1], -1, DOT_ROWS) for each in (a, b))).sum(-1, keepdims=True)


class Compiled(NamedTuple):
    statistics: Callable[
        ..., tuple[np.ndarray, ...]
    ]  # (*constants, *columns, ones): the sums that need making only once
    evaluate: Callable[
        ..., tuple[np.ndarray, ...]
    ]  # (*u, *constants, *columns, ones, statistics): the noise, then the sums


class Kernel:
    """`single` takes numbers and columns of shape (rows,); `batch` takes (batch, 1), and (rows,) or (batch, rows)."""

    def __init__(
        self,
        outputs: Sequence[Expr],
        variables: Sequence[str],
        constants: Sequence[str],
        columns: Sequence[str],
        cancelled: Expr | None = None,
    ) -> None:
        """The first output is the value, whose rounding error is estimated from the size of its terms, and of any that
        have `cancelled` inside them. A column WEIGHTS multiplies each row."""
        outputs = [*outputs, cancelled or Expr()]
        if WEIGHTS in columns:
            outputs = [output.expanded_times(symbol(WEIGHTS)) for output in outputs]
        program = Program([*variables, *constants, *columns], columns, outputs)
        groups = [program.by_row_factor(output) for output in outputs]
        products = sorted({product for group in groups for product in group}, key=_simplest_first)
        steady = [product for product in products if not any(atom.symbols & set(variables) for atom, _ in product)]
        self.separable = len(steady) == len(products)  # so the rows are not needed again

        once = Program([*constants, *columns], columns, [Expr([(product, 1.0)]) for product in steady])
        statistics = once.compile([once.total_alone(product, steady) for product in steady], ["ones"])

        sums = {product: f"statistics[{i}]" for i, product in enumerate(steady)}
        sums |= {product: program.total(product) for product in products if product not in sums}
        results = [program.emit(program.combination((c, sums[p]) for p, c in group.items())) for group in groups[:-1]]
        sizes = [
            program.emit(f"abs({program.value(Expr([term]))} * {sums[product]})")
            for product, coefficient in (*groups[0].items(), *groups[-1].items())
            for term in coefficient.terms
        ]
        noise = program.emit(program.combination([(lift(1.0), size) for size in sizes]))
        evaluate = program.compile([program.emit(f"{ROUNDING} * {noise}"), *results], ["ones", "statistics"])

        self.single, self.long, self.batch = (
            Compiled(statistics({"dot": dot}), evaluate({"dot": dot}))
            for dot in (np.ndarray.dot, _long_dot, _batched_dot)
        )

    def for_one(self, rows: int) -> Compiled:
        """For a single problem; more than DOT_ROWS rows must be a multiple of that."""
        return self.single if rows <= DOT_ROWS else self.long


def _simplest_first(product: Monomial) -> tuple[int, Monomial]:
    return sum(abs(n) for _, n in product), product
