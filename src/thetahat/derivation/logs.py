"""The logarithm of a density, taken apart into a sum."""

from collections import defaultdict
from collections.abc import Callable, Collection

import sympy as sp
from sympy import Expr

from thetahat.derivation.notation import Holds, Outcome, Row, Size, Where, Word, by_row, shortest
from thetahat.derivation.signs import Sign, leaves
from thetahat.derivation.sums import terms


class Logs:
    def __init__(self, params: Collection[sp.Symbol], sign: Callable[[Expr], Sign]) -> None:
        self.params, self.sign = params, sign

    def of(self, node: Expr) -> Expr:
        """The log of the size of each factor; the whole is positive, so their signs cancel."""
        moves = node.has(*self.params)
        if node.is_Mul:
            unsigned = [factor for factor in node.args if self.sign(factor) is None and not _is_power(factor)]
            if len(unsigned) > 1 or (unsigned and self.sign(node / unsigned[0]) == -1):
                rest = sp.Mul(*(factor for factor in node.args if factor not in unsigned))
                return self.of(rest) + sp.log(sp.Mul(self.sign(rest) or 1, *unsigned))
            return sp.Add(*map(self.of, node.args))
        if node.is_Pow or isinstance(node, sp.exp):
            base, exponent = node.as_base_exp()
            if base == sp.E:
                return self.within(exponent)
            if exponent.is_even and self.sign(base) is None:
                return exponent * self.of(Size(base))
            return self.within(exponent) * self.of(base)
        if isinstance(node, Size) and moves:
            return sp.log(node.args[0] ** 2, evaluate=False) / 2  # which has a plainer derivative
        if isinstance(node, Where):
            return self._of_pieces(*node.args)
        if isinstance(node, sp.gamma):
            return sp.loggamma(node.args[0])
        if isinstance(node, sp.beta):
            a, b = node.args
            return sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(_cancelled(a + b))
        if isinstance(node, sp.factorial) and moves:
            return sp.loggamma(node.args[0] + 1)
        if isinstance(node, sp.binomial) and moves:
            n, k = node.args
            return self.of(sp.factorial(n)) - self.of(sp.factorial(k)) - self.of(sp.factorial(n - k))
        if node.is_Add and all(leaf.is_Symbol for leaf in leaves(node)):
            joined = sp.factor_terms(node) if node.has(Row) else sp.together(node)
            factors = [factor.as_base_exp() if factor.is_Pow else (factor, 1) for factor in sp.Mul.make_args(joined)]
            if all(self.sign(base) for base, _ in factors):
                return sp.Add(*(power * self._of_factor(base) for base, power in factors))
        return self._of_factor(node)

    def _of_pieces(self, condition: Expr, *pieces: Expr) -> Expr:
        """Where the data alone choose the piece, a factor of it counts once for each row that is there."""
        logs = [self.of(piece) for piece in pieces]
        if condition.has(*self.params) or not isinstance(condition, Holds) or any(each.has(sp.zoo) for each in logs):
            return Where(condition, *logs)
        yes, no = (sp.Add(*(term for term in terms(each) if not by_row(term))) for each in logs)
        return condition * yes + (1 - condition) * no + Where(condition, logs[0] - yes, logs[1] - no)

    def _of_factor(self, factor: Expr) -> Expr:
        return sp.log(-factor if self.sign(factor) == -1 else factor)

    def within(self, node: Expr) -> Expr:
        """A formula that is a logarithm already, with the logs among its terms taken apart."""
        if node.is_Add or node.is_Mul:
            return node.func(*map(self.within, node.args))
        return self.of(node.args[0]) if isinstance(node, sp.log) else node


def _cancelled(total: Expr) -> Expr:
    """p s + (1 - p) s as s."""
    varying = sp.Add(*filter(by_row, sp.Add.make_args(total)))
    return varying + shortest(total - varying, sp.Add(*terms(total - varying)))


def _is_power(factor: Expr) -> bool:
    """One whose base must be positive, or a special function that is."""
    base, exponent = factor.as_base_exp()
    return not exponent.is_Integer or isinstance(base, (sp.gamma, sp.beta, sp.factorial, sp.binomial, sp.besseli))


def by_cases(formula: Expr, log: Callable[[Expr], Expr], x: Row, outcomes: list[Outcome]) -> Expr:
    """For a mass function that singles out some values: each gets a term, which counts the rows that have it."""
    tests = {each for each in formula.atoms(Holds) if each.free_symbols - each.atoms(Word) == {x}}
    if not tests or not (outcomes or all(each.args[:2] == (x, Word("=")) for each in tests)):
        return log(formula)
    otherwise = sp.S.Zero if outcomes else log(formula.xreplace(dict.fromkeys(tests, sp.S.Zero)))
    cases = [(test, {x: test.args[2]}) for test in outcomes or tests]
    return otherwise + sp.Add(
        *(
            test * (log(formula.xreplace(at)) - otherwise.xreplace(at))
            for test, at in cases
            if formula.xreplace(at) != 0
        )
    )


def with_logs_joined(constants: list[Expr]) -> Expr:
    """The sum, with log(2) + log(pi) written as log(2 pi)."""
    products: dict[Expr, Expr] = defaultdict(lambda: sp.S.One)
    others = []
    for term in sp.Add.make_args(sp.Add(*constants)):
        logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log) and factor.is_number]
        if len(logs) == 1:
            products[term / logs[0]] *= logs[0].args[0]
        else:
            others.append(term)
    return sp.Add(*others, *(coefficient * sp.log(product) for coefficient, product in products.items()))
