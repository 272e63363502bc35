"""The terms of a log-likelihood that hold no parameter, as a reader would strike them from the printed density."""

from collections.abc import Collection
from functools import lru_cache, partial

import numpy as np

from thetahat.data.observations import Observations
from thetahat.data.sample import EXACT, Sample
from thetahat.families.family import Family
from thetahat.families.labelled import Labelled
from thetahat.numerics.jets import JetFunction
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.language import CONSTANTS, express_tree
from thetahat.symbolic.parse import Node, parse


def constant_terms(family: Family, observations: Observations) -> float:
    """Their total. A fixed parameter is a known number, and a censored row has none."""
    return float(sum(observations.map_chunks(partial(_total, family))))


def _total(family: Family, sample: Sample) -> float:
    (each,) = _compiled(family, tuple(sample.known))(sample.x, *sample.known.values())
    return float(
        sample.count(np.where(True if sample.kind is None else sample.kind == EXACT, each + 0 * sample.x, 0.0))
    )


@lru_cache(maxsize=64)
def _compiled(family: Family, known: tuple[str, ...]) -> JetFunction:
    reader = _Reader(family, known)
    if isinstance(family, Labelled):  # each row adds just the logarithm of one probability
        found = Expr()
    else:
        found = reader.of_product(parse(family.pdf)) if family.pdf else reader.of_sum(parse(str(family.logpdf)))
    return elementwise([found], ["x", *known])


class _Reader:
    def __init__(self, family: Family, known: Collection[str]) -> None:
        self.family, self.sizes = family, family.scaling.keys() & set(known)
        self.names = {"x": family.observed()} | {name: symbol(name) for name in known}

    def _opened(self, node: Node) -> Node:
        is_part = node.kind == "name" and node.text in self.family.where
        return self._opened(parse(self.family.where[node.text])) if is_part else node

    def _is_known(self, node: Node) -> bool:
        node = self._opened(node)
        if node.kind == "name":
            return node.text in self.names or (node.text in CONSTANTS and node.text not in self.family.params)
        return all(map(self._is_known, node.args))

    def _value(self, node: Node) -> Expr:
        return express_tree(node, self.names, self.family.where, self.family.functions)

    def _of_size(self, name: str) -> Expr:
        """A row's own parameter is this one times a power of its exposure or its weight."""
        return sum((self.family.scaling[size].get(name, 0) * fn.log(symbol(size)) for size in self.sizes), Expr())

    def of_product(self, node: Node) -> Expr:
        """The logarithm of its factors that are known."""
        node = self._opened(node)
        if node.kind == "name" and node.text in self.family.params:
            return self._of_size(node.text) + (fn.log(self._value(node)) if self._is_known(node) else Expr())
        if self._is_known(node):
            return fn.log(self._value(node))
        match node.text, node.args:
            case "*" | "/", (left, right):
                return self.of_product(left) + (1 if node.text == "*" else -1) * self.of_product(right)
            case "^", (base, exponent) if self._is_known(exponent):
                return self._value(exponent) * self.of_product(base)
            case "sqrt", (inner,):
                return self.of_product(inner) / 2
            case "exp", (inner,):
                return self.of_sum(inner)
            case "where", (condition, yes, no) if self._is_known(condition):
                return fn.where(self._value(condition), self.of_product(yes), self.of_product(no))
        return Expr()

    def of_sum(self, node: Node) -> Expr:
        """Its terms that are known."""
        node = self._opened(node)
        if self._is_known(node):
            return self._value(node)
        match node.text, node.args:
            case "+" | "-", (left, right):
                return self.of_sum(left) + (1 if node.text == "+" else -1) * self.of_sum(right)
            case "neg", (inner,):
                return -self.of_sum(inner)
            case "log" | "ln", (inner,):
                return self.of_product(inner)
        return Expr()
