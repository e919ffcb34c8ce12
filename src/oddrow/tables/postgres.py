"""PostgreSQL databases, through ADBC."""

import re
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from oddrow.core.errors import OddrowError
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
_DECIMAL_DIGITS = 38
"""What Arrow's decimal128 holds."""
# Values that the driver garbles, such as infinity, as the left side of a comparison that finds them.
_OUT_OF_RANGE = ("'0001-01-01 00:00+00' >", "'10000-01-01 00:00+00' <=")
_GARBLED = {"date": _OUT_OF_RANGE, "timestamp": _OUT_OF_RANGE, "time": ("'24:00' =",)}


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
            cursor.execute("SET client_encoding = 'UTF8'")
            cursor.execute("SET DateStyle = 'ISO'")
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

    forms = {name: _forms(quoted(name), kind) for name, kind in kinds.items()}
    selected = [
        f'{form} AS "{at} {i}"' for at, name in enumerate(names) for i, form in enumerate(forms[name])
    ]
    cursor.execute(f"SELECT {', '.join(selected)} FROM {result}")
    reader = cursor.fetch_record_batch()
    fetched = SpooledTable(table.name)
    fetched.schema = arrays.workable_schema(reader.schema)
    fetched.extend(reader)

    kept, fields = [], []
    for at, name in enumerate(names):
        first, last = f"{at} 0", f"{at} {len(forms[name]) - 1}"
        pairs = (batch.cells for batch in fetched.batches([first, last])) if first != last else ()
        kept.append(last if any(pair[first].null_count > pair[last].null_count for pair in pairs) else first)
        kind = fetched.schema.field(kept[-1]).type
        if kinds[name] in _DECIMAL and (kind := _decimal_type(fetched, first)) == pa.float64():
            table.note(
                f"{table.name}: {name} holds NaN, infinity or over {_DECIMAL_DIGITS} digits, "
                "so it was read as floating point."
            )
        fields.append(pa.field(name, kind))
    table.schema = pa.schema(fields)
    table.extend(batch.cells for batch in fetched.batches(kept))


def _forms(column: str, kind: str) -> list[str]:
    """What to fetch of a column. One that may be garbled comes twice: null where it would be, and as text."""
    if not _NATIVE.fullmatch(kind):
        return [f"{column}::numeric::text" if kind in _DECIMAL else f"{column}::text"]
    is_array = kind.endswith("[]")
    comparisons = _GARBLED.get(kind.removesuffix("[]").partition(" ")[0], ())
    tests = [f"{left} {'ANY' * is_array}({column})" for left in comparisons]
    if is_array:
        tests.append(f"array_ndims({column}) > 1")
    if not tests:
        return [column]
    return [f"CASE WHEN {' OR '.join(tests)} THEN NULL ELSE {column} END", f"{column}::text"]


def _decimal_type(table: Table, column: str) -> pa.DataType:
    """What holds a NUMERIC column exactly, since it need not declare a scale."""
    digits = [1, 0]
    for chunk in (batch.cells[column] for batch in table.batches([column])):
        parts = pc.extract_regex(chunk, r"^-?(?P<whole>\d+)\.?(?P<fraction>\d*)$")
        if parts.null_count > chunk.null_count:
            return pa.float64()
        longest = (pc.max(pc.binary_length(part)).as_py() or 0 for part in parts.flatten())
        digits = list(map(max, digits, longest))
    return pa.decimal128(_DECIMAL_DIGITS, digits[1]) if sum(digits) <= _DECIMAL_DIGITS else pa.float64()
