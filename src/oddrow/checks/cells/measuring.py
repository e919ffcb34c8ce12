"""Measuring cells with the witnesses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oddrow.checks.cells.scene import Selection
from oddrow.checks.cells.witnesses.base import Witness
from oddrow.core.arrays import Bools, Ints


@dataclass(frozen=True)
class Measured:
    """Some cells, and each measurement of them by name."""

    rows: Ints
    columns: Ints
    names: dict[str, int]
    table: NDArray[np.float32]
    """Shape (1 + names, cells). The first line is NaN, for a measurement that was not taken."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self.table[self.names.get(name, 0), :]

    def take(self, which: Ints | Bools) -> "Measured":
        places = np.arange(len(self))[which]
        return Measured(self.rows[places], self.columns[places], self.names, self.table.take(places, axis=1))

    def beside(self, more: Mapping[str, ArrayLike]) -> "Measured":
        """With further measurements."""
        names = self.names | {name: place for place, name in enumerate(more, len(self.table))}
        table = np.vstack([self.table, *more.values()], dtype=np.float32)
        return Measured(self.rows, self.columns, names, table)

    def by_name(self) -> dict[str, NDArray[np.float32]]:
        return {name: self[name] for name in self.names}


def measure(witnesses: Sequence[Witness], cells: Selection) -> Measured:
    names: dict[str, int] = {}
    with np.errstate(all="ignore"):  # What is undefined is NaN, and what overflows is infinite.
        parts = [part for witness in witnesses if len(cells) for part in witness.measure(cells)]
        for _, measurements in parts:
            for name in measurements:
                names.setdefault(name, len(names) + 1)
        table = np.full((len(names) + 1, len(cells)), np.nan, np.float32)
        for which, measurements in parts:
            for name, values in measurements.items():
                table[names[name]][which] = values
    return Measured(cells.rows, cells.columns, names, table)


def measure_quickly(witnesses: Sequence[Witness], cells: Selection) -> Measured:
    return measure([witness for witness in witnesses if witness.quick], cells)
