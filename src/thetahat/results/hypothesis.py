"""Tests of one value, such as "shape = 1", and the p-values of coefficients."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from thetahat.errors import InputError, brief
from thetahat.estimation.result import Estimation
from thetahat.inference import policy
from thetahat.inference.confidence import Confidence
from thetahat.inference.intervals import BLIND_TO_POLES, bounds, parameter_quantities
from thetahat.inference.pvalues import two_sided
from thetahat.inference.quantity import Quantity, of_formula, value_and_error
from thetahat.results.core import FitCore
from thetahat.results.estimate import Interval
from thetahat.results.test import Test
from thetahat.symbolic.shape import without_divisors


def test_of_value(fit: FitCore, hypothesis: str, confidence: Confidence) -> Test:
    from thetahat.render.summaries.estimates import method_text

    estimation = fit._bounded()
    quantity, value = _parsed(estimation, hypothesis, fit._record.fixed)
    confidence = policy.resolved(estimation, confidence, len(estimation.names) if quantity.scale == "coordinate" else 1)

    def tested(quantity: Quantity, value: float = 0.0) -> tuple[float, float, float, str]:
        methods = bounds(estimation, quantity, confidence).method
        (statistic,), (pvalue,), (df,) = two_sided(estimation, quantity, np.array([value]), confidence, methods)
        return pvalue, statistic, df, methods[0]

    found = tested(replace(quantity, poles=()), value)
    # The value may be nearer from the other side of a divisor's 0, where only the equation without it can follow.
    if confidence.method not in BLIND_TO_POLES and any(tested(pole)[0] > found[0] for pole in quantity.poles):
        difference = "({}) - ({})".format(*_sides(hypothesis))
        found = tested(of_formula(estimation, difference, fit._record.fixed, without_divisors))
    pvalue, statistic, df, description = found
    law = "a normal score" if df == math.inf else f"Student's t({df:.4g})"
    method = f"two-sided, as {law}; the method is that of the interval: {method_text(description)}"
    return Test("one_value", hypothesis.strip(), float(statistic), float(pvalue), method, 1)


def _parsed(estimation: Estimation, hypothesis: str, fixed: Mapping[str, float]) -> tuple[Quantity, float]:
    """The quantity, and the value that it is held to."""
    sides = _sides(hypothesis)
    quantities = [of_formula(estimation, side, fixed) for side in sides]
    if quantities[0].constant:
        sides, quantities = sides[::-1], quantities[::-1]
    quantity, other = quantities
    if not other.constant:
        quantity, other = (of_formula(estimation, each, fixed) for each in (f"({sides[0]}) - ({sides[1]})", "0"))
    elif (name := sides[0].strip("`")) in estimation.names:  # on the scale of its own interval
        (quantity,) = parameter_quantities(estimation, [estimation.names.index(name)])
    if quantity.constant:
        raise InputError(f"The hypothesis {hypothesis!r} does not depend on any estimated parameter.")
    estimate, value = (float(value_and_error(estimation, each)[0][0]) for each in (quantity, other))
    domain = estimation.family.domains.get(sides[0].strip("`")) if quantity.scale == "coordinate" else None
    if not math.isfinite(value):
        raise InputError(f"The value in {hypothesis!r} must be a finite number.")
    if quantity.reach[0] == math.pi:  # an angle
        value = estimate + math.remainder(value - estimate, 2 * math.pi)
    elif domain and not domain.contains(value):
        raise InputError(f"{sides[0]} must lie in {domain}; the hypothesis puts it at {value:g}.")
    if math.isnan(estimate) and estimation.solution.has_estimate:
        raise InputError(f"The formula {sides[0]!r} has no value at the estimates.")
    return quantity, value


def _sides(hypothesis: object) -> list[str]:
    """The equals sign is the one that is outside all brackets and backticks, and is no part of <= or >=."""
    text, depth, quoted, places = hypothesis if isinstance(hypothesis, str) else "", 0, False, []
    for i, character in enumerate(text):
        quoted ^= character == "`"
        depth += 0 if quoted else (character == "(") - (character == ")")
        if character in "=<>!" and not (quoted or depth):
            places.append(i)
    if places and text[places[0] : places[-1] + 1] in ("=", "=="):
        sides = [text[: places[0]].strip(), text[places[-1] + 1 :].strip()]
        if all(sides):
            return sides
    raise InputError(f"A hypothesis is one equation, such as 'shape = 1' or '`p:age` = 0'; it is {brief(hypothesis)}.")


def coefficient_pvalues(fit: FitCore, intervals: Mapping[str, Interval], confidence: Confidence) -> dict[str, float]:
    """For 0, by the method of each one's interval under this confidence."""
    estimation = fit._bounded()
    names = [name for each in estimation.parameters.predictors for name in each.names]
    confidence = policy.resolved(estimation, replace(confidence, side="both"), len(estimation.names))
    methods, found = np.array([intervals[name].description for name in names], object), list[float]()
    positions = {name: j for j, name in enumerate(estimation.names)}
    for quantity in parameter_quantities(estimation, [positions[name] for name in names]):
        own = methods[len(found) : len(found) + len(quantity)]
        found += two_sided(estimation, quantity, np.zeros(len(quantity)), confidence, own).pvalue.tolist()
    return dict(zip(names, found))
