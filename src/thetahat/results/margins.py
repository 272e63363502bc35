"""A regression's average marginal effects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.inference import policy
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.intervals import bounds
from thetahat.inference.quantity import value_and_error
from thetahat.inference.regression.effects import Slope, effects_of
from thetahat.inference.regression.margins import Margin, average_effects
from thetahat.inference.regression.row_effects import outcomes
from thetahat.numerics.batch import columns
from thetahat.results.estimate import Estimate, Interval
from thetahat.results.names import ByName
from thetahat.results.plain import FORMAT_VERSION, frame
from thetahat.results.shown import Shown

if TYPE_CHECKING:
    import pandas

    from thetahat.render.summary import Summary

_COST = 10  # a margin's interval takes about as long as so many coefficients' do


@dataclass(frozen=True, eq=False, repr=False)
class Margins(Shown, Mapping[str, Estimate]):
    """Maps each variable, such as "age", and each level but the reference, such as "C(race)[T.2]", to the `Estimate` of
    its average effect on the mean. For an outcome of labels the keys name a level's probability too: "p[high]:age"."""

    _estimates: dict[str, Estimate]
    _slopes: frozenset[str]  # the others are differences
    _subject: str

    @classmethod
    def of(cls, estimation: Estimation, confidence: Confidence) -> "Margins":
        """The caller silences NumPy's warnings."""
        if not (effects := effects_of(estimation.designs.values(), estimation.sample.covariates)):
            raise InputError("margins() gives the effects of a regression's covariates, and this fit has none.")
        first = estimation.sample.take(slice(1))
        targets = list(outcomes(Fitted.at(estimation, 1, first.known, first.covariates)))
        margins = [Margin(effect, target) for effect in effects for target in targets]
        chosen = policy.resolved(estimation, confidence, _COST * len(margins))
        quantity = average_effects(estimation, margins)
        value, error = value_and_error(estimation, quantity)
        # One that depends on no estimate, as under a fixed coefficient, is known exactly.
        moves = quantity.linearized(columns(estimation.solution.u, quantity.owner))[1].any(0)
        ends, error[~moves] = Bounds(value.copy(), value.copy(), np.full(len(value), "exact", object)), 0.0
        if len(index := np.flatnonzero(moves)):
            ends.put(index, bounds(estimation, quantity.select(index), chosen))

        found, slopes = ByName[Estimate](), set()
        for i in sorted(range(len(margins)), key=lambda i: i % len(targets)):
            effect, target = margins[i]
            name = f"{target}:{effect.name}" if len(targets) > 1 else effect.name
            interval = Interval.of(Bounds(*(field[i : i + 1] for field in ends)), confidence)
            found[name] = Estimate(name, None, interval, float(value[i]), float(error[i]))
            slopes |= {name} if isinstance(effect, Slope) else set()
        family = estimation.family
        subject = "the chance of success" if family.binary or family.needs_trials else "the mean"
        return cls(found, frozenset(slopes), "each level's probability" if len(targets) > 1 else subject)

    def __getitem__(self, name: str) -> Estimate:
        return self._estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._estimates)

    def __len__(self) -> int:
        return len(self._estimates)

    def _kind(self, name: str) -> str:
        return "slope" if name in self._slopes else "difference"

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each effect."""
        rows = [(name, self._kind(name), each.value, each.se, *each.ci, each.ci.method) for name, each in self.items()]
        return frame(dict(zip(("variable", "kind", "estimate", "se", "low", "high", "method"), zip(*rows))))

    def to_dict(self) -> dict[str, Any]:
        """Plain data."""
        margins = {name: {"kind": self._kind(name)} | each.to_dict() for name, each in self.items()}
        return {"format_version": FORMAT_VERSION, "margins": margins}

    def summary(self) -> str:
        """What `print` shows."""
        return self._text(Confidence())

    def _summary(self, confidence: Confidence) -> "Summary":
        from thetahat.render.summaries.regression import margins_summary

        return margins_summary(self)
