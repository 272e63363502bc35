"""A finding in one plain sentence: why, and what to do."""

from collections.abc import Iterable, Sequence

import numpy as np

from thetahat.data.sample import BLANK, EXACT, LEFT, RIGHT
from thetahat.estimation.outcome import Outcome, SampleOutcome
from thetahat.estimation.remarks import Remark
from thetahat.estimation.verdict import Finding
from thetahat.likelihood.links import Link
from thetahat.numerics.newton import curvature_floor

_USE_BOUNDS = "use the one-sided bounds, fix a parameter at a known value, or collect more data"
_REMARKS = {
    Remark.RELABELLED: " Other values of the parameters give the very same distribution; start= chooses among them.",
    Remark.SPIKES: " The likelihood also has unbounded spikes at single values, which are no estimates.",
}


def reason(outcome: Outcome) -> str:
    """For a single problem."""
    text, finding = _grounds(outcome), outcome.solution.finding
    remarks = outcome.remarks if isinstance(outcome, SampleOutcome) else ()
    if Remark.AT_END in remarks and finding == Finding.UNBOUNDED:
        return (
            "The likelihood grows without bound as an end of the support closes on a value of the sample, and has no"
            " regular maximum besides; fix that end at a known value, or give rounded values as intervals."
        )
    if Remark.AT_END in remarks and finding == Finding.FAILED:
        return (
            "The search stopped where an end of the support meets a value of the sample, and it cannot follow an end"
            " that several parameters move; fix all but one of them, or make that end a parameter of its own."
        )
    if Remark.OUT_OF_RANGE in remarks and finding == Finding.FAILED:
        return (
            "The values lie so close together, for their size, that the maximum is beyond the reach of floating-point"
            " numbers; fit normal or gumbel, or measure them from a nearer origin."
        )
    if Remark.ROUNDING in remarks and finding == Finding.FAILED:
        return (
            "The formula loses its digits to rounding near the highest point found, so nothing can be said of it;"
            " write it so that nearly equal terms are not subtracted, or fit the simpler family that it nears."
        )
    if finding <= Finding.EDGE:
        links = zip(outcome.chart.links, outcome.solution.held)
        if finding == Finding.PEAK and (whole := [link.name for link, held in links if held and link.domain.whole]):
            text = (
                f"The likelihood is highest at this whole number for {listed(whole)}, which has no standard error; use"
                " the interval."
            )
        if finding == Finding.PEAK and not isinstance(outcome, SampleOutcome) and outcome.on_edge.any():
            names = listed(name for name, held in zip(outcome.names, outcome.on_edge) if held)
            text = f"The maximum is at a corner in {names}, where there is no standard error; use the interval."
        text += "".join(sentence for remark, sentence in _REMARKS.items() if remark in remarks)
    return text


def _grounds(outcome: Outcome) -> str:
    solution = outcome.solution
    match Finding(solution.finding):
        case Finding.PEAK if not outcome.names:
            return (
                "Every parameter is fixed, so there is nothing to estimate; the log-likelihood is that of their values."
            )
        case Finding.PEAK:
            return (
                "The likelihood has a regular maximum inside the parameter space, so the estimates and intervals can"
                " be used."
            )
        case Finding.FLAT_TOP:
            name = listed(name for name, held in zip(outcome.names, solution.held) if held)
            ends = "the least and the greatest value that the sample allows"
            between = ends if outcome.on_edge.any() else "the two middle values"
            return f"The top of the likelihood is flat in {name} between {between}, and the estimate is their midpoint."
        case Finding.EDGE if solution.held.all() and not any(link.edges for link in outcome.chart.links):
            return (
                "The maximum lies where an end of the support meets a censoring or truncation point, and standard"
                " errors have no meaning there; use the intervals."
            )
        case Finding.EDGE:
            edges = zip(outcome.names, outcome.estimates, outcome.on_edge)
            where = listed(f"{name} = {value:.15g}" for name, value, on_edge in edges if on_edge)
            return f"The maximum is on an edge, at {where}, where a standard error has no meaning; use the interval."
        case Finding.LIMIT if isinstance(outcome, SampleOutcome):
            limit, fit = outcome.family.limits[solution.limit], outcome.limits[solution.limit]
            assert fit is not None
            runs = _runs(outcome.chart.links, [limit.runs.get(name, 0) for name in outcome.names])
            name = fit.family.name
            advice = (
                f"fit {name} instead, as `limit` has done" if isinstance(limit.family, str) else "`limit` has that fit"
            )
            return f"The likelihood is highest as {runs}, where the {outcome.family.name} becomes the {name}; {advice}."
        case Finding.UNBOUNDED:
            return (
                "The likelihood grows without bound as the distribution collapses onto a single value, which the data"
                " cannot rule out; fix the spread or shape at a known value, give rounded values as intervals, or"
                " collect values that differ."
            )
        case Finding.CERTAIN:
            return (
                f"{_why_certain(outcome)} the likelihood rises toward 1 without reaching it{_as(outcome)};"
                f" {_USE_BOUNDS}."
            )
        case Finding.RUNS | Finding.LIMIT:
            return (
                f"The likelihood keeps rising{_as(outcome)}, so it has no maximum; try a simpler family, {_USE_BOUNDS}."
            )
        case Finding.RIDGE:
            names = _flat(outcome)
            what = f"tell values of {names[0]} apart" if len(names) == 1 else f"separate {listed(names)}"
            fix = "it" if len(names) == 1 else "one of them"
            return (
                f"The data cannot {what}, since many values fit equally well; fix {fix} at a known value, or collect"
                " data of another kind."
            )
        case Finding.TIE:
            return (
                "The likelihood has two separate maxima of the same height, and the data cannot choose between them;"
                " collect more data."
            )
    return (
        "The search did not find a maximum, which says nothing about the data; try start=, or other units if the"
        " values are extreme."
    )


def listed(items: Iterable[str]) -> str:
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def running(outcome: Outcome) -> np.ndarray:
    """For each parameter, the end that it runs to: -1, +1, or 0 for neither."""
    chart, drift = outcome.chart, outcome.solution.drift
    if chart.basis is not None:
        drift = chart.basis @ drift / np.linalg.norm(chart.basis, axis=1)
    moving = (
        abs(drift) > 0.1 * abs(drift).max(initial=0.0)
        if chart.basis is not None
        else abs(drift) > min(4, 0.2 * abs(drift).max(initial=0.0))
    )
    return np.array([link.side(np.sign(d)) for link, d in zip(chart.links, drift)]) * moving


def _as(outcome: Outcome) -> str:
    runs = _runs(outcome.chart.links, running(outcome))
    return f" as {runs}" if runs else ""


def _runs(links: Sequence[Link], sides: Iterable[float]) -> str:
    ends = ((link.name, link.domain.high if side > 0 else link.domain.low) for link, side in zip(links, sides) if side)
    words = {np.inf: "infinity", -np.inf: "minus infinity"}
    return listed(f"{name} runs to {words.get(end, f'{end:g}')}" for name, end in ends)


def _why_certain(outcome: Outcome) -> str:
    if isinstance(outcome, SampleOutcome):
        sample = outcome.sample
        informative = sample.nobs - sample.count_of(BLANK)
        for kind, words in (
            (RIGHT, "No failure was observed (every row is right-censored)"),
            (LEFT, "Every row is left-censored"),
            (EXACT, "Every value is the same extreme one"),
        ):
            if np.isclose(sample.count_of(kind), informative):
                return f"{words}, so"
    return "One value agrees with every row, so"


def _flat(outcome: Outcome) -> list[str]:
    """The parameters that change along the ridge."""
    solution, basis = outcome.solution, outcome.chart.basis
    scale = (abs(np.diagonal(solution.hessian)) + 1e6 * curvature_floor(solution.noise)) ** -0.5
    curvature, axes = np.linalg.eigh(np.nan_to_num(-solution.hessian * scale * scale[:, None]))
    flat = axes[:, abs(curvature) <= max(1e-5, abs(curvature).min())]
    if basis is not None:
        flat = basis @ (flat * scale[:, None]) / np.linalg.norm(basis * scale, axis=1)[:, None]
    return [name for name, share in zip(outcome.names, abs(flat).max(1)) if share > 1e-3]
