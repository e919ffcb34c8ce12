"""What every witness looks at, and what a witness is."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.checks.cells.forms import forms_of
from oddrow.columns.base import Column, Measure
from oddrow.columns.datetime import Datetime
from oddrow.columns.schema import Parsed, Schema
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.auto.conditionals import Coded, Conditionals
from oddrow.detectors.auto.trees import Nodes

T = TypeVar("T")

Measurements = dict[str, NDArray[Any] | float]
"""By name: a number for each cell, or one for them all. NaN, like no entry, is "does not apply"."""

RARE = 0.12
"""Whatever more of a column's rows share than this is not looked at: it is that column's own way."""


@dataclass(frozen=True)
class Scene:
    """A parsed batch. What several witnesses need is worked out once, when it is first asked for."""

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

    @cached_property
    def nodes(self) -> list[Nodes]:
        return self.conditionals.reached(self.coded)

    @cached_property
    def evidence(self) -> NDArray[np.float32]:
        """Of each cell in its node. Shape (features and relations, rows)."""
        parts = zip(self.conditionals.trees, self.nodes, self.coded.codes, strict=True)
        return np.array([tree.evidence[nodes, codes] for tree, nodes, codes in parts])

    def shared(self, work: Callable[..., T], *arguments: Hashable) -> T:
        """`work(self, *arguments)`, done once."""
        if (work, *arguments) not in self._shared:
            self._shared[work, *arguments] = work(self, *arguments)
        return cast(T, self._shared[work, *arguments])

    def feature(self, column: Column) -> int:
        """The column's first feature, or -1."""
        span = self.schema.spans[column.name]
        return int(span.start) if span.stop > span.start else -1

    def values(self, column: Column) -> Floats:
        """The column's first feature, in which a recent value stands in for one that has moved on."""
        return np.asarray(self.parsed.encoded.values[self.feature(column)])

    def moved(self, column: Column) -> Bools:
        return self.coded.moved.get(self.feature(column), np.zeros(len(self), dtype=bool))

    def marked(self, column: Column, mark: str) -> Bools:
        """The rows whose cell is a "blank" or a "misfit"."""
        return self.shared(Scene._marked, column.name, mark)

    def _marked(self, name: str, mark: str) -> Bools:
        cells, reading = self.parsed.columns[name]
        by_value = getattr(reading, mark)
        return np.zeros(len(self), dtype=bool) if by_value is None else cells.spread(by_value)

    def forms(self, column: Column) -> Ints:
        """`forms_of` each of the column's distinct values."""
        if column.name not in self._forms:
            self._forms[column.name] = forms_of(self.parsed.columns[column.name].cells.text)
        return self._forms[column.name]

    def text(self, column: Column, row: int) -> str:
        return self.shared(Scene._texts, column.name)[row]

    def _texts(self, name: str) -> list[str]:
        return self.parsed.columns[name].cells.row_text()

    def places(self, column: Column, rows: Ints) -> Ints:
        """Where these rows' cells are among the column's distinct values."""
        index = self.parsed.columns[column.name].cells.index
        return rows if index is None else index[rows].astype(np.int64)


def is_quantity(column: Column) -> bool:
    """Whether its first feature is a number or an instant."""
    return isinstance(column, Measure) and not (
        isinstance(column, Datetime) and "instant" not in column.parts
    )


class Witness(
    msgspec.Struct, frozen=True, dict=True, eq=False, kw_only=True, tag_field="witness", tag=str.lower
):
    """Measures cells, and passes no verdict. Its fields are saved in the model file.

    Counts leave out one row with the cell's own value. So a cell measures the same whether or not it was
    learned from, and cannot vouch for itself.
    """

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        raise NotImplementedError

    def validate(self, schema: Schema) -> None:
        """Raise ValueError if fields from a model file do not fit the columns."""

    def suspects(self, scene: Scene, column: Column) -> Bools | None:
        """A cheap screen, which only saves time: the rows whose cell the judge should see."""
        return None

    def measure(self, scene: Scene, column: Column, rows: Ints) -> Measurements:
        raise NotImplementedError


class Tally(msgspec.Struct, frozen=True, eq=False):
    """The rows of each of some keys."""

    keys: Floats
    rows: Floats

    def __post_init__(self) -> None:
        if self.keys.ndim != 1 or self.keys.shape != self.rows.shape:
            raise ValueError("a tally's keys and rows differ")

    @classmethod
    def of(cls, keys: NDArray[Any], weights: NDArray[Any] | None = None, most: int = 256) -> "Tally":
        """Of the `most` commonest keys that occur more than once."""
        distinct, places = np.unique(keys, return_inverse=True)
        rows = np.bincount(places, weights, len(distinct)).astype(np.float64)
        kept = np.sort(np.argsort(-rows, kind="stable")[: min(most, np.count_nonzero(rows > 1))])
        return cls(distinct[kept].astype(np.float64), rows[kept])

    def others(self, keys: NDArray[Any]) -> Floats:
        """The rows with each key, but for one."""
        places, found = look_up(self.keys, keys)
        return np.where(found, self.rows[places] - 1, 0) if len(self.keys) else np.zeros(len(keys))


def look_up(keys: Floats, wanted: NDArray[Any]) -> tuple[Ints, Bools]:
    """The place of each wanted value among sorted keys, and whether it is there at all."""
    if not len(keys):
        return np.zeros(len(wanted), np.int64), np.zeros(len(wanted), dtype=bool)
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return places, keys[places] == wanted


def log_share(others: NDArray[Any] | float, rows: float) -> Floats:
    return np.asarray(np.log((others + 0.5) / max(rows, 1)))
