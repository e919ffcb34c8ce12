"""Choosing the reader for a source."""

import os
import re
from pathlib import Path
from typing import Unpack

from oddrow.errors import OddrowError
from oddrow.tables.base import ReadOptions, Table
from oddrow.tables.files import File, reading
from oddrow.tables.spool import Spool

_URI = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_MAGIC = {
    b"PAR1": "Parquet",
    b"PK\x03\x04": "Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"SQLite format 3\0": "SQLite",
}
_EXTENSIONS = {
    "Parquet": (".parquet", ".pq"),
    "Excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "SQLite": (".sqlite", ".sqlite3", ".db"),
    "JSON Lines": (".jsonl", ".ndjson", ".json"),
    "CSV": (".csv", ".tsv", ".tab"),
}
_OPTIONS = {
    "CSV": ("sep", "encoding", "header_row", "no_header"),
    "JSON Lines": ("encoding",),
    "Excel": ("sheet", "header_row", "no_header"),
    "SQLite": ("table_name", "query"),
    "PostgreSQL": ("table_name", "query"),
}


def open_table(source: object, **options: Unpack[ReadOptions]) -> Table:
    """Open a path, "-" for standard input, a database URI, or a pandas, polars or Arrow table."""
    if isinstance(source, Table):
        _check_options(options, "a table that is already open")
        return source
    if isinstance(source, str) and (uri := _URI.match(source)):
        return _open_uri(source, uri[1].lower().partition("+")[0], options)
    if isinstance(source, str | os.PathLike):
        return _open_path(os.fsdecode(source), options)

    from oddrow.tables.frames import open_frame

    _check_options(options, "a table in memory")
    return open_frame(source)


def _open_uri(uri: str, scheme: str, options: ReadOptions) -> Table:
    if scheme in ("postgresql", "postgres"):
        from oddrow.tables.postgres import open_postgres

        _check_options(options, "PostgreSQL")
        return open_postgres(uri, options)
    if scheme == "sqlite":
        from oddrow.tables.sqlite import open_sqlite, sqlite_path

        _check_options(options, "SQLite")
        path = sqlite_path(uri)
        return open_sqlite(File(path, str(path)), options)
    raise OddrowError(
        f"Cannot read from {scheme}:// addresses. Give a local file, sqlite:///FILE or postgresql://..."
    )


def _open_path(name: str, options: ReadOptions) -> Table:
    if not name or "\0" in name:
        raise OddrowError(f"{name!r} is not a file name. Name the table to read.")
    if re.search(r":.*@|password\s*=", name, re.IGNORECASE) and not os.path.lexists(name):
        raise OddrowError(
            "There is no such file, and its name is not shown since it may hold a password. "
            "Write a database as postgresql://user:password@host/database."
        )
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (the method raises for an unknown user)
    source: File | Path
    with reading(name):
        source = File(None, "standard input") if name == "-" else path if path.is_dir() else File(path, name)
    form = _format(source) if isinstance(source, File) else "Parquet"
    _check_options(options, form)

    if form == "Parquet" or isinstance(source, Path):
        from oddrow.tables.parquet import ParquetTable

        return ParquetTable(source)
    if form == "Excel":
        from oddrow.tables.excel import ExcelTable

        return ExcelTable(source, options)
    if form == "SQLite":
        from oddrow.tables.sqlite import open_sqlite

        return open_sqlite(source, options)
    if form == "JSON Lines":
        from oddrow.tables.json_lines import open_json_lines

        return open_json_lines(source, options, Spool())

    from oddrow.tables.delimited import DelimitedTable

    return DelimitedTable(source, options)


def _format(file: File) -> str:
    """By the first bytes, since pipes have no extension, and then by the extension."""
    name = file.name.lower().removesuffix(".gz")
    named = next((form for form, endings in _EXTENSIONS.items() if name.endswith(endings)), None)
    for magic, form in _MAGIC.items():
        # PAR1 can also be the name of a first column.
        if file.magic.startswith(magic) and not (form == "Parquet" and named == "CSV"):
            return form
    if named:
        return named
    with file.unpacked() as (stream, _):
        return "JSON Lines" if re.match(rb'(\xef\xbb\xbf)?[\s[]*\{\s*"', stream.read(256)) else "CSV"


def _check_options(options: ReadOptions, form: str) -> None:
    for option, value in options.items():
        if option not in ReadOptions.__annotations__:
            raise OddrowError(
                f"There is no option {option!r}. Reading takes {', '.join(ReadOptions.__annotations__)}."
            )
        if value is not None and value is not False and option not in _OPTIONS.get(form, ()):
            flag = "table" if option == "table_name" else option.replace("_", "-")
            raise OddrowError(f"--{flag} does not apply to {form}. Leave it out.")
    header_row = options.get("header_row")
    if header_row is not None and (not isinstance(header_row, int) or header_row < 1):
        raise OddrowError(f"--header-row {header_row}: give the number of a line, counted from 1.")
    if header_row and options.get("no_header"):
        raise OddrowError("--header-row and --no-header contradict each other. Give one of them.")
