"""What tells the rows of a prediction apart, in print and in a frame."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.curve import Curve
from thetahat.data.design.design import Design
from thetahat.data.design.factors import role

if TYPE_CHECKING:
    import pandas

_SHOWN_COLUMNS = 8


class _Column(NamedTuple):
    values: np.ndarray
    levels: tuple[object, ...] | None = None  # of which the values are then the positions

    def cell(self, row: int) -> str:
        return str(self.levels[int(self.values[row])]) if self.levels else f"{self.values[row]:.10g}"


@dataclass(frozen=True)
class PredictedRows:
    count: int
    columns: Mapping[str, _Column]
    labels: "pandas.Index | None"
    positions: np.ndarray | None  # among the caller's rows, unless they are all there

    @classmethod
    def of(
        cls,
        count: int,
        designs: Iterable[Design | Curve],
        covariates: Covariates,
        known: Mapping[str, np.ndarray],
        labels: "pandas.Index | None",
        positions: np.ndarray | None,
    ) -> "PredictedRows":
        """A factor is shown as the columns that it is made from, where those are kept, and else as itself."""
        columns: dict[str, _Column] = {}
        for name, factor in (item for design in designs for item in design.factors.items()):
            kept = {each: _Column(covariates[role(each)]) for each in factor.columns if role(each) in covariates}
            columns |= {each: column for each, column in kept.items() if each not in columns}
            if len(kept) < len(factor.columns) and factor.parts is None:
                columns[factor._expression.column or name] = _Column(covariates[name], factor.levels)
        return cls(count, columns | {name: _Column(values) for name, values in known.items()}, labels, positions)

    @property
    def _shown(self) -> list[str]:
        return list(self.columns)[:_SHOWN_COLUMNS]

    @property
    def header(self) -> list[str]:
        return ["row", *self._shown, *["..."] * (len(self.columns) > _SHOWN_COLUMNS)]

    @property
    def numeric(self) -> list[int]:
        """The places in `header` of those that hold numbers."""
        return [0, *(i for i, name in enumerate(self._shown, 1) if not self.columns[name].levels)]

    def cells(self, row: int) -> list[str]:
        """Rows are counted from 1, as in messages, unless a pandas frame gave them labels."""
        number = 1 + (row if self.positions is None else self.positions[row])
        cells = [str(number if self.labels is None else self.labels[row])]
        cells += [self.columns[name].cell(row) for name in self._shown]
        return cells + ["..."] * (len(self.columns) > _SHOWN_COLUMNS)

    def indexed(self, table: "pandas.DataFrame") -> "pandas.DataFrame":
        """A single row may have been asked at many arguments."""
        index = self.positions if self.labels is None else self.labels
        return table if index is None else table.set_axis(index.repeat(len(table) // self.count))
