"""What a fit says."""

import math
import re
from collections.abc import Sequence

from thetahat.data.sample import BLANK, EXACT, INTERVAL, LEFT, RIGHT, Sample
from thetahat.estimation.verdict import Status
from thetahat.families.family import Family
from thetahat.inference.intervals import Confidence
from thetahat.render import numbers
from thetahat.render.summaries.estimates import estimate_cells, estimate_table
from thetahat.render.summary import Summary, summarize
from thetahat.results.estimate import Interval
from thetahat.results.fit import Fit
from thetahat.results.sample_fit import SampleFit

_KINDS = {
    EXACT: "exact",
    RIGHT: "right-censored",
    LEFT: "left-censored",
    INTERVAL: "interval-censored",
    BLANK: "with no information",
}
_SLOW_PROFILE = 20_000  # rows, beyond which a likelihood with a corner at each of them takes seconds to profile


@summarize.register
def fit_summary(
    fit: Fit,
    confidence: Confidence,
    facts: Sequence[tuple[str, str]] = (),
    intervals: dict[str, Interval] | None = None,
) -> Summary:
    """A caller that has the `intervals` already passes them; if they are empty, there is no table."""
    source = fit._source
    facts = [*facts, *(("Note", note) for note in source.notes), ("Verdict", f"{fit.status}. {fit.reason}")]
    summary = Summary(f"{fit.family.name} fit{source.of_name}", facts)
    if intervals != {} and (fit.has_estimate or (fit.status is Status.NO_MAXIMUM and fit.loglik < math.inf)):
        intervals = intervals or fit.ci(confidence.level, confidence.method, confidence.side, confidence.rng)  # type: ignore[arg-type]
        params, se = (fit.params, fit.se) if fit.has_estimate else (dict.fromkeys(intervals, math.nan) | fit._fixed, {})
        rows = [
            [name, *estimate_cells(value, se.get(name, math.nan), intervals[name])]
            if name in intervals
            else [name, f"{value:.15g}", "", "fixed", ""]
            for name, value in params.items()
        ]
        summary.tables.append(estimate_table(rows, confidence.level, confidence.side))
    if fit.has_estimate:
        bic = f"   BIC {fit.bic:,.2f}" if fit.nobs > 0 else ""
        summary.footer.append(f"log-likelihood {fit.loglik:,.2f}   AIC {fit.aic:,.2f}{bic}")
    elif fit.status is Status.NO_MAXIMUM and fit.loglik < math.inf:
        summary.footer.append(f"The log-likelihood approaches {fit.loglik:,.2f}.")
    if fit.limit:
        limit = summarize(fit.limit, Confidence(confidence.level, side=confidence.side))
        summary.after.append(Summary(f"The limit: {limit.title}", model_facts(fit.limit.family), limit.tables))
    return summary


@summarize.register
def _(fit: SampleFit, confidence: Confidence) -> Summary:
    outcome = fit._evidence
    facts = [*model_facts(fit.family), ("Data", data_fact(outcome.sample, fit))]
    facts += [("", f"{name} is fixed, row by row") for name in outcome.model.columns if name in fit.family.params]
    slow = fit.family.by_differences or (outcome.model.sharp and outcome.objective.rows > _SLOW_PROFILE)
    if confidence.method == "auto" and slow:
        if fit.family.by_differences and fit.status != Status.INTERIOR:  # where there is no Wald interval either
            facts.append(("Note", "Intervals would be slow to find, so none is shown; ci() gives them."))
            unknown = Interval(math.nan, math.nan, "-", confidence.level, confidence.side)
            return fit_summary(fit, confidence, facts, dict.fromkeys(fit.se, unknown) if fit.has_estimate else {})
        facts.append(("Note", "Profile intervals would be slow, so Wald's are shown; method='profile' gives them."))
        confidence = Confidence(confidence.level, "wald", confidence.side)
    return fit_summary(fit, confidence, facts)


def model_facts(family: Family) -> list[tuple[str, str]]:
    """The density, with the parts that it names, so that the convention is never in doubt."""
    formula = str(family.pdf or family.logpdf)
    left = ("" if family.pdf else "log ") + ("P(x)" if family.discrete else "f(x)")
    support = f"x = {family.support}" if family.discrete else f"x in {family.support}"
    parts: list[str] = []
    for name, meaning in reversed(list(family.where.items())):
        if name in re.findall(r"\w+", " ".join([formula, *parts])):
            parts.insert(0, f"{name} = {meaning}")
    return [("Model", f"{left} = {formula}"), ("", "for " + support + (f", where {', '.join(parts)}" if parts else ""))]


def data_fact(sample: Sample, fit: Fit) -> str:
    text = f"n = {numbers.count(sample.nobs)}"
    if sample.weighted_rows:
        text += f" in {sample.weighted_rows:,} weighted rows"
    if sample.kind is not None:
        counts = ((sample.count_of(kind), words) for kind, words in _KINDS.items())
        text += ": " + ", ".join(f"{numbers.count(n)} {words}" for n, words in counts if n)
    parts = [text]
    if fit._source.success:
        parts.append(f"{numbers.count(sample.total('x'))} successes, where {fit._source.success} counts as success")
    for name in ("trials", "exposure"):
        if name in sample.known:
            total = sample.total(name)
            parts.append(f"{numbers.count(sample.total('x'))} in a total of {numbers.count(total)} {name}")
    for side, ends in (("below", sample.below), ("above", sample.above)):
        if ends is not None:
            parts.append(f"truncated {side} " + (f"at {ends[0]:.15g}" if (ends == ends[0]).all() else "row by row"))
    if fit._source.dropped:
        parts.append(f"{fit._source.dropped:,} row{'s' * (fit._source.dropped > 1)} with a missing value left out")
    return "; ".join(parts)
