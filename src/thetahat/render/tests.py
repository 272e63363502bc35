"""Tests of hypotheses, for a reader."""

from thetahat.inference.intervals import Confidence
from thetahat.render import numbers
from thetahat.render.summary import Summary, summarize
from thetahat.results.test import Test


@summarize.register
def test_summary(test: Test, confidence: Confidence | None = None) -> Summary:
    facts = [
        ("Hypothesis", test.hypothesis),
        ("Method", test.method),
        ("Statistic", numbers.significant(test.statistic, 4)),
        ("p-value", pvalue_text(test.pvalue)),
        *(("Note", note) for note in test.notes),
    ]
    return Summary(test.name.replace("_", " "), facts + ([("Next", test.advice)] if test.advice else []))


def pvalue_text(pvalue: float) -> str:
    return "below 1e-300" if pvalue < 1e-300 else "1" if pvalue == 1 else numbers.significant(pvalue, 2)
