"""What a fit says."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING

import numpy as np

from thetahat.data.peaks import known_peaks
from thetahat.data.sample import BLANK, EXACT, INTERVAL, LEFT, RIGHT
from thetahat.estimation.solution import Status
from thetahat.families.family import Family
from thetahat.families.records import Peaks
from thetahat.inference.confidence import Confidence
from thetahat.io.names import quoted
from thetahat.render import numbers
from thetahat.render.summaries.estimates import estimate_cells, estimate_table
from thetahat.render.summaries.regression import design_facts, ratio_tables
from thetahat.render.summaries.tests import pvalue_text
from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.estimate import Interval
    from thetahat.results.fit import Fit

_BEFORE_TRUNCATION = (
    "The parameters and the answers describe the values before truncation. For peaks over a threshold, give the whole"
    " series with threshold= (--threshold)."
)
_KINDS = {
    EXACT: "exact",
    RIGHT: "right-censored",
    LEFT: "left-censored",
    INTERVAL: "interval-censored",
    BLANK: "with no information",
}


def fit_summary(fit: Fit, confidence: Confidence) -> Summary:
    estimation, source = fit._unchanged, fit._source
    facts = [] if estimation.is_users_function else _model_and_data(fit)
    extended = bool(fit.limit and fit.limit.family is fit.family)  # whose table has the same intervals
    withheld = fit._withholds_bounds(confidence) and not extended
    shown = fit.has_estimate or (fit.has_bounds and fit.loglik < math.inf and not (withheld or extended))
    intervals = fit._intervals(confidence) if shown else {}
    if withheld and fit.status is Status.NO_MAXIMUM:
        facts.append(("Note", "The bounds that exist are slow to find; ci() gives them."))
    elif shown and not estimation.has_rows:
        facts.append(("Note", "It was loaded, and has no rows, so its intervals are Wald's."))
    elif confidence.method == "auto" and not estimation.sandwich and _any_weakened(intervals):
        facts.append(("Note", "The sample is large, so Wald's intervals are shown; method='modified' takes longer."))
    below = None if estimation.is_users_function or fit.family.peaks else estimation.sample.below
    if below is not None and fit.family.of_excesses and below.min() > -np.inf:
        facts.append(("Note", _BEFORE_TRUNCATION))
    facts += [*(("Note", note) for note in source.notes), ("Verdict", f"{fit.status}. {fit.reason}")]

    subject = f" regression of {source.name_or('intervals')}" if fit.formulas else f" fit{source.of_name}"
    summary = Summary(fit.family.name + subject, facts)
    if shown:
        summary.tables.append(_parameter_table(fit, intervals, confidence))
    if fit.has_estimate:
        summary.tables.extend(ratio_tables(fit._ratios(intervals), confidence))
        bic = f"   BIC {fit.bic:,.2f}" if fit.nobs > 0 else ""
        log_loss = (
            f"   log loss {fit.log_loss:.4f}" if fit.formulas and (fit.family.binary or fit.family.levels) else ""
        )
        summary.footer.append(f"log-likelihood {fit.loglik:,.2f}   AIC {fit.aic:,.2f}{bic}{log_loss}")
    elif estimation.solution.has_finite_supremum:
        summary.footer.append(f"The log-likelihood approaches {fit.loglik:,.2f}.")
    if fit.limit:
        limit = fit_summary(fit.limit, Confidence(confidence.level, side=confidence.side))
        model = [] if extended else model_facts(fit.limit.family)
        summary.after.append(Summary("The limit" + f": {limit.title}" * (not extended), model, limit.tables))
    return summary


def _any_weakened(intervals: dict[str, Interval]) -> bool:
    return any(each.method.startswith("wald") for each in intervals.values())


def _model_and_data(fit: Fit) -> list[tuple[str, str]]:
    estimation = fit._estimation
    facts = [*model_facts(fit.family), *design_facts(fit), ("Data", data_fact(fit))]
    facts += [("", f"{name} is fixed, row by row") for name in estimation.model.columns if name in fit.family.params]
    if estimation.penalized:
        facts.append(("Penalty", "Firth's; profile intervals are those of the penalized likelihood"))
    if estimation.sandwich:
        clusters = estimation.sandwich.clusters
        facts.append(("Errors", "sandwich" + ("" if clusters is None else f", for {clusters.max() + 1:,} clusters")))
    return facts


def _parameter_table(fit: Fit, intervals: dict[str, Interval], confidence: Confidence) -> SummaryTable:
    unknown = dict.fromkeys(intervals, math.nan)
    params, se = (fit.params, fit.se) if fit.has_estimate else ({**unknown, **fit._record.fixed}, unknown)
    rows = [
        [name, *estimate_cells(value, se[name], intervals[name])]
        if name in intervals
        else [name, f"{value:.15g}", "", "fixed", ""]
        for name, value in params.items()
    ]
    table = estimate_table(rows, confidence.level, confidence.side)
    if not (pvalues := fit._pvalues(intervals, confidence)):
        return table
    cells = ["p-value", *(pvalue_text(pvalues[name]) if name in pvalues else "" for name in params)]
    header, *body = ([*row[:4], cell, *row[4:]] for row, cell in zip([table.header, *rows], cells))
    return SummaryTable(header, body, (*table.numeric, 4))


def model_facts(family: Family) -> list[tuple[str, str]]:
    """The density, with the parts that it names, so that the convention is never in doubt."""
    formula = str(family.pdf or family.logpdf)
    left = ("" if family.pdf else "log ") + ("P(x)" if family.discrete else "f(x)")
    support = f"x = {family.support}" if family.discrete else f"x in {family.support}"
    if family.peaks:  # whose formula is where(x > threshold, this, 1 - p_exceed)
        formula = formula.partition(", ")[2].rpartition(", ")[0]
        support = f"x > {family.peaks.threshold:.15g}; the other values have the chance 1 - p_exceed"
    elif family.atom:
        support += " (f(0) is a probability)"
    elif family.levels is not None:
        support = f"x = {quoted(family.levels, 10)}" if family.levels else "each label x"
    parts: list[str] = []
    for name, meaning in reversed(list(family.where.items())):
        if name in re.findall(r"\w+", " ".join([formula, *parts])):
            parts.insert(0, f"{name} = {meaning}")
    clauses = [f"where {', '.join(parts)}"] * bool(parts) + ["up to a factor that makes the total 1"] * family.normalize
    if family.table is not None:
        entries = ", ".join(f"P({key}) = {text}" for key, text in family.table.items())
        return [("Model", entries), *[("", ", ".join(clauses))] * bool(clauses)]
    return [("Model", f"{left} = {formula}"), ("", ", ".join(["for " + support, *clauses]))]


def _peaks_fact(fit: Fit, peaks: Peaks) -> str:
    rows = fit._estimation.observations
    chunks = rows.map_chunks(lambda each: [each.count(among) for among in known_peaks(peaks, each)])
    count, unsure = np.sum(list(chunks), 0).tolist()
    text = f"{numbers.count(count)} {'peaks of runs' if peaks.decluster else 'values'} above {peaks.threshold:.15g}"
    years = float(rows.nobs) / (peaks.per_year or 1)
    if not peaks.per_year:
        return "at least " * bool(unsure) + text
    text += f" in {round(years, 1):,.15g} years" if years > 10 else f" in {years:.3g} years"
    return f"at least {text}" if unsure else f"{text}, or {numbers.significant(count / years)} a year"


def data_fact(fit: Fit) -> str:
    if fit._data.description:
        return fit._data.description
    rows, sample = fit._estimation.observations, fit._estimation.sample
    text = f"n = {numbers.count(rows.nobs)}"
    if rows.weighted:
        text += f" in {rows.rows:,} weighted rows"
    if sample.kind is not None:
        counts = ((rows.count_of(kind), words) for kind, words in _KINDS.items())
        text += ": " + ", ".join(f"{numbers.count(n)} {words}" for n, words in counts if n)
    parts = [text]
    if peaks := fit.family.peaks:
        parts.append(_peaks_fact(fit, peaks))
    if fit._source.success:
        parts.append(f"{numbers.count(rows.total('x'))} successes, where {fit._source.success} counts as success")
    for name in ("trials", "exposure"):
        if name in sample.known:
            total = rows.total(name)
            parts.append(f"{numbers.count(rows.total('x'))} in a total of {numbers.count(total)} {name}")
    if "variance_weights" in sample.known:
        parts.append(f"each row is an average, of {numbers.count(rows.total('variance_weights'))} values in all")
    for side, ends in (("below", sample.below), ("above", sample.above)):
        if ends is not None:
            parts.append(f"truncated {side} " + (f"at {ends[0]:.15g}" if (ends == ends[0]).all() else "row by row"))
    if fit._source.dropped:
        parts.append(f"{fit._source.dropped:,} row{'s' * (fit._source.dropped > 1)} with a missing value left out")
    return "; ".join(parts)
