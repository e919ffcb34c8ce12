"""Writing batches to a file in the format that its extension names."""

import errno
import gzip
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol, cast

import pyarrow as pa

from oddrow.core.atomic import replacing
from oddrow.core.errors import OddrowError
from oddrow.core.sheet import Layout
from oddrow.tables import arrays
from oddrow.tables.base import Table

StrPath = str | os.PathLike[str]

_EXTENSIONS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".jsonl", ".jsonl.gz", ".ndjson", ".xlsx")


class Output(Protocol):
    def write(self, cells: pa.RecordBatch, marked: pa.Array | None = None) -> None:
        """Add rows, which have the columns that the output was opened with.

        `marked` lists the columns to highlight in each row, where the format has colours.
        """


def _refuse_overwriting(path: StrPath, source: Table) -> None:
    target = Path(os.path.realpath(path))
    if any(_same(target, other) for other in source.other_inputs):
        raise OddrowError(f"{path} is read by this run, and would be lost. Write to another file.")
    for origin in source.origins:
        if _same(target, origin):
            raise OddrowError(f"{path} is the input itself. Write to another file.")
        if origin.is_dir() and (
            any(_same(folder, origin) for folder in (*target.parents, Path(path).parent))
            or any(_same(target, member) for member in origin.rglob("*"))
        ):
            raise OddrowError(f"{path} would be part of the input folder {origin}. Write to another folder.")


def check_output(path: StrPath, source: Table) -> None:
    """Raise now what would otherwise go wrong only when the rows are written."""
    if os.fspath(path) == "-":
        return
    _extension(path)
    check_destination(path, source)


def check_destination(path: StrPath, source: Table) -> None:
    """Raise if no file can be written at `path`, or if that would change the table that is being read."""
    if os.fspath(path) == "-":
        raise OddrowError("Only rows can be written to standard output. Name a file for a model or a report.")
    if "\0" in os.fspath(path):
        raise OddrowError(f"{os.fspath(path)!r} is not a file name. Name a file to write.")
    try:
        Path(path).stat()
    except OSError as error:
        if error.errno in (errno.ENAMETOOLONG, errno.ELOOP):
            raise OddrowError(f"Cannot write {path}: {error.strerror}. Give another name.") from error
    _refuse_overwriting(path, source)
    target = Path(os.path.realpath(path))
    if not os.path.isdir(target.parent):  # noqa: PTH112 (the method raises where access is denied)
        raise OddrowError(f"Cannot write {path}: there is no folder {target.parent}. Create it first.")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise OddrowError(f"Cannot write {path}: the folder is read-only. Write to another folder.")
    if os.access(target, os.F_OK) and not target.is_file():
        raise OddrowError(f"{path} is not a regular file. Name a file to write.")


@contextmanager
def open_output(
    path: StrPath,
    schema: pa.Schema,
    *,
    source: Table,
    raw: bool = False,
    notify: Callable[[str], None],
    layout: Layout | None = None,
) -> Iterator[Output]:
    """Write to `path`, which appears only if the block ends normally; "-" is CSV on standard output.

    `raw` leaves formulas in CSV and TSV as they are. `layout` is for xlsx.
    """
    check_output(path, source)
    schema = _as_in_source(schema, source)
    name = os.fspath(path)
    extension = ".csv" if name == "-" else _extension(path)
    with ExitStack() as stack:
        stream = stack.enter_context(_standard_output() if name == "-" else _file(path, extension))
        if extension == ".parquet":
            from oddrow.tables.writers.parquet import ParquetOutput

            yield stack.enter_context(closing(ParquetOutput(stream, schema)))
        elif extension == ".xlsx":
            from oddrow.tables.writers.excel import excel_output

            yield stack.enter_context(excel_output(stream, schema, name, layout or Layout()))
        elif "json" in extension:
            from oddrow.tables.writers.json_lines import JsonLinesOutput

            yield JsonLinesOutput(stream, schema)
        else:
            from oddrow.tables.writers.delimited import DelimitedOutput

            yield DelimitedOutput(stream, schema, "\t" if "tsv" in extension else ",", raw, notify)


def _same(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return False


def _extension(path: StrPath) -> str:
    for extension in _EXTENSIONS:
        if os.fspath(path).lower().endswith(extension):
            return extension
    raise OddrowError(
        f"Cannot tell which format to write from the name {path}. End it in {', '.join(_EXTENSIONS)}."
    )


def _as_in_source(schema: pa.Schema, source: Table) -> pa.Schema:
    """The schema with the readers' marks. A column that the source does not have is plain."""
    marks = {field.name: field.metadata for field in source.schema}
    return pa.schema(
        [
            pa.field(field.name, field.type, metadata=marks.get(field.name, arrays.PLAIN_TEXT))
            for field in schema
        ]
    )


@contextmanager
def _file(path: StrPath, extension: str) -> Iterator[BinaryIO]:
    with replacing(path) as scratch, scratch.open("wb") as stream:
        if extension.endswith(".gz"):
            # Without a name or a time in the header, the same rows give the same bytes.
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield stream


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    try:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # A reader such as `head` has seen enough, which is not bad input.
    except OSError as error:
        raise OddrowError(f"Cannot write to standard output: {error.strerror}.") from error
