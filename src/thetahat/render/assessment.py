"""What the report of a fit has beyond a summary and plots: its verdict, its checks, and its derivation and terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

from thetahat.errors import InputError, NoEstimateError
from thetahat.inference.confidence import Confidence
from thetahat.inference.policy import is_costly
from thetahat.render.summary import Summary

if TYPE_CHECKING:
    from thetahat.results.fit import Fit

_VERDICTS = {
    "interior": ("good", "A maximum was found"),
    "boundary": ("edge", "The maximum is on an edge"),
    "no_maximum": ("none", "There is no maximum"),
    "not_identified": ("none", "The data cannot tell the parameters apart"),
    "not_converged": ("none", "The search failed"),
}


class Assessment(NamedTuple):
    """Plain text in place of the checks or the derivation says why there is none."""

    verdict: tuple[str, str, str, str] | None = None  # the status, its style, a headline and the reason
    checks: Summary | str | None = None
    failed: Sequence[str] = ()
    derivation: Markup | str | None = None
    terms: Summary | None = None


def assess(fit: Fit, confidence: Confidence) -> Assessment:
    verdict = (fit.status.value, *_VERDICTS[fit.status], fit.reason)
    if fit._estimation.is_users_function:
        return Assessment(verdict)
    checks, failed = _checks(fit, confidence) if fit.has_estimate else (None, [])
    return Assessment(verdict, checks, failed, _derivation(fit), _terms(fit))


def _checks(fit: Fit, confidence: Confidence) -> tuple[Summary | str, list[str]]:
    try:
        checks = fit.check(confidence.rng)
    except (InputError, NoEstimateError) as error:
        return str(error), []
    return replace(checks._summary(confidence), title=""), [name.replace("_", " ") for name in checks.failed]


def _terms(fit: Fit) -> Summary | None:
    """Each test takes a fit of its own, so a large regression has none."""
    has_terms = any(any(each.design.terms) for each in fit._estimation.parameters.predictors)
    if not (fit.has_estimate and has_terms) or is_costly(fit._estimation, len(fit.se)):
        return None
    return replace(fit.anova()._summary(Confidence()), title="")


def _derivation(fit: Fit) -> Markup | str:
    try:
        return Markup(fit.explain().to_html())
    except (InputError, NoEstimateError) as error:
        return str(error)
