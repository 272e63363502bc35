"""The result of a test of a hypothesis."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from thetahat.inference.confidence import Confidence
from thetahat.results.plain import FORMAT_VERSION, plain
from thetahat.results.shown import Shown

if TYPE_CHECKING:
    from thetahat.render.summary import Summary


@dataclass(frozen=True, repr=False)
class Test(Shown):
    """A small `pvalue` is evidence against the `hypothesis`."""

    __test__ = False  # or pytest would take it for a class of tests wherever it is imported

    name: str
    hypothesis: str
    statistic: float
    pvalue: float
    method: str  # the statistic, and what it was compared with
    df: int | None = None  # how many more parameters the alternative estimates; None for a check
    advice: str | None = None  # of a check that failed: what to try next
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return plain({"format_version": FORMAT_VERSION} | asdict(self))

    def summary(self) -> str:
        return self._text(Confidence())

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.tests import test_summary

        return test_summary(self)
