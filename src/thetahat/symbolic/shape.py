"""What the form of a density tells: where it is non-differentiable, and how to keep its sums from underflowing."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Atom, Expr, Monomial, apply, atoms, lift, multiply

_MAX_TERMS = 40


def switches(expression: Expr) -> list[Expr]:
    """The expressions at whose change of sign this one may be non-differentiable."""
    found = [atom.args[0] for atom in atoms([expression]) if atom.op in ("abs", "sign")]
    found += [atom.args[0] - atom.args[1] for atom in atoms([expression]) if atom.op in ("min", "max", "<", "<=")]
    return list({max(each.terms, (-each).terms): each for each in found}.values())


def turns(expression: Expr) -> list[Expr]:
    """The bases of its even powers, at whose change of sign it doubles back."""
    parts = [expression, *(arg for atom in atoms([expression]) for arg in atom.args)]
    factors = {factor for part in parts for monomial, _ in part.terms for factor in monomial}
    return [lift(atom) for atom in sorted({atom for atom, n in factors if n > 0 and n % 2 == 0 and not atom.positive})]


def poles(expression: Expr) -> list[Expr]:
    """Its divisors that may be negative, at whose change of sign it leaps from one infinity to the other."""
    found: list[Expr] = []
    for atom, n in sorted({factor for monomial, _ in expression.terms for factor in monomial}):
        found += [lift(atom)] if n < 0 and n % 2 and not atom.positive else []
        if n % 2 and atom.op not in ("abs", "where", "call"):
            found += [pole for arg in atom.args for pole in poles(arg)]
    return list({each.terms: each for each in found}.values())


def without_divisors(expression: Expr) -> Expr:
    """Times all that its terms are divided by, so that it is 0 in the same places."""
    factors = sorted(factor for monomial, _ in expression.terms for factor in monomial if factor[1] < 0)
    divisors = {atom: -n for atom, n in reversed(factors)}  # each at its highest power
    return expression.expanded_times(Expr([(tuple(sorted(divisors.items())), 1.0)]))


def crossing(expression: Expr, name: str) -> Expr | None:
    """The value of a symbol at which the expression is 0, if undoing one operation after another gives it."""
    for monomial, coefficient in expression.terms:  # (1 - x) / c is 1 / c - x / c
        for atom, n in monomial:
            if atom.op == "sum" and n == 1 and name in atom.symbols:
                rest = Expr([(multiply(monomial, ((atom, -1),)), coefficient)])
                opened = expression - Expr([(monomial, coefficient)]) + rest.expanded_times(atom.args[0])
                return crossing(opened, name) if len(opened.terms) < _MAX_TERMS else None
    varying = [term for term in expression.terms if any(name in atom.symbols for atom, _ in term[0])]
    factors = {tuple(item for item in monomial if name in item[0].symbols) for monomial, _ in varying}
    if len(factors) != 1 or len(factor := factors.pop()) != 1:
        return None
    ((atom, n),) = factor
    slope = Expr((tuple(item for item in monomial if item[0] != atom), c) for monomial, c in varying)
    level = (Expr(varying) - expression) / slope
    if abs(n) > 1 and not atom.positive:
        return None
    level = fn.power(level, lift(1 / n))
    if atom.op == "symbol":
        return level
    inverses: dict[str, Callable[[Expr], Expr]] = {
        "sum": lambda y: y,
        "exp": fn.log,
        "log": fn.exp,
        "log1p": partial(fn.elementary, "expm1"),
        "expm1": lambda y: fn.log(1 + y),
        "expit": fn.logit,
        "power": lambda y: fn.power(y, lift(1 / atom.exponent)),
    }
    undo = inverses.get(atom.op)
    return crossing(atom.args[0] - undo(level), name) if undo else None


def multiplied_out(expression: Expr) -> Expr:
    """With each sum that is a factor opened, so that a + (b - a) * ((m - a) / (b - a)) comes to m."""
    for monomial, coefficient in expression.terms if len(expression.terms) < _MAX_TERMS else ():
        if sums := [atom for atom, n in monomial if atom.op == "sum" and n == 1]:
            atom = max(sums, key=lambda each: len(atoms(each.args)))  # the others may cancel against what is in it
            rest = Expr([(multiply(monomial, ((atom, -1),)), coefficient)])
            return multiplied_out(expression - Expr([(monomial, coefficient)]) + rest.expanded_times(atom.args[0]))
    return expression


def mixed_parts(density: Expr, name: str) -> list[tuple[Expr, Expr]]:
    """A mixture's weights and its positive parts, which vary with a symbol; empty if the density is no such sum."""
    weights: dict[Monomial, Expr] = {}
    pending = list(density.terms)
    while pending and len(pending) < _MAX_TERMS:
        monomial, coefficient = pending.pop()
        varying = tuple(item for item in monomial if name in item[0].symbols)
        sums = [atom for atom, n in varying if atom.op == "sum" and n == 1 and _has_bumps(atom.args[0], name)]
        if sums:
            rest = Expr([(multiply(monomial, ((sums[0], -1),)), coefficient)])
            pending += rest.expanded_times(sums[0].args[0]).terms
        elif coefficient < 0 or not Expr([(varying, 1.0)]).positive:
            return []
        else:
            weight = Expr([(tuple(item for item in monomial if item not in varying), coefficient)])
            weights[varying] = weights.get(varying, Expr()) + weight
    return [] if pending or len(weights) < 2 else [(weight, Expr([(part, 1.0)])) for part, weight in weights.items()]


def _has_bumps(expression: Expr, name: str) -> bool:
    return any(atom.op != "symbol" and name in atom.symbols for atom in atoms([expression]))


def steadied(logarithm: Expr) -> Expr:
    """The same sum of terms, with the largest exponential taken out of each log(a * exp(u) + b * exp(v) + ...).

    A mixture so keeps its value where every part underflows, and a ratio of exponentials where they overflow.
    """
    total = Expr()
    for monomial, coefficient in logarithm.terms:
        product = lift(coefficient)
        for atom, n in monomial:
            product = product.expanded_times(_steady(atom) if n == 1 else lift(atom) ** n)
        total += product
    return total


def log_sum_exp(logs: Sequence[Expr]) -> Expr:
    """With the largest taken out. Any level gives the same function, so it needs no derivatives."""
    logs = [each.sealed() for each in logs if each.constant != -math.inf]
    if len(logs) < 2:
        return logs[0] if logs else lift(-math.inf)
    may_all_vanish = all(any(atom.op == "where" for atom in atoms([each])) for each in logs)
    level = reduce(partial(fn.elementary, "level"), [*logs, *[lift(-1e300)] * may_all_vanish])
    return level + fn.elementary("log", sum((fn.exp(each - level) for each in logs), Expr()))


def _steady(atom: Atom) -> Expr:
    if atom.op == "where":
        return fn.where(atom.args[0], steadied(atom.args[1]), steadied(atom.args[2]))
    if atom.op != "log":
        return lift(atom)
    inside = atom.args[0]
    if found := inside.lone("cosh"):
        return fn.softplus(2 * found.args[0]) - found.args[0] - fn.log(lift(2.0))
    parts = [_exponent_and_rest(Expr([term])) for term in inside.terms]
    if len(parts) < 2 or not any(exponent.terms for exponent, _ in parts):
        return lift(atom)
    # Any level gives the same function, so it needs no derivatives.
    level = reduce(lambda a, b: apply("level", a, b), [exponent for exponent, _ in parts])
    scaled = sum((rest * fn.exp(exponent - level) for exponent, rest in parts), Expr())
    return level + fn.elementary("log", scaled)


def _exponent_and_rest(term: Expr) -> tuple[Expr, Expr]:
    ((monomial, coefficient),) = term.terms
    # The exponential of one bare symbol is a link, which stays in range.
    taken = [(atom, n) for atom, n in monomial if atom.op == "exp" and not atom.args[0].lone("symbol")]
    exponent = sum((n * atom.args[0] for atom, n in taken), Expr())
    for atom, n in monomial:  # a term that is switched off, as p * (x == 0) is, must not set the level
        if atom.op in fn.COMPARISONS and n > 0 and atom.symbols:
            exponent += fn.where(lift(atom), Expr(), lift(-1e300))
    rest = Expr([(tuple(item for item in monomial if item not in taken), coefficient)])
    return apply("sum", exponent) if len(exponent.terms) > 1 else exponent, rest
