"""SQLite databases.

The standard library reads them rather than ADBC, whose driver fixes a column's type on the first
rows and fails at a later "twelve".
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import unquote

from oddrow.core.batch_size import batch_rows
from oddrow.core.errors import OddrowError
from oddrow.tables import limits
from oddrow.tables.base import ReadOptions, Table
from oddrow.tables.files import File
from oddrow.tables.loose import LooseTable
from oddrow.tables.sql import quoted, statement

_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
_FETCH_CELLS = 500_000
"""Fewer than a batch holds, because each is a Python object."""


def sqlite_path(uri: str) -> Path:
    address = uri.partition("://")[2]
    if not address.startswith("/") or "?" in address or address == "/":
        raise OddrowError("Name a SQLite database as sqlite:///relative/path or sqlite:////absolute/path.")
    return Path(unquote(address[1:]))


@contextmanager
def _connect(file: File) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{file.path.as_uri()}?mode=ro", uri=True)) as connection:
        try:
            connection.execute(_TABLES).close()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname not in ("SQLITE_READONLY_DIRECTORY", "SQLITE_CANTOPEN"):
                raise
        else:
            yield connection
            return
    # In WAL mode even a reader creates files beside the database, unless it is opened as immutable.
    log = Path(f"{file.path.resolve()}-wal")
    if log.exists() and log.stat().st_size:
        raise OddrowError(
            f"{file.name} has recent changes in {log.name}, which SQLite cannot read in a read-only folder. "
            "Copy both files to a folder that you can write to."
        )
    with closing(sqlite3.connect(f"{file.path.as_uri()}?immutable=1", uri=True)) as connection:
        yield connection
    file.check_unchanged()


def open_sqlite(file: File, options: ReadOptions) -> Table:
    table = LooseTable(f"{options.get('table_name') or 'the query'} in {file.name}")
    table.origin = file.origin
    try:
        with _connect(file) as connection:
            connection.execute("PRAGMA query_only = ON")
            # ATTACH and VACUUM INTO create files even on a read-only connection.
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            tables = {
                prefix + name: quoted(name)
                for (name,) in connection.execute(_TABLES)
                for prefix in ("main.", "")
            }
            _fetch(connection.execute(statement(options, tables, file.name)), table)
    except sqlite3.Error as error:
        remedy = (
            "--query must be one SELECT" if options.get("query") else "Check that it is a SQLite database"
        )
        raise OddrowError(f"Cannot read {table.name}: {str(error).rstrip('.')}. {remedy}.") from error
    return table


def _fetch(cursor: sqlite3.Cursor, table: LooseTable) -> None:
    if cursor.description is None:
        raise sqlite3.ProgrammingError("it gives no columns")
    names = [column[0] for column in cursor.description]
    limits.check_names(names, table.name, "Rename one with AS.")
    table.add(dict.fromkeys(names, ()))
    while rows := cursor.fetchmany(min(batch_rows(len(names)), _FETCH_CELLS // len(names))):
        table.add(dict(zip(names, zip(*rows, strict=True), strict=True)))
