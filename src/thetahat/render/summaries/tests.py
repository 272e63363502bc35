"""Tests of hypotheses, for a reader."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from thetahat.render import numbers
from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.anova import Anova
    from thetahat.results.checks import Checks
    from thetahat.results.test import Test


def test_summary(test: Test) -> Summary:
    facts = [
        ("Hypothesis", test.hypothesis),
        ("Method", test.method),
        ("Statistic", _statistic_text(test.statistic)),
        ("p-value", pvalue_text(test.pvalue)),
        *(("Note", note) for note in test.notes),
    ]
    return Summary(_words(test.name), facts + ([("Next", test.advice)] if test.advice else []))


def checks_summary(checks: Checks) -> Summary:
    rows = [
        [
            _words(name),
            numbers.significant(test.statistic),
            pvalue_text(test.pvalue),
            "FAILED" if name in checks.failed else "passed",
            test.hypothesis,
        ]
        for name, test in checks.items()
    ]
    facts = [(_words(name), f"{test.method[0].upper()}{test.method[1:]}.") for name, test in checks.items()]
    facts += [(_words(name), f"Does not apply. {reason}") for name, reason in checks.omitted.items()]
    facts += [("Note", note) for note in sum((test.notes for test in checks.values()), checks.notes)]
    return Summary(
        f"Checks of the {checks.family} fit",
        tables=[SummaryTable(["", "statistic", "p-value", "at 5%", "assumption"], rows, numeric=(1, 2))]
        if rows
        else [],
        footer=list(dict.fromkeys(test.advice for test in checks.values() if test.advice)),
        after=[Summary("", facts)],
    )


def anova_summary(anova: Anova) -> Summary:
    table = tests_table(anova, "term")
    return Summary("Tests of the terms, each given all that do not contain it", tables=[table] * bool(anova))


def tests_table(tests: Mapping[str, Test], title: str) -> SummaryTable:
    rows = [
        [name, str(test.df), _statistic_text(test.statistic), pvalue_text(test.pvalue), test.method]
        for name, test in tests.items()
    ]
    return SummaryTable([title, "df", "statistic", "p-value", "test"], rows, numeric=(1, 2, 3))


def _statistic_text(statistic: float) -> str:
    return numbers.MISSING if math.isnan(statistic) else numbers.significant(statistic, 4)


def _words(name: str) -> str:
    return name.replace("_", " ")


def pvalue_text(pvalue: float) -> str:
    if math.isnan(pvalue):
        return numbers.MISSING
    return "below 1e-300" if pvalue < 1e-300 else f"{pvalue:.2g}"
