"""The frozen decision of how every column is read, and the parsing of batches under it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.columns.base import Column, Reading
from oddrow.columns.cells import BatchCells, Cells
from oddrow.columns.moving import Moving
from oddrow.columns.text import Text
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.core.display import counted
from oddrow.core.encoded import Encoded, Feature
from oddrow.core.threads import for_each


class ParsedColumn(NamedTuple):
    cells: Cells
    reading: Reading

    def rows_where(self, marked: Bools | None) -> Ints:
        """The rows of the values that are marked, as `reading.blank` and `reading.misfit` mark them."""
        if marked is None or not marked.any():
            return np.empty(0, np.int64)
        return np.flatnonzero(self.cells.spread(marked))

    def moved(self, moving: Moving, later: Bools) -> "ParsedColumn":
        """The column with one value for each row, and the cells of `later` rows marked if they moved on."""
        cells, (features, blank, misfit, _) = self
        blank, misfit = (None if marked is None else cells.spread(marked) for marked in (blank, misfit))
        reading = moving.moved(Reading([cells.spread(features[0])], blank, misfit), later)
        return ParsedColumn(cells if cells.index is None else Cells(cells.by_row), reading)

    @property
    def numbers(self) -> Floats:
        """Each row's actual number or instant, even where the detector is given a recent one instead."""
        values, ahead = self.reading.features[0], self.reading.ahead
        return self.cells.spread(values if ahead is None else values + ahead)


@dataclass(frozen=True)
class Parsed:
    """A batch as detectors see it, and what each column made of its cells."""

    encoded: Encoded
    columns: dict[str, ParsedColumn]

    def take(self, rows: Ints) -> "Parsed":
        columns = {name: ParsedColumn(c.cells.take(rows), c.reading) for name, c in self.columns.items()}
        return Parsed(replace(self.encoded.take(rows), derived={}), columns)


@dataclass(frozen=True)
class Schema:
    """The modelled columns, in the table's order."""

    columns: tuple[Column, ...]
    unmodelled: tuple[Column, ...] = ()
    """Ignored columns that a rule reads, or that give the time."""
    time: str | None = None
    """The column that says when each row happened."""
    moving: tuple[Moving, ...] = ()

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __getitem__(self, name: str) -> Column:
        return self._lookup[name]

    @cached_property
    def _lookup(self) -> dict[str, Column]:
        return {column.name: column for column in (*self.columns, *self.unmodelled)}

    @cached_property
    def by_name(self) -> tuple[Column, ...]:
        """The modelled columns sorted by name. Features follow this, so column order changes no score."""
        return tuple(sorted(self.columns, key=lambda column: column.name))

    @cached_property
    def moving_by_name(self) -> dict[str, Moving]:
        return {moving.name: moving for moving in self.moving}

    @property
    def names(self) -> list[str]:
        """The columns that a table must have."""
        return list(self._lookup)

    @property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind() for column in self.columns}

    @cached_property
    def parts(self) -> tuple[tuple[Column, int], ...]:
        """Each feature's column and place in it."""
        return tuple((column, part) for column in self.by_name for part in range(len(column.features)))

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for column in self.by_name for feature in column.features)

    @cached_property
    def places(self) -> dict[str, int]:
        """Each modelled column's place in `by_name`."""
        return {column.name: place for place, column in enumerate(self.by_name)}

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each modelled column's features."""
        ends = np.cumsum([len(column.features) for column in self.by_name]).tolist()
        return {
            c.name: slice(start, end) for c, start, end in zip(self.by_name, [0, *ends], ends, strict=False)
        }

    @cached_property
    def first_features(self) -> Ints:
        """Of each column in `by_name`, or -1 if it has none."""
        return np.array([span.start if span.stop > span.start else -1 for span in self.spans.values()])

    @cached_property
    def owners(self) -> Ints:
        """The place of each feature's column."""
        return np.array([self.places[column.name] for column, _ in self.parts])

    @property
    def identifier(self) -> str | None:
        """The column that names a row, if there is one."""
        return next((c.name for c in self.columns if isinstance(c, Text) and c.identifier), None)

    def parse(self, batch: pa.RecordBatch) -> Parsed:
        return self.parse_cells(BatchCells(batch))

    def parse_cells(self, table: BatchCells) -> Parsed:
        def read(column: Column) -> ParsedColumn:
            cells = table[column.name].without(column.missing)
            return ParsedColumn(cells, column.read(cells))

        values, ahead = np.empty((len(self.features), len(table.batch))), {}
        columns = dict(zip(self._lookup, for_each(read, self._lookup.values()), strict=True))
        if self.time and self.moving and (past := columns[self.time].reading.ahead) is not None:
            later = columns[self.time].cells.spread(past != 0)
            columns |= {moving.name: columns[moving.name].moved(moving, later) for moving in self.moving}
        for name, span in self.spans.items():
            cells, reading = columns[name]
            for feature, out in zip(reading.features, values[span], strict=True):
                cells.spread(feature, out=out)
            if reading.ahead is not None:
                ahead[span.start] = cells.spread(reading.ahead)
        return Parsed(Encoded(self.features, values, ahead=ahead, derived={}), columns)

    def summary(self) -> str:
        """Such as "9 columns (3 number, 5 category, 1 text)"."""
        kinds = Counter(self.kinds.values()).most_common()
        listed = ", ".join(f"{count} {kind}" for kind, count in kinds)
        return f"{counted(len(self.columns), 'column')} ({listed})"

    def to_frame(self) -> pl.DataFrame:
        rows = [(c.name, c.kind(), c.why + "; a blank is a finding" * c.required) for c in self.columns]
        return pl.DataFrame(rows, schema=["column", "kind", "why"], orient="row")

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *(f"  {c.name!r}: {c.kind()}, {c.why!r}" for c in self.columns)])

    def _repr_html_(self) -> str:
        with pl.Config(tbl_rows=100, fmt_str_lengths=200, tbl_hide_column_data_types=True):
            return self.to_frame()._repr_html_()
