"""The functions of the parameters that a derivation is asked for, each checked against the engine's own answer."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from thetahat.data.observe import Source
from thetahat.derivation.functions import Function, answered, function_of
from thetahat.derivation.steps.case import DerivationCase
from thetahat.errors import InputError, NoEstimateError, brief
from thetahat.estimation.result import Estimation
from thetahat.results.fit import Fit
from thetahat.symbolic.parse import parse

Functions: TypeAlias = str | Sequence[str] | Mapping[str, str] | None
_NAMED = re.compile(r"\s*([^\W\d]\w*)\s*=(?!=)(.*)", re.DOTALL)
_MOST = 10


def functions_of(case: DerivationCase, estimations: Sequence[Estimation], of: Functions) -> list[Function]:
    """None are given for a fit that has no estimate."""
    named = _named(of, {*case.setting.family.params, *estimations[0].family.params})
    if case.estimation is not None and not case.estimated:
        return []
    return [_checked(case, estimations, name, text) for name, text in named.items()]


def _named(of: Functions, taken: set[str]) -> dict[str, str]:
    given = [f"{name}={text}" for name, text in of.items()] if isinstance(of, Mapping) else of
    texts = [given] if isinstance(given, str) else () if given is None else given
    if not isinstance(texts, Sequence) or len(texts) > _MOST or not all(isinstance(text, str) for text in texts):
        raise InputError(f"of must be a formula such as 'exp(-rate)', or up to {_MOST} of them; it is {brief(of)}.")
    matches = [_NAMED.fullmatch(text) for text in texts]
    if isinstance(of, Mapping) and not all(matches):
        raise InputError(f"Each name in of must be one word; they are {brief(list(of))}.")
    own = [match[1] for match in matches if match]
    if clashes := [name for i, name in enumerate(own) if name in taken or name in own[:i]]:
        raise InputError(f"of names {clashes[0]!r}, which is taken; give the function a name of its own.")
    spare = (name for name in ("g", "h", *(f"g{i}" for i in range(2, 99))) if name not in {*taken, *own})
    found = dict((match[1], match[2]) if match else (next(spare), text) for match, text in zip(matches, texts))
    for text in found.values():
        parse(text)
    return {name: text.strip() for name, text in found.items()}


def _checked(case: DerivationCase, estimations: Sequence[Estimation], name: str, text: str) -> Function:
    function, answers = function_of(case.working, case.expectations, name, text), []
    twins = case.working.witnesses if case.estimation is None else [case.estimation]  # in the board's parameters
    for estimation, twin in zip(estimations, twins):
        try:
            answers.append((twin, *_answer(Fit.of(estimation, Source("x")), text)))
        except InputError:  # a simulated sample may lie where a good formula has no value
            if function is None or case.estimation is not None:
                raise
    if function is None or not answered(case.working, function, answers) or (case.estimation and not function.answers):
        raise InputError(f"No formula in the parameters was found for {text!r}; derived() on a fit gives its estimate.")
    return function


def _answer(fit: Fit, text: str) -> tuple[float, float]:
    if not fit.has_estimate:
        return math.nan, math.nan
    try:
        found = fit.derived(text, method="wald")
    except NoEstimateError:
        return math.nan, math.nan
    return float(found.value), float(found.se)
