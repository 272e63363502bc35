"""The steps from a model to its estimates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from thetahat.data.given import gather
from thetahat.data.keywords import observed_among
from thetahat.data.observe import FIXED, observe
from thetahat.derivation.board import Step
from thetahat.derivation.fisher import Fisher
from thetahat.derivation.formula import by_formula
from thetahat.derivation.steps import tell
from thetahat.derivation.steps.case import DerivationCase
from thetahat.derivation.working import work_on_fit
from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.estimate import estimate
from thetahat.families.family import Family
from thetahat.render.derivation import documents as render
from thetahat.results.derivation_functions import Functions, functions_of
from thetahat.results.expected_information import information_of
from thetahat.results.fit import Fit, quietly
from thetahat.results.plain import FORMAT_VERSION


@dataclass(frozen=True, eq=False, repr=False)
class Derivation:
    """A derivation, in general (`th.derive`) or with a sample's numbers (`Fit.explain`).

    Attributes:
        steps: Each is a `Step`.
        closed_form: Whether every estimate has a formula.
    """

    family: Family
    title: str
    steps: tuple[Step, ...]
    closed_form: bool
    _fixed: Mapping[str, Any]
    _letters: tuple[str, ...] = ()  # known, but with no value
    _fisher: Fisher | None = None
    _complete: bool = True  # its rows are neither censored nor truncated
    _sizes: Mapping[str, Any] = field(default_factory=dict)  # their trials or exposures

    @classmethod
    def of_family(cls, case: DerivationCase, fixed: Mapping[str, Any], letters: tuple[str, ...]) -> "Derivation":
        family = case.setting.family
        return cls(
            family, f"Maximum likelihood for {family!r}", tell(case), case.solution.closed, fixed, letters, case.fisher
        )

    @classmethod
    def of_fit(cls, fit: Fit, of: Functions = ()) -> "Derivation":
        estimation, working = work_on_fit(fit._with_rows)
        fixed = {name: value for name, value in estimation.sample.known.items() if name in fit.family.params}
        sizes = {name: value for name, value in estimation.sample.known.items() if name not in fixed}
        title = f"Maximum likelihood for {fit.family!r}, with this sample's numbers"
        case = DerivationCase(working, estimation, fit.reason)
        if estimation.family is not fit.family:
            case.restated = fit.params if fit.has_estimate else {}
        case.functions = functions_of(case, [fit._with_rows], of)
        steps, fisher = tell(case), case.fisher if estimation.family is fit.family else None
        return cls(fit.family, title, steps, case.solution.closed, fixed, (), fisher, case.setting.complete, sizes)

    @quietly
    def information(self, n: float | None = None, /, **params: float) -> np.ndarray:
        """The expected (Fisher) information of `n` rows at these values of the parameters, as a matrix with a row for
        each that is estimated. Give those that are `known` too, and any `trials`.

        It comes from the derived formula or, where there is none, from a sum over the distribution.

        Raises:
            InputError: A value is missing or out of range, or the Cramér-Rao bound does not apply.
        """
        if n is None and "n" not in self.family.params:
            n = params.pop("n", None)
        if not self._complete:
            raise InputError(
                "The expected information of censored or truncated rows depends on how they came to be so;"
                " th.study gives it for a test plan."
            )
        return information_of(self.family, self._fisher, n, params, {**self._fixed, **self._sizes}, self._letters)

    @quietly
    def estimate(
        self,
        x: Any,
        *,
        trials: Any = None,
        exposure: Any = None,
        weights: Any = None,
        variance_weights: Any = None,
        success: Any = None,
        right_censored: Any = None,
        event: Any = None,
        left_censored: Any = None,
        truncated_below: Any = None,
        truncated_above: Any = None,
        cause: Any = None,
        fixed: Mapping[str, Any] | None = None,
    ) -> dict[str, float]:
        """Evaluate the derived formula on the values `x`. The keywords and the result are those of `th.fit` and its
        `params`; with censoring, truncation or exposure the formula is the one for such rows. `fixed` gives the
        values of the parameters that are `known`.

        Raises:
            InputError: The input cannot be used, or there is no closed form for it.
            NoEstimateError: The likelihood of these values has no maximum, or the formula does not give it.
        """
        roles, wanted = {"x": x} | observed_among(locals()), self.family.params.keys() & set(self._letters)
        if not isinstance(fixed or {}, Mapping) or set(fixed or {}) != wanted:
            raise InputError(
                f"fixed must give a value to each known parameter, and no other:"
                f" {', '.join(sorted(wanted)) or 'there are none'}."
            )
        given = gather(roles | {FIXED + name: value for name, value in {**self._fixed, **(fixed or {})}.items()}, None)
        sample, source = observe(self.family, given, success)
        fit = Fit.of(estimate(self.family, sample), source)
        values = by_formula(fit._estimation)
        if values is None:
            mismatch = "The formula does not give the maximum for these values; use th.fit."
            raise NoEstimateError(mismatch if fit.has_estimate else fit.reason)
        values |= fit._record.fixed
        return {name: values[name] for name in self.family.params if name in values}

    def to_markdown(self) -> str:
        """With the mathematics as LaTeX between dollar signs, as notebooks and GitHub show it."""
        return render.as_markdown(self.title, self.steps)

    def to_latex(self, document: bool = False) -> str:
        """A section for a document that loads amsmath or, with `document`, a whole one."""
        return render.as_latex(self.title, self.steps, document)

    def to_html(self) -> str:
        """A fragment of a page, with the mathematics as MathML; it needs no script and no network."""
        return render.as_html(self.title, self.steps)

    def to_dict(self) -> dict[str, Any]:
        """Plain data. Each equation is there as text and as LaTeX."""
        return {
            "format_version": FORMAT_VERSION,
            "family": self.family.name,
            "title": self.title,
            "closed_form": self.closed_form,
            "steps": [render.step_record(step) for step in self.steps],
        }

    def summary(self) -> str:
        """What `print` shows."""
        return render.as_text(self.title, self.steps)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()
