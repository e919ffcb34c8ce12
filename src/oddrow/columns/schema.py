"""The frozen decision of how every column is read, and the encoding of batches under it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.columns.base import Bools, Column, Notation, Sample
from oddrow.columns.category import SEEN_ONCE, Binary, Category, tally
from oddrow.columns.cells import Cells
from oddrow.columns.choices import Choices
from oddrow.columns.datetime import Datetime
from oddrow.columns.number import Count, Number
from oddrow.columns.text import Text
from oddrow.detectors.base import Encoded, Feature
from oddrow.errors import OddrowError

KINDS: dict[str, type[Column]] = {
    kind.kind(): kind for kind in (Datetime, Binary, Count, Number, Choices, Category, Text)
}
"""In the order in which they are offered a column. Text takes whatever is left."""

OWN_PREFIX = "oddrow_"
_ROWS_TO_REQUIRE = 200


@dataclass(frozen=True)
class Parsed:
    """A batch as detectors see it, and the cells that do not fit their columns."""

    encoded: Encoded
    misfits: dict[str, Bools]
    """Only the columns that have any."""

    def take(self, rows: np.typing.NDArray[np.int64]) -> "Parsed":
        return Parsed(self.encoded.take(rows), {name: cells[rows] for name, cells in self.misfits.items()})


@dataclass(frozen=True)
class Schema:
    """The modelled columns, in the table's order."""

    columns: tuple[Column, ...]

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in sorted(self.columns, key=lambda column: column.name)}

    @property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind() for column in self.columns}

    @cached_property
    def parts(self) -> tuple[tuple[Column, int], ...]:
        """Each feature's column and place in it. Sorted by name, so that column order changes no score."""
        return tuple((c, part) for c in self._by_name.values() for part in range(len(c.features)))

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for column in self._by_name.values() for feature in column.features)

    @property
    def identifier(self) -> str | None:
        """The column that names a row, if there is one."""
        return next((c.name for c in self.columns if isinstance(c, Text) and c.identifier), None)

    @property
    def to_count(self) -> list[str]:
        """The columns whose levels should be counted in the whole table, if it was only sampled."""
        return [column.name for column in self.columns if isinstance(column, Category)]

    def counted(
        self, sample: pa.RecordBatch, tallies: Mapping[str, Mapping[str, int]], declared: Collection[str]
    ) -> "Schema":
        """The schema with its levels taken from tallies of the whole table."""

        def recounted(column: Category) -> Column:
            rows = tallies[column.name].values()
            if column.name not in declared and sum(count == 1 for count in rows) > SEEN_ONCE * sum(rows):
                return _column(Sample(column.name, _DistinctCells(sample), sum(rows), Notation()), [Text])
            # The sample's order breaks ties, since a tally has no order that every reader would share.
            order = [*tally(Cells.of(sample[column.name]).distinct()), *sorted(tallies[column.name])]
            return column.counted({text: tallies[column.name].get(text, 1) for text in order})

        return Schema(tuple(recounted(c) if isinstance(c, Category) else c for c in self.columns))

    def for_new_rows(self, head: pa.RecordBatch, notation: Notation) -> "Schema":
        """The schema for a later table that starts with `head`. Kinds and levels stay as they are."""
        table = _DistinctCells(head)
        return Schema(tuple(c.for_new_rows(Sample(c.name, table, len(head), notation)) for c in self.columns))

    def encode(self, batch: pa.RecordBatch) -> Parsed:
        values = np.empty((len(self.features), len(batch)))
        misfits, ahead, place = {}, {}, 0
        for name, column in self._by_name.items():
            cells = Cells.of(batch[name])
            features, blank, misfit, distances = column.read(cells)
            if distances is not None:
                ahead[place] = cells.spread(distances)
            for feature in features:
                cells.spread(feature, out=values[place])
                place += 1
            if column.required and blank is not None:
                misfit = blank if misfit is None else blank | misfit
            if misfit is not None and misfit.any() and (rows := cells.spread(misfit)).any():
                misfits[name] = rows
        return Parsed(Encoded(self.features, values, ahead=ahead), misfits)

    def summary(self) -> str:
        """Such as "9 columns (3 number, 5 category, 1 text)"."""
        kinds = Counter(self.kinds.values()).most_common()
        listed = ", ".join(f"{count} {kind}" for kind, count in kinds)
        return f"{len(self.columns):,} column{'s' * (len(self.columns) != 1)} ({listed})"

    def to_frame(self) -> pl.DataFrame:
        rows = [(c.name, c.kind(), c.why + "; a blank is a finding" * c.required) for c in self.columns]
        return pl.DataFrame(rows, schema=["column", "kind", "why"], orient="row")

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *(f"  {c.name!r}: {c.kind()}, {c.why!r}" for c in self.columns)])

    def _repr_html_(self) -> str:
        with pl.Config(tbl_rows=100, fmt_str_lengths=200, tbl_hide_column_data_types=True):
            return self.to_frame()._repr_html_()


class _DistinctCells(Mapping[str, Cells]):
    """A batch's columns, each made distinct only when it is asked for."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self._batch = batch
        self._made: dict[str, Cells] = {}

    def __getitem__(self, name: str) -> Cells:
        if name not in self._made:
            self._made[name] = Cells.of(self._batch[name]).distinct()
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        yield from self._batch.schema.names

    def __len__(self) -> int:
        return int(self._batch.num_columns)


@contextmanager
def naming(table: str) -> Iterator[None]:
    """Put the table's name before any error about its columns."""
    try:
        yield
    except OddrowError as error:
        raise OddrowError(f"{table}: {error}") from None


def check_names(wanted: Collection[str], names: Collection[str], option: str) -> None:
    for name in wanted:
        if name not in names:
            close = get_close_matches(str(name), names, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join([*names][:20])}."
            raise OddrowError(f"{option} names the column {name!r}, which the table does not have. {remedy}")


def modelled(names: Collection[str], types: Mapping[str, str], ignore: Collection[str]) -> list[str]:
    """The columns to learn from, once the options are found to make sense."""
    check_names(types, names, "--type")
    check_names(ignore, names, "--ignore")
    for name, kind in types.items():
        if kind not in KINDS:
            raise OddrowError(f"{kind!r}, given for {name!r}, is not a kind. Use {', '.join(sorted(KINDS))}.")
    return [name for name in names if name not in ignore and not name.startswith(OWN_PREFIX)]


def infer(sample: pa.RecordBatch, table_rows: int, types: Mapping[str, str], notation: Notation) -> Schema:
    """Decide each column's kind from a sample of a table's rows."""
    table = _DistinctCells(sample)
    kinds = {name: [KINDS[types[name]], Text] if name in types else [*KINDS.values()] for name in table}
    return Schema(tuple(_column(Sample(n, table, table_rows, notation, n in types), kinds[n]) for n in table))


def _column(sample: Sample, kinds: list[type[Column]]) -> Column:
    offers = (kind.offer(sample) for kind in kinds)
    column = next(offer for offer in offers if offer is not None)
    blank, rows = column.read(sample.cells).blank, sample.cells.counts.sum()
    blanks = 0 if blank is None else sample.cells.counts[blank].sum()
    return msgspec.structs.replace(
        column,
        why="declared; " * sample.declared + column.why,
        required=bool(rows >= _ROWS_TO_REQUIRE and blanks <= 1 + rows / 2000),
    )
