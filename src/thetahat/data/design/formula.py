"""Wilkinson notation. Formulaic parses it and decides how each factor is coded; it is never given text to run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

from thetahat.data.design.expression import MAX_LENGTH, with_python_powers
from thetahat.data.design.factors import MAX_COLUMNS, Factor
from thetahat.errors import InputError, brief
from thetahat.io.labels import distinct_names

MAX_FACTORS_IN_TERM = 8
_COLUMN_ONE = "1 (the column)"  # formulaic would take a column named 1 for the intercept

Parsed: TypeAlias = Any  # a formula or a part of one, from formulaic, which has no types
Coded = tuple[tuple[str, bool], ...]  # factors to multiply, each with whether it gives up its reference level


@dataclass(frozen=True)
class Formula:
    text: str
    response: Factor | None
    terms: tuple[tuple[str, ...], ...]  # the intercept has no factors
    factors: dict[str, Factor]
    owner: str = ""  # what its coefficients are named after: the parameter that it drives
    link: str | None = None  # if it is not that parameter's usual one
    held: Mapping[str, float] = field(default_factory=dict)  # the coefficients that are fixed, by their columns' names
    has_cuts: bool = False  # which stand in place of an intercept

    @cached_property
    def columns(self) -> list[str]:
        """The covariates."""
        return distinct_names(column for factor in self.factors.values() for column in factor.columns)


def parse_formula(text: object, others: Sequence[str] = ()) -> Formula:
    """`others` are the columns that a dot stands for."""
    if not isinstance(text, str) or not text.partition("~")[2].strip():
        raise InputError(f"A formula is text such as 'y ~ age + C(site)', or '~ age'; it is {brief(text)}.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"A formula may have {MAX_LENGTH:,} characters at most; this one has {len(text):,}.")
    return _parsed(text, tuple(others) if "." in text else ())


@lru_cache(maxsize=256)
def _parsed(text: str, others: tuple[str, ...]) -> Formula:
    import formulaic
    from formulaic.parser import DefaultFormulaParser

    spelt = with_python_powers(text).replace("as.factor(", "factor(").replace("`1`", f"`{_COLUMN_ONE}`")
    context = {"__formulaic_variables_available__": [_COLUMN_ONE if name == "1" else name for name in others]}
    try:
        tree = DefaultFormulaParser().get_ast(spelt, context=context)
        if _most_terms(tree, len(others)) > 10 * MAX_COLUMNS:
            raise InputError(f"The formula {text!r:.80} has too many terms; a model may have {MAX_COLUMNS:,}.")
        _refuse_arithmetic(text, tree)
        whole: Parsed = formulaic.Formula(spelt, _context=context)
        left = getattr(whole, "lhs", None)
        right: Parsed = getattr(whole, "rhs", whole)
        if not all(isinstance(side, formulaic.SimpleFormula) for side in (right, right if left is None else left)):
            raise InputError(f"The formula {text!r:.80} has several parts; give other parameters theirs in formulas=.")
        terms = [[_factor(each) for each in term.factors if each.expr != "1"] for term in right]
        responses = [_factor(each) for term in left or () for each in term.factors]
        for factor in (*responses, *(factor for term in terms for factor in term)):
            _ = factor.columns  # which checks it against the list
    except InputError:
        raise
    except Exception as error:  # on some malformed text, formulaic fails with errors such as StopIteration
        cause = str(error).partition("\n")[0].rstrip(".") or "its operators do not fit together"
        raise InputError(
            f"The formula {text!r:.80} cannot be read: {cause:.200}. A name with spaces or signs goes in `backticks`."
        ) from None
    if not terms:
        raise InputError(f"The formula {text!r:.80} has no terms; '~ 1' is an intercept alone.")
    if max(map(len, terms)) > MAX_FACTORS_IN_TERM or len(terms) > MAX_COLUMNS:
        raise InputError(
            f"The formula {text!r:.80} is too large: a model may have {MAX_COLUMNS:,} terms, each of"
            f" {MAX_FACTORS_IN_TERM} factors at most."
        )
    if any(len(term) > 1 and factor.is_offset for term in terms for factor in term):
        raise InputError(f"In {text!r:.80} an offset is crossed with another term; it must be a term by itself.")
    names = tuple(tuple(factor.text for factor in term) for term in terms)
    factors = {factor.text: factor for term in terms for factor in term}
    return Formula(text.strip(), responses[0] if responses else None, names, factors)


def _factor(parsed: Parsed) -> Factor:
    return Factor(parsed.expr.replace(_COLUMN_ONE, "1"), parsed.eval_method.value == "lookup")


def _symbol(node: Parsed) -> str | None:
    """The operator, unless the node is a name, a number or a call."""
    return node.operator.symbol if hasattr(node, "operator") else None


def _nodes(tree: Parsed) -> Iterator[Parsed]:
    pending = [tree]
    while pending:  # a long sum is too deep to recurse on
        yield (node := pending.pop())
        pending += getattr(node, "args", ())


def _is_number(node: Parsed) -> bool:
    return _symbol(node) is None and node.kind.value == "value"


def _factors_in(tree: Parsed) -> list[str]:
    return [node.token for node in _nodes(tree) if _symbol(node) is None and not _is_number(node)]


def _is_sum(tree: Parsed) -> bool:
    symbols = set(map(_symbol, _nodes(tree)))
    return "." in symbols or ("+" in symbols and len(set(_factors_in(tree))) > 1)


def _refuse_arithmetic(text: str, tree: Parsed) -> None:
    """The operators act on sets of terms, so z^2, z * z and 1 / z would all quietly become z."""
    uses, has_dot = Counter(_factors_in(tree)), "." in map(_symbol, _nodes(tree))
    for node in _nodes(tree):
        symbol, operands = _symbol(node), getattr(node, "args", [])
        numbers = [each.token for each in operands[: 1 if symbol == "**" else 2] if _is_number(each)]
        if symbol == "~" and len(operands) == 2 and (_symbol(operands[0]) or _is_number(operands[0])):
            fault = "more than one response, or arithmetic on it (a total of trials goes in trials=)"
        elif numbers and not (symbol in ("+", "-", "~", "|") and set(numbers) == {"1"}):
            fault = f"{numbers[0]:.40} where a column should be"
        elif symbol == "**" and not _is_sum(operands[0]):
            fault = "a power of a single term, which crosses the term with itself and so adds nothing"
        elif symbol in (":", "*", "/") and _crosses_itself(*operands):
            fault = "a term crossed with itself, which adds nothing"
        elif symbol == "-" and not has_dot and any(uses[name] == 1 for name in _factors_in(operands[-1])):
            fault = "a minus that removes a term which is not there"
        else:
            continue
        raise InputError(
            f"The formula {text!r:.80} has {fault}. Arithmetic goes inside I(), such as I(age^2) or I(after - before);"
            " for a nonlinear formula, give each coefficient a value in start=."
        )


def _crosses_itself(left: Parsed, right: Parsed) -> bool:
    return not (_is_sum(left) or _is_sum(right) or set(_factors_in(left)).isdisjoint(_factors_in(right)))


def _most_terms(node: Parsed, dot: int) -> float:
    """A bound on the work of multiplying a formula out, which can grow exponentially with its length."""
    total, pending = 0.0, [node]
    while pending:
        node = pending.pop()
        symbol = _symbol(node)
        if symbol in ("+", "-", "~", "|"):
            pending += node.args
        elif symbol in (None, "."):
            total += dot if symbol else 1
        else:
            first, second = (min(_most_terms(arg, dot), 1e9) for arg in node.args)
            power = str(node.args[1])
            if symbol == "**":
                total += max(first, 2) ** min(int(power) if power.isdigit() else 1, 30)
            else:
                total += first * second + (symbol != ":") * (first + second)
    return total


@lru_cache(maxsize=256)
def coded_terms(terms: tuple[tuple[str, ...], ...], categorical: frozenset[str]) -> list[tuple[tuple[str, ...], Coded]]:
    """The products that span the terms with no column to spare, each after its term. Formulaic finds them on stand-in
    factors."""
    if not categorical:
        return [(term, tuple((name, False) for name in term)) for term in terms]
    import formulaic
    import pandas

    stand_in = {name: f"f{i}" for i, name in enumerate(dict.fromkeys(name for term in terms for name in term))}
    meant = {short: name for name, short in stand_in.items()}
    frame = pandas.DataFrame({short: [0.0, 1.0] for short in meant})
    frame = frame.astype({stand_in[name]: "category" for name in categorical})
    text = " + ".join(["0", *(":".join(map(stand_in.__getitem__, term)) or "1" for term in terms)])
    by_factors = {frozenset(term): term for term in terms}
    structure: Parsed = formulaic.model_matrix(text, frame, context={}, output="numpy").model_spec.structure
    return [
        (
            by_factors[frozenset(meant[each.expr] for each in term.term.factors if each.expr != "1")],
            tuple((meant[each.factor.expr], each.reduced) for each in product.factors),
        )
        for term in structure
        for product in term.scoped_terms
    ]
