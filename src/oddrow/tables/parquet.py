"""A Parquet file, or a folder of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from oddrow.core.batch_size import batch_rows
from oddrow.core.errors import OddrowError
from oddrow.tables import arrays, limits
from oddrow.tables.base import Batch, Table
from oddrow.tables.files import File
from oddrow.tables.parquet_folder import data_files, partition

_PROBE_ROWS = 16
"""Rows that are read to estimate their size. Few, because each may be huge."""


@dataclass(frozen=True)
class _Part:
    file: File
    schema: pa.Schema
    rows: int
    partition: dict[str, str | None]
    batch_rows: int
    row_bytes: int


class ParquetTable(Table):
    def __init__(self, source: File | Path) -> None:
        self.notices = []
        if isinstance(source, File):
            self.name, self.origin = source.name, source.origin
            self._parts = [self._inspect(source, {})]
        else:
            self.name, self.origin = str(source), source.absolute()
            self._parts = [
                self._inspect(File(path, str(path)), partition(path.relative_to(source)))
                for path in data_files(source)
            ]
        self.schema = self._common_schema()

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        schema = arrays.select(self.schema, columns)
        total, done = sum(part.rows for part in self._parts), 0
        for part in self._parts:
            for cells in _read(part, schema):
                done += len(cells)
                lines = np.arange(done - len(cells), done) + 1
                yield Batch(cells, lines, done / total, len(cells) * part.row_bytes)

    def _inspect(self, file: File, folders: dict[str, str | None]) -> _Part:
        with _opened(file) as parquet:
            # Some writers leave the footer's own count of rows at 0.
            groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
            stored, rows = parquet.schema_arrow, sum(group.num_rows for group in groups)
            limits.check_names(stored.names, file.name)
            row_bytes = _row_bytes(parquet, groups)
        fields = [field for field in stored if not field.name.startswith("__index_level_")]
        if len(fields) < len(stored):
            self.note(f"{self.name}: skipped the unnamed index that pandas stored.")
        added = {key: value for key, value in folders.items() if key not in stored.names}
        fields += [pa.field(key, pa.string()) for key in added]
        most = min(batch_rows(len(fields)), limits.BATCH_BYTES // row_bytes or 1)
        return _Part(file, arrays.workable_schema(pa.schema(fields)), rows, added, most, row_bytes)

    def _common_schema(self) -> pa.Schema:
        first = self._parts[0]
        schema = first.schema
        remedy = "The files of a folder must hold one table; check them one by one."
        for part in self._parts[1:]:
            if odd := set(part.schema.names) ^ set(schema.names):
                raise OddrowError(
                    f"Only one of {first.file.name} and {part.file.name} has the column {min(odd)!r}. "
                    f"{remedy}"
                )
            try:
                pair = [_decoded(schema, part.schema), _decoded(part.schema, schema)]
                schema = pa.unify_schemas(pair, promote_options="permissive")
            except pa.ArrowException as error:
                raise OddrowError(
                    f"{part.file.name} differs from the files before it ({error}). {remedy}"
                ) from error
        return schema


def _decoded(schema: pa.Schema, other: pa.Schema) -> pa.Schema:
    """A column is a dictionary only if both schemas have the same one."""
    return pa.schema(
        field
        if field.type == other.field(field.name).type
        else field.with_type(arrays.value_type(field.type))
        for field in schema
    )


def _row_bytes(parquet: pq.ParquetFile, groups: Sequence[pq.RowGroupMetaData]) -> int:
    """Roughly a row's size in memory. The stored size counts a repeated value once, so some rows are read."""
    sizes = [group.total_byte_size // group.num_rows for group in groups if group.num_rows]
    for head in islice(parquet.iter_batches(_PROBE_ROWS), 1):
        plain = (column for column in head.columns if not pa.types.is_dictionary(column.type))
        sizes.append(sum(column.nbytes for column in plain) // _PROBE_ROWS)
    return int(max([1, *sizes]))


@contextmanager
def _opened(file: File) -> Iterator[pq.ParquetFile]:
    file.check_unchanged()
    try:
        # Without a buffer size, or with pre_buffer, whole row groups are held in memory.
        # In nanoseconds, Spark's INT96 instants would wrap around outside the years 1677 to 2262.
        with pq.ParquetFile(
            file.path, pre_buffer=False, buffer_size=2**16, coerce_int96_timestamp_unit="us"
        ) as parquet:
            yield parquet
    except (pa.ArrowException, OSError, UnicodeError) as error:
        file.check_unchanged()
        raise OddrowError(
            f"{file.name} cannot be read as Parquet ({str(error).strip().rstrip('.')}). Export it again, or "
            "move it away if it is not part of the table."
        ) from error
    file.check_unchanged()


def _read(part: _Part, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    stored = [name for name in schema.names if name not in part.partition]
    with _opened(part.file) as parquet:
        for batch in parquet.iter_batches(part.batch_rows, columns=stored):
            batch.validate(full=True)  # The reader does not check that text is UTF-8.
            columns = [
                pa.repeat(arrays.texts([part.partition[field.name]])[0], batch.num_rows)
                if field.name in part.partition
                else batch[field.name]
                for field in schema
            ]
            conformed = [
                arrays.conform(column, kind) for column, kind in zip(columns, schema.types, strict=True)
            ]
            if batch.num_rows:
                yield arrays.assemble(conformed, schema, batch.num_rows)
