"""What the witnesses look at: a parsed batch, and some of its cells."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from oddrow.checks.cells.forms import FINGERPRINT, forms_of
from oddrow.columns.base import Column, Measure
from oddrow.columns.datetime import Datetime
from oddrow.columns.schema import Parsed, Schema
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.detectors.auto.conditionals import Coded, Conditionals
from oddrow.detectors.auto.trees import Nodes

T = TypeVar("T")


@dataclass(frozen=True)
class Scene:
    """A parsed batch. What several witnesses need is worked out once, when it is first asked for.

    A column's place is that in `Schema.by_name`.
    """

    schema: Schema
    conditionals: Conditionals
    parsed: Parsed
    _forms: dict[str, Ints] = field(default_factory=dict)
    _shared: dict[tuple[object, ...], Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.parsed.encoded)

    def take(self, rows: Ints) -> "Scene":
        return Scene(self.schema, self.conditionals, self.parsed.take(rows), self._forms)

    @cached_property
    def coded(self) -> Coded:
        return self.conditionals.code(self.parsed.encoded)

    @property
    def nodes(self) -> Nodes:
        return self.coded.nodes

    @cached_property
    def blank(self) -> Bools:
        """Shape (columns, rows), like `misfit`."""
        return self._marked("blank")

    @cached_property
    def misfit(self) -> Bools:
        return self._marked("misfit")

    def shared(self, work: Callable[..., T], *arguments: Hashable) -> T:
        """`work(self, *arguments)`, done once."""
        if (work, *arguments) not in self._shared:
            self._shared[work, *arguments] = work(self, *arguments)
        return cast(T, self._shared[work, *arguments])

    def place(self, column: Column) -> int:
        return self.schema.places[column.name]

    def feature(self, column: Column) -> int:
        """The column's first feature, or -1."""
        return int(self.schema.first_features[self.place(column)])

    def values(self, column: Column) -> Floats:
        """The column's first feature, in which a recent value stands in for one that has moved on."""
        return np.asarray(self.parsed.encoded.values[self.feature(column)])

    def true_values(self, column: Column) -> Floats:
        """The column's first feature, with the values that have moved on as they are."""
        ahead = self.parsed.encoded.ahead.get(self.feature(column))
        return self.values(column) if ahead is None else self.values(column) + ahead

    def of_values(self, column: Column, work: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """`work(self.values(column))`, done once for each distinct value if they are at hand and fewer."""
        cells, reading = self.parsed.columns[column.name]
        if reading.features and len(cells.values) < len(self):
            return cells.spread(work(reading.features[0]))
        return work(self.values(column))

    def distinct(self, column: Column) -> tuple[Floats, Ints, Ints]:
        """Its `values` once each, in order with any NaN last, and the rows of each.

        Then for each row a number that only the rows with its value share.
        """
        return self.shared(Scene._distinct, column.name)

    def _distinct(self, name: str) -> tuple[Floats, Ints, Ints]:
        cells, reading = self.parsed.columns[name]
        distinct, places = np.unique(reading.features[0], return_inverse=True)
        codes = cells.spread(places)
        rows = np.bincount(codes, minlength=len(distinct))
        return distinct[rows > 0], rows[rows > 0], codes

    def moved(self, column: Column) -> Bools | np.bool_:
        ahead = self.parsed.encoded.ahead.get(self.feature(column))
        return np.False_ if ahead is None else ahead != 0

    def forms(self, columns: Sequence[Column]) -> list[Ints]:
        """`forms_of` the distinct values of each."""
        if new := {
            c.name: self.parsed.columns[c.name].cells.text for c in columns if c.name not in self._forms
        }:
            ends = np.cumsum([len(text) for text in new.values()])
            self._forms.update(zip(new, np.hsplit(forms_of(pl.concat(new.values())), ends[:-1]), strict=True))
        return [self._forms[column.name] for column in columns]

    def forms_at(self, column: Column, rows: Ints) -> Ints:
        [forms], index = self.forms([column]), self.parsed.columns[column.name].cells.index
        return forms[:, rows if index is None else index[rows]]

    def texts(self, column: Column) -> list[str]:
        """It spells the whole column, so `take` the rows of interest first."""
        return self.shared(Scene._texts, column.name)

    def _texts(self, name: str) -> list[str]:
        return self.parsed.columns[name].cells.row_text()

    def _marked(self, mark: str) -> Bools:
        marked = np.zeros((len(self.schema.columns), len(self)), dtype=bool)
        for column, own in zip(self.schema.by_name, marked, strict=True):
            cells, reading = self.parsed.columns[column.name]
            if (by_value := getattr(reading, mark)) is not None and by_value.any():
                cells.spread(by_value, out=own)
        return marked


@dataclass(frozen=True)
class Selection:
    """Some cells of a scene, sorted by the places of their columns."""

    scene: Scene
    columns: Ints
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Ints | Bools) -> "Selection":
        return Selection(self.scene, self.columns[which], self.rows[which])

    @cached_property
    def by_column(self) -> list[tuple[Column, slice]]:
        return [(self.scene.schema.by_name[place], own) for place, own in runs(self.columns)]

    @cached_property
    def features(self) -> Ints:
        """The first of each cell's column, or -1."""
        return self.scene.schema.first_features[self.columns]

    @cached_property
    def distinct_rows(self) -> tuple[Ints, Ints]:
        """In order, and each cell's place among them."""
        return np.unique(self.rows, return_inverse=True)

    @cached_property
    def values(self) -> Floats:
        """As `Scene.values`, and NaN in a column with no feature."""
        values = self.scene.parsed.encoded.values[self.features, self.rows]
        return np.where(self.features < 0, np.nan, values)

    @cached_property
    def forms(self) -> Ints:
        """`forms_of` each cell, and 0 in a column of numbers or dates."""
        forms = np.zeros((FINGERPRINT + 1, len(self)), np.int64)
        written = [(column, own) for column, own in self.by_column if not isinstance(column, Measure)]
        self.scene.forms([column for column, _ in written])  # All in one call.
        for column, own in written:
            forms[:, own] = self.scene.forms_at(column, self.rows[own])
        return forms

    @cached_property
    def blank(self) -> Bools:
        return self.at(self.scene.blank)

    @cached_property
    def misfit(self) -> Bools:
        return self.at(self.scene.misfit)

    def at(self, table: NDArray[Any]) -> NDArray[Any]:
        """The cells' entries in a table of shape (columns, rows)."""
        return np.asarray(table.ravel().take(self.columns * table.shape[1] + self.rows))

    def of_columns(self, about: Callable[[Column], ArrayLike]) -> NDArray[Any]:
        """What is true of each cell's column. The last axis is that of the cells."""
        sizes = [own.stop - own.start for _, own in self.by_column]
        return np.repeat(np.array([about(column) for column, _ in self.by_column]).T, sizes, axis=-1)


def runs(keys: Ints) -> list[tuple[int, slice]]:
    """Each of some sorted keys that are not negative, and where it stands."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1)).tolist()
    return list(zip(keys[starts].tolist(), map(slice, starts, [*starts[1:], len(keys)]), strict=True))


def is_quantity(column: Column) -> bool:
    """Whether its first feature is a number or an instant."""
    return isinstance(column, Measure) and not (
        isinstance(column, Datetime) and "instant" not in column.parts
    )
