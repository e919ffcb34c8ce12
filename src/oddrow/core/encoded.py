"""Rows as numbers: what columns make of their cells, and detectors learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import numpy as np

from oddrow.core.arrays import Bools, Floats, Ints


class Feature(msgspec.Struct, frozen=True):
    """One modelled quantity. A column gives none, one or several."""

    type: Literal["number", "count", "binary", "category"]
    counts: tuple[int, ...] = ()
    """Binary and category: rows of the whole table at each level. A category has the largest first."""

    cyclic: bool = False
    """A number that is a time of day, so that its largest value is next to 0."""

    @property
    def levels(self) -> int:
        """How many levels are known. This is also the code of a level that is not."""
        return len(self.counts)

    @property
    def discrete(self) -> bool:
        return self.type in ("binary", "category")


@dataclass(frozen=True)
class Encoded:
    """Rows as numbers, never infinite, with NaN for a missing cell.

    A number is in its column's own units and may be as large as float64 allows. A count is not negative.
    A binary is 0 or 1. A category is a code from 0 to `levels`, and `levels` stands for any other value.
    """

    features: tuple[Feature, ...]
    values: Floats
    """Shape (features, rows), so that each feature is contiguous."""
    table_rows: int | None = None
    """Rows of the table that `Feature.counts` were taken from, when these rows are there to learn from."""
    ahead: Mapping[int, Floats] = field(default_factory=dict)
    """For features that move on with time, such as dates. A cell beyond the training data has no comparable
    rows, so `values` holds a recent value in its place. This is the cell minus that value, or else 0."""
    derived: dict[object, Any] | None = field(default=None, repr=False, compare=False)
    """If the values will never change: what each part of a model has worked out from them."""

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: Ints | Bools | slice) -> "Encoded":
        places = rows if isinstance(rows, slice) else np.arange(len(self))[rows]
        ahead = {feature: distances[places] for feature, distances in self.ahead.items()}
        values = self.values[:, places] if isinstance(places, slice) else self.values.take(places, axis=1)
        return Encoded(self.features, values, self.table_rows, ahead)
