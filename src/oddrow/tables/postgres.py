"""PostgreSQL databases, through ADBC."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from oddrow.errors import OddrowError
from oddrow.tables import arrays, limits
from oddrow.tables.base import ReadOptions, Table
from oddrow.tables.spool import SpooledTable
from oddrow.tables.sql import quoted, statement

_DATABASE = "The PostgreSQL database"
_MALFORMED = (
    "The PostgreSQL address is malformed. Write it as postgresql://user:password@host:port/database, "
    "with %40, %2F, %3F, %26 and %25 for any @, /, ?, & and % in the user or password."
)
_TABLES = """
    SELECT nspname::text, relname::text, pg_table_is_visible(pg_class.oid)
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'v', 'm', 'f', 'p') AND nspname !~ '^(pg_|information_schema$)'
"""
# The driver gives most other types as raw bytes, and money as a count of cents. They are fetched as text.
_NATIVE = re.compile(
    r"(boolean|smallint|integer|bigint|real|double precision|text|character varying|bytea|date|"
    r"time without time zone|timestamp with(out)? time zone)(\[\])?"
)
_DECIMAL = ("numeric", "money")


def open_postgres(uri: str, options: ReadOptions) -> Table:
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise OddrowError(
            "Reading from PostgreSQL needs a driver: pip install adbc-driver-postgresql"
        ) from None

    address = uri.partition("://")[2]
    # libpq would take the rest of such a password for a host or a database, and quote it.
    if re.search(r"[@/?].*@", address):
        raise OddrowError(_MALFORMED)
    table = SpooledTable(f"{options.get('table_name') or 'the query'} in PostgreSQL")
    connected = False
    try:
        with (
            dbapi.connect(f"postgresql://{address}", autocommit=True) as connection,
            connection.cursor() as cursor,
        ):
            connected = True
            cursor.execute("SET default_transaction_read_only = on")
            cursor.execute("BEGIN READ ONLY")
            _fetch(cursor, statement(options, _tables(cursor), _DATABASE), table)
        return table
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        cause = _cause(error, address)
    # Raised out here, so that the driver's own message is not chained to it.
    if connected:
        raise OddrowError(
            f"Cannot read {table.name}: {cause}. The connection is read-only, and --query must be one SELECT."
        )
    if re.search("URI|percent-encoded|connection option|invalid .*value|unexpected spaces", cause):
        raise OddrowError(_MALFORMED)
    raise OddrowError(f"Cannot connect to PostgreSQL: {cause}. Check the address, the user and the password.")


def _cause(error: Exception, address: str) -> str:
    passwords = re.findall(r"^[^:@]*:([^@]+)@", address) + re.findall(
        r"[?&]\w*password=([^&]+)", address, re.I
    )
    message = str(error)
    for password in sorted({*passwords, *map(unquote, passwords)}, key=len, reverse=True):
        message = message.replace(password, "***")
    first = message.strip().partition("\n")[0]
    return re.sub(r"^.*?(ERROR:|Failed to connect:)\s*", "", first).rstrip(".")


def _tables(cursor: Any) -> dict[str, str]:
    cursor.execute(_TABLES)
    found = [
        (schema, name, visible, f"{quoted(schema)}.{quoted(name)}")
        for schema, name, visible in cursor.fetchall()
    ]
    qualified = {f"{schema}.{name}": form for schema, name, _, form in found}
    return qualified | {name: form for _, name, visible, form in found if visible}


def _fetch(cursor: Any, query: str, table: SpooledTable) -> None:
    result = f"(\n{query}\n) AS result"
    names = cursor.adbc_execute_schema(f"SELECT * FROM {result}").names
    limits.check_names(names, table.name, "Rename one with AS.")
    types = ", ".join(f"pg_typeof({quoted(name)})::text" for name in names)
    cursor.execute(
        f"SELECT {types} FROM (SELECT) AS one LEFT JOIN (SELECT * FROM {result} LIMIT 0) AS none ON true"
    )
    kinds = dict(zip(names, cursor.fetchone(), strict=True))

    cursor.execute(f"SELECT {', '.join(_fetched(name, kind) for name, kind in kinds.items())} FROM {result}")
    reader = cursor.fetch_record_batch()
    decimals = {name: _Digits() for name, kind in kinds.items() if kind in _DECIMAL}

    def measured() -> Iterator[pa.RecordBatch]:
        for batch in reader:
            for name, digits in decimals.items():
                digits.measure(batch[name])
            yield batch

    table.schema = arrays.workable_schema(reader.schema)
    table.extend(measured())
    for name, digits in decimals.items():
        table.schema = table.schema.set(names.index(name), pa.field(name, digits.type))
        if digits.type == pa.float64():
            table.note(
                f"{table.name}: {name} holds NaN, infinity or over 38 digits, "
                "so it was read as floating point."
            )


def _fetched(name: str, kind: str) -> str:
    cast = "" if _NATIVE.fullmatch(kind) else "::numeric::text" if kind in _DECIMAL else "::text"
    return f"{quoted(name)}{cast} AS {quoted(name)}"


class _Digits:
    """What a NUMERIC column needs to be held exactly, since it need not declare a scale."""

    def __init__(self) -> None:
        self._whole, self._scale, self._finite = 1, 0, True

    def measure(self, column: pa.Array) -> None:
        parts = pc.extract_regex(column, r"^-?(?P<whole>\d+)\.?(?P<fraction>\d*)$")
        whole, scale = (pc.max(pc.binary_length(part)).as_py() or 0 for part in parts.flatten())
        self._whole, self._scale = max(self._whole, whole), max(self._scale, scale)
        self._finite &= parts.null_count == column.null_count

    @property
    def type(self) -> pa.DataType:
        exact = self._finite and self._whole + self._scale <= 38
        return pa.decimal128(38, self._scale) if exact else pa.float64()
