"""Finding the cells worth a look, and measuring them with every witness."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddrow.checks.cells.scene import Scene, Witness
from oddrow.checks.cells.witnesses.orders import Orders
from oddrow.columns.base import Column, Measure
from oddrow.core.arrays import Bools, Ints

_LARGEST = 1e30


@dataclass(frozen=True)
class Measured:
    """Some cells, and each measurement of them by name."""

    rows: Ints
    columns: Ints
    """Places in `Schema.by_name`."""
    measurements: dict[str, NDArray[np.float32]]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return (
            self.measurements[name] if name in self.measurements else np.full(len(self), np.nan, np.float32)
        )

    def take(self, which: Ints | Bools) -> "Measured":
        return Measured(
            self.rows[which], self.columns[which], {n: m[which] for n, m in self.measurements.items()}
        )


def suspects(witnesses: Sequence[Witness], scene: Scene, judged: Collection[str]) -> tuple[Ints, Ints]:
    """The columns and rows of the cells that pass any witness's screen."""
    chosen = np.zeros((len(scene.schema.columns), len(scene)), dtype=bool)
    for column, own in zip(scene.schema.by_name, chosen, strict=True):
        if column.name in judged:
            for witness in witnesses:
                if (passed := witness.suspects(scene, column)) is not None:
                    # Only its order to another column says anything about a value that has moved on.
                    own |= passed if isinstance(witness, Orders) else passed & ~scene.moved(column)
            own &= ~_excused(scene, column)
    columns, rows = np.nonzero(chosen)
    return columns, rows


def measure(witnesses: Sequence[Witness], scene: Scene, columns: Ints, rows: Ints) -> Measured:
    measurements: dict[str, NDArray[np.float32]] = {}
    for place in np.unique(columns).tolist():
        own = np.flatnonzero(columns == place)
        for witness in witnesses:
            for name, values in witness.measure(scene, scene.schema.by_name[place], rows[own]).items():
                if name not in measurements:
                    measurements[name] = np.full(len(rows), np.nan, np.float32)
                measurements[name][own] = np.minimum(np.maximum(values, -_LARGEST), _LARGEST)
    return Measured(rows, columns, measurements)


def _excused(scene: Scene, column: Column) -> Bools:
    """A marker is a level of its column, however seldom the rest of its row goes with it."""
    if not isinstance(column, Measure) or not column.markers:
        return np.zeros(len(scene), dtype=bool)
    return np.isnan(scene.values(column)) & ~scene.marked(column, "blank") & ~scene.marked(column, "misfit")
