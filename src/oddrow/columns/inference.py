"""Deciding how each column is read: from a sample and the settings, and again for a later table."""

import operator
from collections.abc import Collection, Iterator, Mapping

import pyarrow as pa
from msgspec.structs import replace

from oddrow.columns.base import Column, Notation, Sample
from oddrow.columns.category import SEEN_ONCE, Binary, Category, tally
from oddrow.columns.cells import BatchCells, Cells
from oddrow.columns.choices import Choices
from oddrow.columns.datetime import Datetime
from oddrow.columns.number import Count, Number
from oddrow.columns.schema import Schema
from oddrow.columns.text import Text
from oddrow.core.errors import OddrowError, suggestion
from oddrow.core.threads import for_each
from oddrow.settings import Settings

KINDS: dict[str, type[Column]] = {
    kind.kind(): kind for kind in (Datetime, Binary, Count, Number, Choices, Category, Text)
}
"""In the order in which they are offered a column. Text takes whatever is left."""

OWN_PREFIX = "oddrow_"
_ROWS_TO_REQUIRE, _ROWS_FOR_A_BLANK = 200, 2000
"""A column is almost always filled if it has 200 rows, and at most one blank plus one in 2,000.

A judgement: laxer, and the blanks of optional columns become findings.
"""
_STRINGS = (pa.string(), pa.large_string())
_TYPED = (pa.int64(), pa.float64())
"""Numbers of these types have no notation to check."""


class _DistinctCells(Mapping[str, Cells]):
    """A batch's columns without their missing codes, each made distinct only when it is asked for."""

    def __init__(
        self, table: BatchCells, missing: Mapping[str, tuple[str, ...]], only_text: bool = False
    ) -> None:
        self._table, self._batch, self._missing, self._only_text = table, table.batch, missing, only_text
        self._made: dict[str, Cells] = {}

    def __getitem__(self, name: str) -> Cells:
        if name not in self._made:
            array, missing = self._batch[name], self._missing[name]
            cells = self._table[name].without(missing)
            # Strings are made distinct as they are read.
            done = (array.type in _STRINGS and not missing) or (self._only_text and not cells.is_text)
            self._made[name] = cells if done else cells.distinct()
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        yield from self._batch.schema.names

    def __len__(self) -> int:
        return int(self._batch.num_columns)


def check_names(wanted: Collection[str], names: Collection[str], option: str) -> None:
    for name in wanted:
        if name not in names:
            raise OddrowError(
                f"{option} names the column {name!r}, which the table does not have. "
                f"{suggestion(name, names)}"
            )


def check_key_and_by(settings: Settings, names: Collection[str]) -> None:
    check_names(settings.key, names, "--key")
    check_names([] if settings.by is None else [settings.by], names, "--by")


def check_focus(settings: Settings, names: Collection[str], ignored: Collection[str]) -> None:
    for name in settings.focus:
        if name in ignored or name.startswith(OWN_PREFIX):
            raise OddrowError(
                f"--focus names the column {name!r}, which is ignored. Leave it out of one or the other."
            )
    check_names(settings.focus, names, "--focus")


def modelled(names: Collection[str], settings: Settings) -> list[str]:
    """The columns to learn from, once the settings are found to make sense."""
    check_names(settings.types, names, "--type")
    check_names(settings.ignore, names, "--ignore")
    check_names(settings.columns, names, "the setting columns")
    check_names(list(filter(None, [settings.time])), names, "--time")
    check_key_and_by(settings, names)
    check_focus(settings, names, settings.ignore)
    for name, kind in settings.kinds.items():
        if kind not in KINDS:
            key = "--type" if name in settings.types else f"columns.{name}.type"
            raise OddrowError(
                f"{key}: {kind!r}, given for {name!r}, is not a kind. Use {', '.join(sorted(KINDS))}."
            )
    return [name for name in names if name not in settings.ignore and not name.startswith(OWN_PREFIX)]


def infer(sample: BatchCells, table_rows: int, settings: Settings) -> Schema:
    """Decide each column's kind from a sample of a table's rows."""
    names = sample.batch.schema.names
    table = _DistinctCells(sample, {name: _missing_codes(name, settings) for name in names})
    declared, notation = settings.kinds, Notation(settings.decimal, settings.date_order)

    def inferred(name: str) -> Column:
        kinds: list[type[Column]] = [KINDS[declared[name]], Text] if name in declared else [*KINDS.values()]
        return _column(Sample(name, table, table_rows, notation, name in declared), kinds, settings)

    columns = for_each(inferred, table)
    return Schema(
        tuple(column for column in columns if column.name not in settings.ignore),
        tuple(column for column in columns if column.name in settings.ignore),
    )


def to_count(schema: Schema) -> list[str]:
    """The columns whose levels should be counted in the whole table, if it was only sampled."""
    return [column.name for column in schema if isinstance(column, Category)]


def counted(
    schema: Schema, sample: BatchCells, tallies: Mapping[str, Mapping[str, int]], settings: Settings
) -> Schema:
    """The schema with its levels taken from tallies of the whole table."""
    table = _DistinctCells(sample, {column.name: column.missing for column in schema})

    def recounted(column: Category) -> Column:
        rows = tallies[column.name]
        seen_once = sum(count == 1 for count in rows.values())
        filled = sum(rows.values()) - rows.get("", 0)
        if column.name not in settings.kinds and seen_once > SEEN_ONCE * filled:
            return _column(Sample(column.name, table, sum(rows.values()), Notation()), [Text], settings)
        # The sample's order breaks ties, since a tally has no order that every reader would share.
        return column.counted(
            {text: rows.get(text, 1) for text in [*tally(table[column.name]), *sorted(rows)]}
        )

    return Schema(tuple(recounted(c) if isinstance(c, Category) else c for c in schema), schema.unmodelled)


def for_new_rows(schema: Schema, head: pa.RecordBatch, settings: Settings) -> Schema:
    """The schema for a later table that starts with `head`. Kinds and levels stay as they are."""
    missing = {name: _missing_codes(name, settings) for name in schema.names}
    table = _DistinctCells(BatchCells(head), missing, only_text=True)
    types = dict(zip(head.schema.names, head.schema.types, strict=True))
    notation = Notation(settings.decimal, settings.date_order)

    def adapted(column: Column) -> Column:
        column = _with_settings(column, settings)
        if isinstance(column, Number) and not notation.decimal and types[column.name] in _TYPED:
            return column
        return column.for_new_rows(Sample(column.name, table, len(head), notation))

    columns, unmodelled = (tuple(map(adapted, each)) for each in (schema.columns, schema.unmodelled))
    # An unchanged schema keeps what it has worked out.
    same = all(map(operator.is_, (*columns, *unmodelled), (*schema.columns, *schema.unmodelled)))
    return schema if same else Schema(columns, unmodelled, schema.time, schema.moving)


def _missing_codes(name: str, settings: Settings) -> tuple[str, ...]:
    return tuple(str(code).strip() for code in (*settings.missing, *settings.column(name).missing))


def _with_settings(column: Column, settings: Settings) -> Column:
    missing = _missing_codes(column.name, settings)
    # Where the user says whether a cell is required, or how a blank is written, nothing is inferred.
    required = (
        column.required
        and settings.column(column.name).required is None
        and not settings.column(column.name).missing
    )
    return (
        column
        if (missing, required) == (column.missing, column.required)
        else replace(column, missing=missing, required=required)
    )


def _column(sample: Sample, kinds: list[type[Column]], settings: Settings) -> Column:
    column = next(offer for kind in kinds if (offer := kind.offer(sample)) is not None)
    blank, rows = column.read(sample.cells).blank, sample.cells.counts.sum()
    blanks = 0 if blank is None else sample.cells.counts[blank].sum()
    required = bool(rows >= _ROWS_TO_REQUIRE and blanks <= 1 + rows / _ROWS_FOR_A_BLANK)
    return _with_settings(
        replace(column, why="declared; " * sample.declared + column.why, required=required), settings
    )
