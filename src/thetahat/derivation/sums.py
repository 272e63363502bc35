"""Sums over rows: taking out of them whatever is the same in every row, and collecting like terms."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

import sympy as sp
from sympy import Expr

from thetahat.derivation.budget import TooHardError
from thetahat.derivation.notation import Row, RowSet, Statistic, Total, by_row

_MOST_TERMS = 200
_HIGHEST_POWER = 6

Pairs = list[tuple[Expr, Expr]]  # a sum of products, each of a factor common to all rows and one that is not
Symbols = Collection[sp.Symbol]


def total(expression: Expr, rows: RowSet) -> Expr:
    """The sum over the rows. A square such as (x - mean)^2 is left whole."""
    return _summed(separate(expression, deep=False), rows)


def spread(expression: Expr, symbols: Symbols) -> Expr:
    """With the symbols taken out of every sum that can be multiplied out to be free of them."""

    def opened(statistic: Total) -> Expr:
        pairs = separate(statistic.body, deep=True)
        return statistic if any(inside.has(*symbols) for _, inside in pairs) else _summed(pairs, statistic.rows)

    return expression.xreplace({each: opened(each) for each in expression.atoms(Total) if each.has(*symbols)})


def terms(expression: Expr) -> list[Expr]:
    """With products of sums multiplied out, but nothing inside a power or a function."""
    if expression.is_Add:
        return [term for part in expression.args for term in terms(part)]
    if expression.is_Mul and any(factor.is_Add for factor in expression.args):
        return [sp.Mul(*choice) for choice in _choices(map(terms, expression.args))]
    return [] if expression == 0 else [expression]


def collected(expression: Expr, params: Symbols, sign: Callable[[Expr], int | None]) -> Expr:
    """One term for each function of the parameters, and one for each sum or digamma that has parameters inside it."""
    groups: dict[Expr, Expr] = defaultdict(lambda: sp.S.Zero)
    for term in terms(sp.Add(*terms(expression))):
        moving = [factor for factor in sp.Mul.make_args(term) if factor.has(*params)]
        key = sp.Mul(*([factor for factor in moving if factor.has(Total, sp.polygamma)] or moving))
        groups[key] += term / key
    return sp.Add(*(_times(coefficient, key, sign) for key, coefficient in groups.items()))


def statistics(expression: Expr) -> list[Statistic]:
    return sorted(expression.atoms(Statistic), key=sp.default_sort_key)


def _times(coefficient: Expr, key: Expr, sign: Callable[[Expr], int | None]) -> Expr:
    if key == 1 or not coefficient.is_Add:
        return coefficient * key
    # The sign goes outside if that leaves the rest positive, or else its first term: -(n - sum(x)) / (1 - p).
    factors = []
    for factor in sp.Mul.make_args(sp.factor_terms(coefficient)):
        flip = factor.is_Add and (sign(factor) or min(factor.args, key=_rank).as_coeff_Mul()[0]) < 0
        factors += [sp.S.NegativeOne, -factor] if flip else [factor]
    return sp.Mul(*factors, key)


def _rank(term: Expr) -> tuple[object, ...]:
    sums = term.atoms(Total)
    return term.is_number, any(each.body != 1 for each in sums), term.as_coeff_Mul()[1].sort_key()


def _summed(pairs: Pairs, rows: RowSet) -> Expr:
    return sp.Add(*(outside * Total(inside, rows) for outside, inside in pairs))


def _choices(options: Iterable[list]) -> list[tuple]:
    choices = list(itertools.islice(itertools.product(*options), _MOST_TERMS + 1))
    if len(choices) > _MOST_TERMS:
        raise TooHardError
    return choices


def _multiplied(factors: Iterable[Pairs]) -> Pairs:
    return [
        (sp.Mul(*(outside for outside, _ in choice)), sp.Mul(*(inside for _, inside in choice)))
        for choice in _choices(factors)
    ]


def separate(node: Expr, deep: bool) -> Pairs:
    if not by_row(node):
        return [(node, sp.S.One)]
    if node.is_Add:
        return [pair for term in node.args for pair in separate(term, deep)]
    if node.is_Mul:
        varying = [factor for factor in node.args if by_row(factor)]
        if deep or len(varying) == 1:
            return _multiplied(separate(factor, deep) for factor in node.args)
        pairs = _multiplied(separate(factor, deep) for factor in node.args)
        if all(isinstance(symbol, Row) for _, inside in pairs for symbol in inside.free_symbols):
            return pairs
        numbers, cores = zip(*map(_primitive, varying))
        return [(sp.Mul(*numbers, *(factor for factor in node.args if factor not in varying)), sp.Mul(*cores))]
    return _opened(node) if deep else [(sp.S.One, node)]


def _primitive(factor: Expr) -> tuple[Expr, Expr]:
    """2 loc - 2 x as -2 and x - loc, so that like sums look alike."""
    if not factor.is_Add:
        return sp.S.One, factor
    number, core = factor.primitive()
    flip = all(term.as_coeff_Mul()[0] < 0 for term in core.args if by_row(term)) and 1 not in core.args
    return (-number, -core) if flip else (number, core)


def _opened(node: Expr) -> Pairs:
    """A power or a function, taken apart by the laws that it has."""
    if isinstance(node, (sp.sin, sp.cos)) and node.args[0].is_Add:
        common, varying = _halves(node.args[0])
        if isinstance(node, sp.sin):
            return [(sp.cos(common), sp.sin(varying)), (sp.sin(common), sp.cos(varying))]
        return [(sp.cos(common), sp.cos(varying)), (-sp.sin(common), sp.sin(varying))]
    if isinstance(node, sp.log) and node.args[0].is_Mul and all(factor.is_positive for factor in node.args[0].args):
        return separate(sp.expand_log(node), deep=True)
    if node.is_Pow or isinstance(node, sp.exp):
        base, exponent = node.as_base_exp()
        if base.is_Add and exponent.is_Integer and 1 < exponent <= _HIGHEST_POWER:
            return _multiplied([separate(base, deep=True)] * int(exponent))
        if not by_row(base):
            common, varying = _halves(exponent)
            return [(base**common, base**varying)]
        if base.is_Mul and not by_row(exponent):
            common = sp.Mul(*(factor for factor in base.args if factor.is_positive and not by_row(factor)))
            powers = (factor.as_base_exp() for factor in sp.Mul.make_args(common))
            return [(sp.Mul(*(each ** (power * exponent) for each, power in powers)), (base / common) ** exponent)]
    return [(sp.S.One, node)]


def _halves(expression: Expr) -> tuple[Expr, Expr]:
    """The terms that are common to all rows, and the others."""
    parts = terms(expression)
    return sp.Add(*(term for term in parts if not by_row(term))), sp.Add(*filter(by_row, parts))
