"""Counting values, and looking up cells of many columns in one call."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.compiled import kernel


class Tally(msgspec.Struct, frozen=True, eq=False):
    """The rows of each of some keys."""

    keys: Floats
    rows: Floats

    def __post_init__(self) -> None:
        if self.keys.ndim != 1 or self.keys.shape != self.rows.shape:
            raise ValueError("a tally's keys and rows differ")

    @classmethod
    def of(cls, keys: NDArray[Any], most: int = 256) -> "Tally":
        return cls.commonest(*np.unique(keys, return_counts=True), most)

    @classmethod
    def commonest(cls, distinct: NDArray[Any], rows: Ints, most: int = 256) -> "Tally":
        """Of the `most` commonest keys that occur more than once."""
        repeated = np.flatnonzero(rows > 1)
        kept = np.sort(repeated[np.argsort(-rows[repeated], kind="stable")[:most]])
        return cls(distinct[kept].astype(np.float64), rows[kept].astype(np.float64))


class Shelves:
    """The sorted keys of several owners, end to end. Places count from 1, and 0 stands for none."""

    def __init__(self, keys: Sequence[Floats]) -> None:
        self.starts = np.cumsum([1, *map(len, keys)])
        self.keys = self.beside(keys, np.nan)

    @staticmethod
    def beside(values: Iterable[Floats], absent: float) -> Floats:
        """An entry for each place, from one for each of each owner's keys."""
        return np.concatenate([[absent], *values], dtype=np.float64)

    def above(self, owners: Ints, wanted: NDArray[Any]) -> Ints:
        """The place after the last of the owner's keys that is at most the wanted value."""
        places = np.empty(wanted.shape, np.int64)
        places[:] = owners
        _search(self.keys, self.starts, wanted.astype(np.float64).ravel(), places.ravel())
        return places

    def find(self, owners: Ints, wanted: NDArray[Any]) -> Ints:
        places = self.above(owners, wanted) - 1
        return np.asarray(places * ((places >= self.starts[owners]) & (self.keys[places] == wanted)))


class Tallies(Shelves):
    def __init__(self, tallies: Sequence[Tally]) -> None:
        super().__init__([tally.keys for tally in tallies])
        self.rows = self.beside((tally.rows for tally in tallies), 1)

    def others(self, owners: Ints, keys: NDArray[Any]) -> Floats:
        """The rows with each key, but for one."""
        return self.rows[self.find(owners, keys)] - 1


@kernel
def _search(keys: Floats, starts: Ints, wanted: Floats, places: Ints) -> None:
    """`places` holds the owners at first."""
    for i in range(len(wanted)):
        low, left = starts[places[i]], starts[places[i] + 1] - starts[places[i]]
        while left > 1:
            half = left // 2
            low, left = low + half * (keys[np.uint64(low + half - 1)] <= wanted[i]), left - half
        places[i] = low + (left > 0 and keys[low] <= wanted[i])
