"""Proving that an expression keeps one sign over the parameter space and the support."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import sympy as sp
from sympy import Expr

from thetahat.derivation.budget import attempt
from thetahat.derivation.notation import Holds, Root, Size, Statistic, Total, Zeta
from thetahat.derivation.sums import terms

Sign = int | None  # 1: never negative; -1: never positive; 0: always zero; None: not proved


def sweep(low: Expr, high: Expr) -> Expr:
    """An expression in a new symbol that takes every value between the ends."""
    u = sp.Dummy(positive=True)
    if low.is_infinite:
        return sp.Dummy(real=True) if high.is_infinite else high - u
    return low + u if high.is_infinite else (low + high * u) / (1 + u)


class Signs:
    """Each symbol is replaced by its `sweep`. A polynomial in positive symbols then shows its sign by its terms."""

    def __init__(self, sweeps: Mapping[sp.Symbol, Expr], counts: Sequence[Total] = ()) -> None:
        """The `counts` are those of a table, which sum to the number of rows."""
        self._sweeps, self._counts = dict(sweeps), counts
        self._found: dict[Expr, Sign] = {}
        self._factored: dict[Expr, Expr] = {}

    def __call__(self, expression: Expr) -> Sign:
        if expression not in self._found:
            self._found[expression] = attempt(lambda: self._sign(expression), 150_000)
        return self._found[expression]

    def factored(self, expression: Expr) -> Expr:
        """As one fraction in lowest terms, with each factor turned to be positive: 1 - p, never p - 1."""
        if not expression.has(sp.Add):
            return expression
        if expression not in self._factored:
            self._factored[expression] = self.tidy(self._factor(expression))
        return self._factored[expression]

    def tidy(self, expression: Expr) -> Expr:
        """With n_1 + n_2 + n_3 as n."""

        def summed(node: Expr) -> Expr:
            factors = [node.coeff(count) for count in self._counts]
            if 0 in factors or len(set(factors)) > 1:
                return node
            return sp.Add(
                *terms(node - factors[0] * sp.Add(*self._counts)), factors[0] * Total(1, self._counts[0].rows)
            )

        return expression.replace(lambda node: node.is_Add, summed) if self._counts else expression

    def _factor(self, expression: Expr) -> Expr:
        hidden = {each: sp.Dummy() for each in sp.ordered(leaves(expression)) if not each.is_Symbol}
        found = attempt(lambda: sp.factor(expression.xreplace(hidden)))
        if found is None:
            return expression
        factors = []
        for factor in sp.Mul.make_args(found):
            base, power = factor.as_base_exp()
            base = base.xreplace({dummy: each for each, dummy in hidden.items()})
            flip = base.is_Add and power.is_Integer and self(base) == -1
            factors += [sp.S.NegativeOne**power, (-base) ** power] if flip else [base**power]
        product = sp.Mul(*factors)
        # A minus sign that is left over goes into a difference whose sign is not known.
        for factor in product.args if product.is_Mul and product.as_coeff_Mul()[0] < 0 else ():
            base, power = factor.as_base_exp()
            if base.is_Add and power.is_odd and self(base) is None:
                return sp.Mul(-1, (-base) ** power, *(other for other in product.args if other != factor))
        return product

    def _sign(self, node: Expr) -> Sign:
        if not node.has(Statistic):
            indicators = {each: sweep(sp.S.Zero, sp.S.One) for each in node.atoms(Holds)}
            found = _swept(node.xreplace(self._sweeps | indicators))
            cases = [{count.body.args[0]: count.body.args[2]} for count in self._counts]
            if found is None and cases and node.has(*cases[0]):
                return _common(self._sign(node.xreplace(case)) for case in cases)
            return found
        if isinstance(node, Statistic):
            return self._sign(node.body)
        if not node.is_Add:
            return _of_parts(node, self._sign)
        return _common(map(self._sign, node.args)) or self._row_by_row(node)

    def _row_by_row(self, node: Expr) -> Sign:
        """Sums over the same rows are one sum, whose terms may all have one sign: n - sum(x) is sum(1 - x)."""
        bodies: dict[Expr, Expr] = defaultdict(lambda: sp.S.Zero)
        for term in terms(node):
            found = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, Total)]
            if len(found) != 1 or (term / found[0]).has(Statistic):
                return None
            bodies[found[0].rows] += term / found[0] * found[0].body
        return _common(map(self._sign, bodies.values()))


def leaves(expression: Expr) -> set[Expr]:
    """What the expression is a rational function of."""
    if expression.is_Add or expression.is_Mul:
        return set().union(*map(leaves, expression.args))
    if expression.is_Pow and expression.exp.is_Integer:
        return leaves(expression.base)
    return set() if expression.is_Number else {expression}


def _common(signs: Iterable[Sign]) -> Sign:
    found = set(signs) - {0}
    return 0 if not found else found.pop() if len(found) == 1 else None


def _of_parts(node: Expr, sign: Callable[[Expr], Sign]) -> Sign:
    if node.is_Mul:
        product = 1
        for factor in node.args:
            if (found := sign(factor)) is None:
                return None
            product *= found
        return product
    if node.is_Pow:
        if node.exp.is_even:
            return 1
        found = sign(node.base)
        return found if node.exp.is_odd or found == 1 else None
    if isinstance(node, sp.log):
        return sign(node.args[0] - 1)
    if isinstance(node, Root):
        return 1 if sign(node.args[0]) == 1 else None
    if isinstance(node, Zeta):
        return (-1) ** int(node.args[1])
    if isinstance(node, sp.polygamma):
        return 1 if node.args[0] == 1 and sign(node.args[1]) == 1 else None
    if isinstance(node, (sp.exp, Size)) or node.is_positive:
        return 1
    return 0 if node == 0 else -1 if node.is_negative else None


def _swept(node: Expr) -> Sign:
    if not node.is_Add:
        return _of_parts(node, _swept)
    if (found := _common(map(_swept, node.args))) is not None:
        return found
    if isinstance(joined := sp.logcombine(node, force=True) if node.has(sp.log) else node, sp.log):
        return _swept(joined)
    hidden = {}
    for leaf in leaves(node):
        sign = _swept(leaf)
        hidden[leaf] = sp.Dummy(real=True) if sign is None else sign * sp.Dummy(positive=True)
        if isinstance(leaf, sp.exp) and (side := _swept(leaf.exp)):
            hidden[leaf] = (1 + hidden[leaf]) ** side
    top, bottom = (
        _common(_of_parts(term, _swept) for term in sp.Add.make_args(sp.expand(part)))
        for part in sp.together(node.xreplace(hidden)).as_numer_denom()
    )
    return None if top is None or bottom is None else top * bottom
