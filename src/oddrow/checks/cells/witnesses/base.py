"""What a witness is."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from oddrow.checks.cells.scene import Scene, Selection
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.cached import cached_property

T = TypeVar("T")
Testimony = Iterator[tuple[slice | Ints, dict[str, ArrayLike]]]
"""Some of the selected cells, and by name a number for each or one for them all. NaN is "does not apply"."""

ALL = slice(None)
RARE = 0.12
"""Whatever more of a column's rows share than this is not looked at: it is that column's own way. Habits
are planted in up to 8% of rows, and this leaves room above that."""


class Screens(NamedTuple):
    """The cells that pass each of some cheap tests."""

    places: Sequence[int] | Ints
    """Of each test's column."""
    passed: Bools
    """Shape (tests, rows)."""
    names: Sequence[str] = ()
    """A screen with a name may be muted, since the trees' evidence also shows its gross cases."""


def heard(names: Sequence[str], muted: Collection[str]) -> tuple[list[int], list[str]]:
    """The places and the names of the screens that are not muted."""
    places = [place for place, name in enumerate(names) if name not in muted]
    return places, [names[place] for place in places]


class Witness(
    msgspec.Struct, frozen=True, dict=True, eq=False, kw_only=True, tag_field="witness", tag=str.lower
):
    """Measures cells, and passes no verdict. Its fields are saved in the model file.

    Counts leave out one row with the cell's own value. So a cell measures the same whether or not it was
    learned from, and cannot vouch for itself.
    """

    quick: ClassVar[bool] = True
    """Whether it also measures the candidates for a slip's true value, and the cells of reasons."""
    taught: ClassVar[bool] = True
    """Whether the judge is trained on its screens and measurements."""

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        raise NotImplementedError

    def validate(self, schema: Schema) -> None:
        """Raise ValueError if fields from a model file do not fit the columns."""

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        """The cells that the judge should see. Screens whose names are `muted` are skipped."""
        yield from ()

    def measure(self, cells: Selection) -> Testimony:
        raise NotImplementedError

    def prepared(self, work: Callable[[Self, Scene], T], scene: Scene) -> T:
        """`work(self, scene)`, done once for all batches. It may read the trees and columns, but no cell."""
        if work not in self._prepared:
            self._prepared[work] = work(self, scene)
        return cast(T, self._prepared[work])

    @cached_property
    def _prepared(self) -> dict[object, object]:
        return {}


W = TypeVar("W", bound=Witness)


def one_of(witnesses: Sequence[Witness], kind: type[W]) -> W:
    return next(witness for witness in witnesses if isinstance(witness, kind))


def log_share(others: NDArray[Any] | float, rows: NDArray[Any] | float) -> Floats:
    return np.asarray(np.log((others + 0.5) / np.maximum(rows, 1)))
