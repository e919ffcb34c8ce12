"""How far an identifier that is a plain number lies from the range of the others."""

from collections.abc import Collection, Iterator
from typing import Self

import numpy as np

from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import RARE, Screens, Testimony, Witness, log_share
from oddrow.checks.cells.witnesses.digits import filler_likeness
from oddrow.columns.numerals import parse_numbers, widened
from oddrow.columns.schema import Schema
from oddrow.columns.text import Text
from oddrow.core.arrays import Floats

_LARGEST = 1e8
"""Longer numbers may be those of phones, accounts or cards, of which a model keeps not even the range."""


class Serials(Witness, frozen=True):
    """Distances are from the middle of the range, in its widths. Consecutive numbers all lie within 0.7."""

    columns: dict[str, tuple[float, float, float, float]]
    """The rounded range of all but the RARE lowest and highest; the log share of rows beyond 1 and 3."""

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        columns = {}
        for column in sample.schema.by_name:
            if isinstance(column, Text) and column.is_number:
                numbers = sample.shared(_numbers, column.name)
                if len(numbers := numbers[~np.isnan(numbers)]):
                    low, high = widened(*np.quantile(numbers, [RARE, 1 - RARE], method="nearest").tolist())
                    if low < high < _LARGEST:
                        distances = np.abs(_distances(numbers, low, high))
                        near, far = log_share((distances > [[1], [3]]).sum(axis=1), len(numbers)).tolist()
                        columns[column.name] = low, high, near, far
        return cls(columns=columns)

    def validate(self, schema: Schema) -> None:
        if not all(
            schema.kinds.get(name) == "text" and own[0] < own[1] for name, own in self.columns.items()
        ):
            raise ValueError("a range is not that of an identifier")

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        for name, (low, high, *_) in self.columns.items():
            if _is_judged(scene, name):
                distances = _distances(scene.shared(_numbers, name), low, high)
                yield Screens([scene.schema.places[name]], np.abs(distances)[None] > 1)

    def measure(self, cells: Selection) -> Testimony:
        for column, own in cells.by_column:
            if column.name in self.columns and _is_judged(cells.scene, column.name):
                low, high, near, far = self.columns[column.name]
                numbers = cells.scene.shared(_numbers, column.name)[cells.rows[own]]
                yield own, {
                    "serial distance": np.log1p(np.abs(_distances(numbers, low, high))),
                    "serial ratio": np.log10((numbers + 1) / (high + 1)),
                    "serial strays": near,
                    "serial far strays": far,
                    "filler": filler_likeness(numbers, False),
                }  # fmt: skip


def _is_judged(scene: Scene, name: str) -> bool:
    column = scene.schema[name]
    return isinstance(column, Text) and not column.any_number_is_usual


def _numbers(scene: Scene, name: str) -> Floats:
    """NaN for a cell that is no identifier."""
    cells, place = scene.parsed.columns[name].cells, scene.schema.places[name]
    numbers = cells.spread(parse_numbers(cells, "."))
    return np.where(scene.blank[place] | scene.misfit[place], np.nan, numbers.clip(max=1e15))


def _distances(numbers: Floats, low: float, high: float) -> Floats:
    return (numbers - (low + high) / 2) / (high - low)
