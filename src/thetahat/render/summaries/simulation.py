"""How a bootstrap and a study are told."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from thetahat.inference.confidence import Confidence
from thetahat.inference.study import MLE
from thetahat.render import numbers
from thetahat.render.summaries.estimates import estimate_cells, estimate_table
from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.bootstrap import Bootstrap
    from thetahat.results.study import Study


def bootstrap_summary(boot: Bootstrap, confidence: Confidence) -> Summary:
    fit = boot.fit
    drawn = "drawn from the fitted model, since the rows are too few" if boot.simulated else "of the rows"
    facts = [("Replicates", f"{len(boot):,} samples {drawn}"), ("Verdicts", _verdicts(boot.statuses))]
    intervals, rows = boot.ci(confidence.level, confidence.side), []  # type: ignore[arg-type]
    for name, interval in intervals.items():
        estimate, se, *rest = estimate_cells(fit.params[name], boot.se[name], interval)
        rows.append([name, estimate, numbers.beside(boot.bias[name], boot.se[name] / 5), se, *rest])
    name, estimate, *rest = estimate_table([], confidence.level, confidence.side).header
    footer = []
    if boot.no_estimate:
        footer.append(f"The bias and errors leave out the {boot.no_estimate:,} replicates that had no estimate.")
    if any(interval.method != "bootstrap" for interval in intervals.values()):
        footer.append(
            "Where the method is not the bootstrap, the replicates give no sound interval: too many had no estimate,"
            " they hardly vary, or the estimate is the sample's extreme value."
        )
    table = SummaryTable([name, estimate, "bias", *rest], rows, numeric=(1, 2, 3))
    return Summary(f"Bootstrap of the {fit._title}", facts, [table], footer)


def study_summary(study: Study) -> Summary:
    several = isinstance(study.n, list)
    truths = {each.quantity: each.truth for each in study.values()}
    values = [
        f"{name} = {value:.6g}" + " (known)" * (name in study.known) for name, value in (study.at | truths).items()
    ]
    facts = [
        ("Truth", ", ".join(values)),
        ("Samples", f"{study.replicates:,} of " + ("each size" if several else f"n = {study.n:,}")),
        ("Coverage", f"of {100 * study.level:.6g}% {_INTERVALS[study.side]}, by method {study.method!r}"),
    ]
    ends = [f"at {study.censor_at:.15g}"] if study.censor_at is not None else []
    ends += [f"at failure {study.stop_after:,}"] if study.stop_after else []
    if ends:
        facts.insert(2, ("Test", "ends " + " or ".join(ends) + ", whichever comes first" * (len(ends) > 1)))
    verdicts = zip(study.n, study.statuses) if several else [(study.n, study.statuses)]
    mixed = [f"n = {n:,}: {_verdicts(statuses)}" for n, statuses in verdicts if statuses.keys() != {"interior"}]
    facts += [("" if i else "Verdicts", text) for i, text in enumerate(mixed)]

    rows = study.to_dict()["results"]
    columns = {
        "": [row["quantity"] for row in rows],
        "estimator": [row["estimator"] for row in rows],
        "n": [f"{row['n']:,}" for row in rows],
        "bias": [_with_error(row["bias"], row["bias_se"]) for row in rows],
        "variance": [_with_error(row["variance"], row["variance_se"]) for row in rows],
        "Cramér-Rao": [numbers.significant(row["cramer_rao"]) for row in rows],
        "MSE": [_with_error(row["mse"], row["mse_se"]) for row in rows],
        "skewness": [numbers.at_place(row["skewness"], -2) for row in rows],
        "coverage %": [_with_error(100 * row["coverage"], 100 * row["coverage_se"]) for row in rows],
        "no estimate": [f"{row['no_estimate']:,}" for row in rows],
    }
    if not several:
        del columns["n"]
    if any(row["no_estimate"] for row in rows):
        facts.append(("Note", "Coverage counts every replicate; the other figures leave out those with no estimate."))
    else:
        del columns["no estimate"]
    if any(math.isnan(row["cramer_rao"]) for row in rows):
        note = "The Cramér-Rao bound needs a fixed support, finite information and a truth that is on no edge."
        facts.append(("Note", note))
    table = SummaryTable(list(columns), list(zip(*columns.values())), numeric=range(2, len(columns)))
    summary = Summary(f"Study of the {study.family.name}", facts, [table], ["In brackets: the Monte Carlo error."])
    if ends:
        summary.tables.insert(0, _plan(study, [row for row in rows if row["estimator"] == MLE]))
        how = "the square root of an interval's upper end over its lower"
        how = how if study.side == "both" else "the factor between the estimate and its bound"
        summary.footer.insert(
            0, f"The precision is {how}. The failures are a mean, and the rest of that table medians."
        )
    return summary


def _plan(study: Study, rows: list[dict[str, Any]]) -> SummaryTable:
    """What a typical test gives."""
    sizes = np.atleast_1d(study.n).tolist()
    failures, duration = (dict(zip(sizes, np.atleast_1d(each))) for each in (study.failures, study.duration))
    ends = {"both": ["low", "high"], "lower": ["low"], "upper": ["high"]}[study.side]
    header = ["", "n", "failures", "duration", "truth", "typical " + _INTERVALS[study.side][:-1], "precision"]
    body = [
        [
            row["quantity"],
            f"{row['n']:,}",
            *map(numbers.significant, (failures[row["n"]], duration[row["n"]], row["truth"])),
            " to ".join(numbers.significant(row[end]) for end in ends),
            numbers.significant(row["precision"]),
        ]
        for row in rows
    ]
    return SummaryTable(header, body, numeric=(1, 2, 3, 4, 6))


_INTERVALS = {"both": "intervals", "lower": "lower bounds", "upper": "upper bounds"}


def _verdicts(statuses: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in statuses.items())


def _with_error(value: float, error: float) -> str:
    return numbers.MISSING if math.isnan(value) else f"{numbers.beside(value, error)} ({numbers.beside(error, error)})"
