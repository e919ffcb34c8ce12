"""What a witness is, and the counting that several of them do."""

from collections.abc import Collection, Iterator
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from oddrow.checks.cells.scene import Scene, Selection
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools, Floats, Ints

Testimony = Iterator[tuple[slice | Ints, dict[str, ArrayLike]]]
"""Some of the selected cells, and by name a number for each or one for them all. NaN is "does not apply"."""

ALL = slice(None)
RARE = 0.12
"""Whatever more of a column's rows share than this is not looked at: it is that column's own way. Habits
are planted in up to 8% of rows, and this leaves room above that."""


class Screen(NamedTuple):
    """The cells that pass one cheap test."""

    place: int | slice | Ints
    """Of their column, or of several if `passed` has a line for each."""
    passed: Bools
    name: str = ""
    """A screen with a name may be muted, since the trees' evidence also shows its gross cases."""


class Witness(
    msgspec.Struct, frozen=True, dict=True, eq=False, kw_only=True, tag_field="witness", tag=str.lower
):
    """Measures cells, and passes no verdict. Its fields are saved in the model file.

    Counts leave out one row with the cell's own value. So a cell measures the same whether or not it was
    learned from, and cannot vouch for itself.
    """

    quick: ClassVar[bool] = True
    """Whether it also measures the candidates for a slip's true value, and the cells of reasons."""

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        raise NotImplementedError

    def validate(self, schema: Schema) -> None:
        """Raise ValueError if fields from a model file do not fit the columns."""

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screen]:
        """The cells that the judge should see. Screens whose names are `muted` are skipped."""
        yield from ()

    def measure(self, cells: Selection) -> Testimony:
        raise NotImplementedError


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

    def others(self, keys: NDArray[Any]) -> Floats:
        """The rows with each key, but for one."""
        places, found = look_up(self.keys, keys)
        return (self.rows[places] - 1) * found if len(self.keys) else np.zeros(len(keys))


def look_up(keys: Floats, wanted: NDArray[Any]) -> tuple[Ints, Bools]:
    """The place of each wanted value among sorted keys, and whether it is there at all."""
    if not len(keys):
        return np.zeros(len(wanted), np.int64), np.zeros(len(wanted), dtype=bool)
    places = keys[:-1].searchsorted(wanted)
    return places, keys[places] == wanted


def log_share(others: NDArray[Any] | float, rows: NDArray[Any] | float) -> Floats:
    return np.asarray(np.log((others + 0.5) / np.maximum(rows, 1)))
