"""A Parquet file, or a folder of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from oddrow.errors import OddrowError
from oddrow.tables import arrays, limits
from oddrow.tables.base import Batch, Table
from oddrow.tables.files import File, reading


@dataclass(frozen=True)
class _Part:
    file: File
    schema: pa.Schema
    rows: int
    partition: dict[str, str | None]
    """The cells that folder names such as year=2024 give to every row."""


class ParquetTable(Table):
    def __init__(self, source: File | Path) -> None:
        self.notices = []
        if isinstance(source, File):
            self.name, self.origin = source.name, source.origin
            self._parts = [self._inspect(source, ())]
        else:
            self.name, self.origin = str(source), source.absolute()
            self._parts = [
                self._inspect(File(path, str(path)), path.relative_to(source).parts[:-1])
                for path in _data_files(source)
            ]
        self.schema = self._common_schema()

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        schema = arrays.select(self.schema, columns)
        total, done = sum(part.rows for part in self._parts), 0
        for part in self._parts:
            for cells in _read(part, schema, limits.batch_rows(len(self.schema))):
                done += cells.num_rows
                yield Batch(cells, np.arange(done - cells.num_rows, done) + 1, done / total)

    def _inspect(self, file: File, folders: Sequence[str]) -> _Part:
        with _opened(file) as parquet:
            stored, rows = parquet.schema_arrow, parquet.metadata.num_rows
        limits.check_names(stored.names, file.name)
        fields = [field for field in stored if not field.name.startswith("__index_level_")]
        if len(fields) < len(stored):
            self.note(f"{self.name}: skipped the unnamed index that pandas stored.")
        partition = {
            unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, value in (folder.split("=", 1) for folder in folders if "=" in folder)
            if unquote(key) not in stored.names
        }
        fields += [pa.field(key, pa.string()) for key in partition]
        return _Part(file, arrays.workable_schema(pa.schema(fields)), rows, partition)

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
                schema = pa.unify_schemas([schema, part.schema], promote_options="permissive")
            except pa.ArrowException as error:
                raise OddrowError(
                    f"{part.file.name} differs from the files before it ({error}). {remedy}"
                ) from error
        return schema


def _data_files(folder: Path) -> list[Path]:
    with reading(str(folder)):
        if (folder / "_delta_log").exists():
            raise OddrowError(
                f"{folder} is a Delta table, whose files include deleted rows. Export it to Parquet."
            )
        found = list(_walk(folder))
    if not found:
        raise OddrowError(f"{folder} is a folder without Parquet files. Name a file.")
    return found


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_dir() and ("=" in path.name or not path.name.startswith(("_", "."))):
            yield from _walk(path)
        elif path.is_file() and not path.name.startswith(("_", ".")):
            yield path


@contextmanager
def _opened(file: File) -> Iterator[pq.ParquetFile]:
    file.check_unchanged()
    try:
        # Without a buffer size, or with pre_buffer, whole row groups are held in memory.
        with pq.ParquetFile(file.path, pre_buffer=False, buffer_size=2**16) as parquet:
            yield parquet
    except (pa.ArrowException, OSError, UnicodeError) as error:
        file.check_unchanged()
        raise OddrowError(
            f"{file.name} cannot be read as Parquet ({str(error).strip().rstrip('.')}). Export it again, or "
            "move it away if it is not part of the table."
        ) from error
    file.check_unchanged()


def _read(part: _Part, schema: pa.Schema, size: int) -> Iterator[pa.RecordBatch]:
    stored = [name for name in schema.names if name not in part.partition]
    with _opened(part.file) as parquet:
        for batch in parquet.iter_batches(size, columns=stored):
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
