"""Several files as one table, matched by column name."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

import pyarrow as pa

from oddrow.core.errors import OddrowError
from oddrow.tables import arrays
from oddrow.tables.base import Batch, Table
from oddrow.tables.writers.spelling import as_text


class SeveralTable(Table):
    """The columns are in the order of the first file, each with a type that holds the cells of all."""

    def __init__(
        self, name: str, parts: Sequence[Table], folders: Sequence[Path], notices: list[str]
    ) -> None:
        self.name, self.notices = name, notices
        self._parts, self._folders = parts, folders
        for part in parts:
            _check_columns(part, parts[0])
            self._take_notices(part)
        self.schema = pa.schema([self._field(name) for name in parts[0].schema.names])

    @property
    def origins(self) -> list[Path]:
        return [*(origin for part in self._parts for origin in part.origins), *self._folders]

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        schema = arrays.select(self.schema, columns)
        for index, part in enumerate(self._parts):
            differs = arrays.select(part.schema, schema.names) != schema
            for given in part.batches(schema.names):
                batch = _converted(given, schema) if differs else given
                for piece in _pieces(batch):
                    piece.file = part.name if len(self._parts) > 1 else None
                    piece.progress = (index + piece.progress) / len(self._parts)
                yield batch
            self._take_notices(part)

    def _take_notices(self, part: Table) -> None:
        for notice in part.notices:
            self.note(notice)

    def _field(self, name: str) -> pa.Field:
        fields = [part.schema.field(name) for part in self._parts]
        if all(field.equals(fields[0], check_metadata=True) for field in fields):
            return fields[0]
        # A column that is empty throughout a file has no say in the type.
        filled = [field for part, field in zip(self._parts, fields, strict=True) if any(_filled(part, name))]
        if all(field.equals(filled[0], check_metadata=True) for field in filled):
            return (filled or fields)[0]
        kinds = {field.type for field in filled}
        if (kind := _widest(kinds)) is not None:
            try:
                for part in self._parts:
                    for column in _filled(part, name):
                        column.cast(kind)
                return pa.field(name, kind)
            except pa.ArrowException:  # Such as an integer that no float holds exactly.
                pass
        # The type of CSV files spares them a conversion.
        coded = arrays.CODED_TEXT in kinds
        return pa.field(name, arrays.CODED_TEXT if coded else pa.string(), metadata=arrays.PLAIN_TEXT)


def _check_columns(part: Table, first: Table) -> None:
    for one, other in ((part, first), (first, part)):
        present = set(other.schema.names)
        for name in (name for name in one.schema.names if name not in present):
            spare = {label.lower(): label for label in sorted(present - set(one.schema.names))}
            near = get_close_matches(name.lower(), spare, n=1)
            hint = f" Is it {spare[near[0]]!r} there?" if near else ""
            raise OddrowError(
                f"{one.name} has the column {name!r}, and {other.name} does not.{hint} "
                "Give the files the same columns, or check them one by one."
            )


def _widest(kinds: set[pa.DataType]) -> pa.DataType | None:
    if all(pa.types.is_temporal(kind) for kind in kinds) and any(map(pa.types.is_timestamp, kinds)):
        kinds = {kind for kind in kinds if not pa.types.is_date(kind)}
    try:
        schemas = [pa.schema([("column", kind)]) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _pieces(batch: Batch) -> list[Batch]:
    return [piece for piece in (batch.above, batch, batch.below) if piece is not None]


def _filled(part: Table, name: str) -> Iterator[pa.Array]:
    columns = (piece.cells.column(0) for batch in part.batches([name]) for piece in _pieces(batch))
    return (column for column in columns if column.null_count < len(column))


def _converted(batch: Batch, schema: pa.Schema) -> Batch:
    columns = [_as_type(column, kind) for column, kind in zip(batch.cells.columns, schema.types, strict=True)]
    converted = Batch(arrays.assemble(columns, schema, len(batch)), batch.lines, batch.progress, batch.nbytes)
    converted.above = batch.above and _converted(batch.above, schema)
    converted.below = batch.below and _converted(batch.below, schema)
    return converted


def _as_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.type == kind:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    if arrays.is_text(arrays.value_type(kind)):
        column = as_text(column)
    return column.cast(kind)
