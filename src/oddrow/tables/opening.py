"""Choosing the reader for a source."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from oddrow.core.display import counted
from oddrow.core.errors import OddrowError
from oddrow.tables.base import ReadOptions, Table
from oddrow.tables.files import File, reading
from oddrow.tables.listing import named_format, refuse_repeats, tables_in
from oddrow.tables.spool import Spool

_URI = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_MAGIC = {
    b"PAR1": "Parquet",
    b"PK\x03\x04": "Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"SQLite format 3\0": "SQLite",
}
_OPTIONS = {
    "CSV": ("sep", "encoding", "header_row", "no_header"),
    "JSON Lines": ("encoding",),
    "Excel": ("sheet", "header_row", "no_header"),
    "SQLite": ("table_name", "query"),
    "PostgreSQL": ("table_name", "query"),
}


def open_table(source: object, **options: Unpack[ReadOptions]) -> Table:
    """Open a path or a list of them, "-" for standard input, a database URI, or a table in memory."""
    if isinstance(source, Table):
        _check_options(options, "a table that is already open")
        return source
    if isinstance(source, str) and (uri := _URI.match(source)):
        return _open_uri(source, uri[1].lower().partition("+")[0], options)
    if isinstance(source, str | os.PathLike):
        return _open_paths([os.fsdecode(source)], options)
    if isinstance(source, list | tuple) and source and all(isinstance(s, str | os.PathLike) for s in source):
        return _open_paths([os.fsdecode(path) for path in source], options)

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


def _open_paths(names: Sequence[str], options: ReadOptions) -> Table:
    # A pattern such as *.xlsx also matches the file that Excel keeps beside an open workbook.
    names = [name for name in names if not Path(name).name.startswith("~$")] or names
    named: list[tuple[str, Path]] = []
    folders: list[Path] = []
    notices: list[str] = []
    for name, path in zip(names, map(_path, names), strict=True):
        with reading(name):
            members = tables_in(path, notices) if name != "-" and path.is_dir() else []
        named += [(str(member), member) for member in members] or [(name, path)]
        folders += [path.absolute()] if members else []
    refuse_repeats(named)
    sources = [
        File(None, "standard input") if n == "-" else p if p.is_dir() else File(p, n) for n, p in named
    ]
    forms = [_format(source) if isinstance(source, File) else "Parquet" for source in sources]
    _check_options(options, *dict.fromkeys(forms))
    spool = Spool()
    parts = [_open_file(source, form, options, spool) for source, form in zip(sources, forms, strict=True)]
    if len(parts) == 1 and not folders:
        return parts[0]

    from oddrow.tables.several import SeveralTable

    more = f" and {counted(len(parts) - 1, 'more file')}"
    return SeveralTable(names[0] if len(names) == 1 else parts[0].name + more, parts, folders, notices)


def _path(name: str) -> Path:
    if not name or "\0" in name:
        raise OddrowError(f"{name!r} is not a file name. Name the table to read.")
    if re.search(r":.*@|password\s*=", name, re.IGNORECASE) and not os.path.lexists(name):
        raise OddrowError(
            "There is no such file, and its name is not shown since it may hold a password. "
            "Write a database as postgresql://user:password@host/database."
        )
    if _URI.match(name):
        raise OddrowError("An address cannot be one of several files. Give it alone.")
    return Path(os.path.expanduser(name))  # noqa: PTH111 (the method raises for an unknown user)


def _open_file(source: File | Path, form: str, options: ReadOptions, spool: Spool) -> Table:
    if form == "Parquet" or isinstance(source, Path):
        from oddrow.tables.parquet import ParquetTable

        return ParquetTable(source)
    if form == "SQLite":
        from oddrow.tables.sqlite import open_sqlite

        return open_sqlite(source, options)
    if form == "JSON Lines":
        from oddrow.tables.json_lines import open_json_lines

        return open_json_lines(source, options, spool)

    from oddrow.tables.trimmed import TrimmedTable

    if form == "Excel":
        from oddrow.tables.excel import ExcelTable

        return TrimmedTable(ExcelTable(source, options), not options.get("no_header"))

    from oddrow.tables.delimited import DelimitedTable

    return TrimmedTable(DelimitedTable(source, options), not options.get("no_header"))


def _format(file: File) -> str:
    """By the first bytes, since pipes have no extension, and then by the extension."""
    named = named_format(file.name)
    for magic, form in _MAGIC.items():
        # PAR1 can also be the name of a first column.
        if file.magic.startswith(magic) and not (form == "Parquet" and named == "CSV"):
            return form
    if named:
        return named
    with file.unpacked() as (stream, _):
        return "JSON Lines" if re.match(rb'(\xef\xbb\xbf)?[\s[]*\{\s*"', stream.read(256)) else "CSV"


def _check_options(options: ReadOptions, *forms: str) -> None:
    known = {option for form in forms for option in _OPTIONS.get(form, ())}
    for option, value in options.items():
        if option not in ReadOptions.__annotations__:
            raise OddrowError(
                f"There is no option {option!r}. Reading takes {', '.join(ReadOptions.__annotations__)}."
            )
        if value is not None and value is not False and option not in known:
            flag = "table" if option == "table_name" else option.replace("_", "-")
            raise OddrowError(f"--{flag} does not apply to {' or '.join(forms)}. Leave it out.")
    header_row = options.get("header_row")
    if header_row is not None and (not isinstance(header_row, int) or header_row < 1):
        raise OddrowError(f"--header-row {header_row}: give the number of a line, counted from 1.")
    if header_row and options.get("no_header"):
        raise OddrowError("--header-row and --no-header contradict each other. Give one of them.")
