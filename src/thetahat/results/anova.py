"""The tests of a regression's terms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from thetahat.estimation.result import Estimation
from thetahat.inference.confidence import Confidence
from thetahat.inference.regression.anova import term_tests
from thetahat.results.names import ByName
from thetahat.results.plain import FORMAT_VERSION, frame
from thetahat.results.shown import Shown
from thetahat.results.test import Test

if TYPE_CHECKING:
    import pandas

    from thetahat.render.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Anova(Mapping[str, Test], Shown):
    """Maps each term, such as "rate:C(site)", to the `Test` that it is not needed."""

    _tests: dict[str, Test]

    @classmethod
    def of(cls, estimation: Estimation) -> "Anova":
        """The caller silences NumPy's warnings."""
        given = "given every term that does not contain it"
        return cls(
            {
                term: Test(
                    "term", f"{term} has no effect, {given}", found.statistic, found.pvalue, found.method, found.df
                )
                for term, found in term_tests(estimation)
            }
        )

    def __getitem__(self, term: str) -> Test:
        return ByName(self._tests)[term]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tests)

    def __len__(self) -> int:
        return len(self._tests)

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each term."""
        fields = ("df", "statistic", "pvalue", "method")
        return frame({"term": list(self)} | {name: [getattr(test, name) for test in self.values()] for name in fields})

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "terms": {term: test.to_dict() for term, test in self.items()}}

    def summary(self) -> str:
        return self._text(Confidence())

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.tests import anova_summary

        return anova_summary(self)
