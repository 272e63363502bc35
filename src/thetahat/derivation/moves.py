"""The moves by which an equation is solved by hand: clear the fractions, expand, collect and divide."""

import math
from collections import defaultdict
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from thetahat.derivation.notation import InOrder, Kept, Statistic, kept, length, opened, plain_roots
from thetahat.derivation.signs import Signs
from thetahat.derivation.sums import terms

_READABLE = 120


class Verb(Enum):
    MULTIPLY = auto()
    REARRANGE = auto()  # the negative terms go to the other side
    EXPAND = auto()
    COLLECT = auto()
    DIVIDE = auto()


class Move(NamedTuple):
    verb: Verb
    left: Expr
    right: Expr
    by: Expr = sp.S.One


def moves(equation: Expr, unknown: sp.Symbol, signs: Signs, values: Mapping[Expr, Expr]) -> list[Move]:
    """From equation = 0, with these `values` put in. They end on DIVIDE where one function of the unknown is left, and
    else on a sum that is 0. There are none if the unknown drops out."""
    numbers: dict[frozenset[tuple[Expr, Expr]], Expr] = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(equation):
        number, powers = _powers(signs.factored(term), values)
        numbers[frozenset(powers.items())] += number
    summands = [(number, dict(powers)) for powers, number in numbers.items() if number != 0]
    if len(summands) < 2:
        return []
    multiplier = _multiplier(summands, signs)
    whole = math.lcm(*(number.q for number, _ in summands if number.is_Rational))
    cleared = [_product(number * whole, powers, multiplier) for number, powers in summands]
    by = _product(sp.Integer(whole), {}, multiplier)
    found = [Move(Verb.REARRANGE if by == 1 else Verb.MULTIPLY, *_sides(cleared), by)]
    left, right = (_expanded(side) for side in found[0][1:3])
    if any(each.has(unknown) for each in sp.Tuple(*found[0][1:3]).atoms(Kept)):
        found.append(Move(Verb.EXPAND, left, right))

    like: dict[Expr, Expr] = defaultdict(lambda: sp.S.Zero)
    for term in terms(left - right):
        coefficient, function = term.as_independent(unknown, as_Add=False)
        like[function] += coefficient
    like = {function: signs.tidy(coefficient) for function, coefficient in like.items() if coefficient != 0}
    functions = sorted(
        like.keys() - {1}, key=lambda each: (each.as_coeff_exponent(unknown)[1].sort_key(), each.sort_key())
    )
    if not functions:
        return []
    highest = functions[-1]
    side = -1 if like[highest].could_extract_minus_sign() else 1
    if len(functions) == 1:
        side = signs(like[highest]) or side
        factor, rest = side * like[highest], -side * like.get(sp.S.One, sp.S.Zero)
        collected = (kept(factor) * highest, rest)[::side]
        found += [Move(Verb.COLLECT, *collected), Move(Verb.DIVIDE, highest, signs.factored(rest / factor), factor)]
    else:
        falling = [_signed(side * like[function]) * function for function in reversed(functions)]
        found.append(Move(Verb.COLLECT, InOrder(*falling, *terms(side * like.get(sp.S.One, sp.S.Zero))), sp.S.Zero))
    if any(length(move.left) + length(move.right) > _READABLE for move in found):
        return []
    return [move for move, last in zip(found, [None, *found]) if not _idle(move, last)]


def _powers(term: Expr, values: Mapping[Expr, Expr]) -> tuple[Expr, dict[Expr, Expr]]:
    """A product as a number, and the power of each base."""
    number = sp.S.One
    powers: dict[Expr, Expr] = defaultdict(lambda: sp.S.Zero)
    for factor in sp.Mul.make_args(term):
        factor = factor.xreplace(values)
        if factor.is_Number or (factor.atoms(sp.Float) and factor.is_number):
            number *= factor if factor.is_Number else factor.evalf()
            continue
        for each in sp.Mul.make_args(factor):
            base, power = each.as_base_exp()
            if each.is_Number:
                number *= each
            else:
                powers[base] += power
    return number, dict(powers)


def _multiplier(summands: list[tuple[Expr, dict[Expr, Expr]]], signs: Signs) -> dict[Expr, Expr]:
    """What clears every denominator, and cancels each factor that all the terms have and that cannot be 0."""
    found = {}
    for base in {base for _, powers in summands for base in powers}:
        least, *others = (powers.get(base, sp.S.Zero) for _, powers in summands)
        for power in others:
            if (signs(power - least) or (-1 if (power - least).could_extract_minus_sign() else 1)) < 0:
                least = power
        if least != 0 and (signs(least) != 1 or (signs(base) and not base.has(Statistic))):
            found[base] = -least
    return found


def _product(number: Expr, powers: Mapping[Expr, Expr], times: Mapping[Expr, Expr]) -> Expr:
    bases = powers.keys() | times.keys()
    factors = [kept(base) ** sp.expand(powers.get(base, 0) + times.get(base, 0)) for base in bases]
    product = sp.Mul(number, *factors)
    return product.args[0] if isinstance(product, Kept) else product


def _signed(coefficient: Expr) -> Expr:
    """With its minus sign outside its brackets."""
    negative = all(term.as_coeff_Mul()[0] < 0 for term in sp.Add.make_args(coefficient))
    return -kept(-coefficient) if negative else kept(coefficient)


def _sides(summands: list[Expr]) -> tuple[Expr, Expr]:
    negative = [bool(term.as_coeff_Mul()[0] < 0) and not term.is_Add for term in summands]
    left = sp.Add(*(term for term, minus in zip(summands, negative) if not minus))
    right = sp.Add(*(-term for term, minus in zip(summands, negative) if minus))
    right = right.args[0] if isinstance(right, Kept) else right
    return (right, left) if left == 0 else (left, right)


def _expanded(side: Expr) -> Expr:
    side = plain_roots(opened(side))
    powers = (each for each in side.atoms(sp.Pow) if each.base.is_Add and each.exp.is_Integer and each.exp > 1)
    inside = {each for statistic in side.atoms(Statistic) for each in statistic.atoms(sp.Pow)}
    side = side.xreplace({each: sp.expand_multinomial(each, deep=False) for each in powers if each not in inside})
    return sp.Add(*(sp.powsimp(term, combine="exp", deep=False) for term in terms(side)))


def _idle(move: Move, last: Move | None) -> bool:
    if last is None:
        return move.verb is Verb.REARRANGE and 0 in (move.left, move.right)
    return (
        move.verb is Verb.COLLECT
        and set(map(opened, move[1:3])) == set(map(opened, last[1:3]))
        and not _idle(last, None)
    )
