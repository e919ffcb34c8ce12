import os
import shutil
import sqlite3
import tempfile
import traceback
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from oddrow.core.errors import OddrowError
from oddrow.tables import check_destination, open_table
from tests.tables.reading import cells

SETUP = [
    'CREATE TABLE "Odd ""name""; x" (n integer, t text)',
    """INSERT INTO "Odd ""name""; x" VALUES (1, 'a'), (2, NULL)""",
    "CREATE TABLE orders (n integer)",
    "INSERT INTO orders VALUES (7)",
]


@pytest.fixture
def sqlite(tmp_path):
    path = tmp_path / "shop 1.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for command in SETUP:
            connection.execute(command)
    return f"sqlite:///{path}"


@pytest.fixture(scope="module")
def postgresql(postgres):
    from adbc_driver_postgresql import dbapi

    more = ["CREATE SCHEMA other", "CREATE TABLE other.orders AS SELECT 8 AS n", "CREATE SEQUENCE counter"]
    with dbapi.connect(postgres, autocommit=True) as connection, connection.cursor() as cursor:
        for command in SETUP + more:
            cursor.execute(command)
    return postgres


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


def test_tables_and_queries(database):
    assert cells(open_table(database, table_name='Odd "name"; x')) == {"n": [1, 2], "t": ["a", None]}
    assert cells(open_table(database, table_name="ORDERS")) == {"n": [7]}
    assert cells(open_table(database, query="SELECT n + 1 AS m FROM orders;")) == {"m": [8]}
    assert cells(open_table(database, query="SELECT n FROM orders WHERE n < 0 -- none")) == {"n": []}


def test_every_reading_gives_the_same_rows(database, small_batches):
    series = "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 99)"
    table = open_table(database, query=f"{series} SELECT i, random() AS x FROM r")
    assert cells(table) == cells(table)
    assert cells(table, ["i"]) == {"i": list(range(1, 100))}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "`table_name` or `query`.*orders"),
        ({"table_name": "orders WHERE n = 7"}, "has no table"),
        ({"table_name": "orders", "query": "SELECT 1"}, "contradict"),
        ({"query": "SELECT absent FROM orders"}, "absent"),
        ({"query": "SELECT n, n FROM orders"}, "both named 'n'"),
        ({"query": "DELETE FROM orders RETURNING n"}, "one SELECT"),
        ({"query": "COMMIT; DELETE FROM orders"}, "one SELECT"),
    ],
)
def test_refusals_change_nothing(database, options, message):
    with pytest.raises(OddrowError, match=message):
        open_table(database, **options)
    assert cells(open_table(database, table_name="orders")) == {"n": [7]}


def test_sqlite_by_path_with_late_text(sqlite, small_batches):
    path = sqlite.removeprefix("sqlite:///")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executemany("INSERT INTO orders VALUES (?)", [(1,)] * 50 + [("twelve",)])
    table = open_table(path, table_name="main.orders")
    assert cells(table)["n"][-2:] == ["1", "twelve"]
    with pytest.raises(OddrowError, match="input itself"):
        check_destination(path, table)


def test_sqlite_creates_no_files(sqlite, tmp_path):
    with pytest.raises(OddrowError):
        open_table(sqlite, query=f"VACUUM INTO '{tmp_path / 'new.db'}'")
    with pytest.raises(OddrowError, match="no such file"):
        open_table(f"sqlite:///{tmp_path / 'new.db'}", table_name="t")
    assert not (tmp_path / "new.db").exists()


@contextmanager
def read_only_copy(*files):
    """The first of `files`, copied with the others to a folder that cannot be written to."""
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            Path(shutil.copy(file, folder)).chmod(0o444)
        Path(folder).chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # Permissions do not bind root.
        try:
            yield Path(folder, files[0].name)
        finally:
            os.seteuid(user)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_sqlite_in_wal_mode_in_a_read_only_folder(sqlite):
    path = Path(sqlite.removeprefix("sqlite:///"))
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("INSERT INTO orders VALUES (8)")
        assert cells(open_table(path, table_name="orders")) == {"n": [7, 8]}
        with read_only_copy(path, f"{path}-wal") as copy, pytest.raises(OddrowError, match="Copy both files"):
            open_table(copy, table_name="orders")
    with read_only_copy(path) as copy:
        assert cells(open_table(copy, table_name="orders")) == {"n": [7, 8]}


def test_postgres_in_latin1_with_german_dates(postgresql):
    from adbc_driver_postgresql import dbapi

    latin = postgresql.rpartition("/")[0] + "/latin"
    with dbapi.connect(postgresql, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
        cursor.execute("ALTER DATABASE latin SET DateStyle = 'German'")
    with dbapi.connect(latin, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("SET client_encoding = 'UTF8'")
        cursor.execute("CREATE TABLE städte (größe text, bis date)")
        cursor.execute("INSERT INTO städte VALUES ('Köln', '2024-01-02'), ('Fürth', 'infinity')")
    table = open_table(latin, table_name="städte")
    assert cells(table) == {"größe": ["Köln", "Fürth"], "bis": ["2024-01-02", "infinity"]}


def test_postgres_schemas(postgresql):
    assert cells(open_table(postgresql.replace("postgresql:", "postgres:"), table_name="other.orders")) == {
        "n": [8]
    }


def test_postgres_connection_is_read_only(postgresql):
    with pytest.raises(OddrowError, match="read-only transaction"):
        open_table(postgresql, query="SELECT nextval('counter')")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("unnest(ARRAY[1.234, -20, NULL])", [Decimal("1.234"), Decimal(-20), None]),
        ("unnest(ARRAY[1.5, 'Infinity'])", [1.5, float("inf")]),
        ("1.5::money", [Decimal("1.5")]),
        ("date '2024-01-02'", [date(2024, 1, 2)]),
        ("'10.0.0.0/8'::cidr", ["10.0.0.0/8"]),
        ("md5('')::uuid", ["d41d8cd9-8f00-b204-e980-0998ecf8427e"]),
        ("'{\"a\": 1}'::jsonb", ['{"a": 1}']),
        ("ARRAY['x', 'y']", [["x", "y"]]),
        ("NULL", [None]),
        ("unnest(ARRAY[time '05:30', NULL])", [time(5, 30), None]),
        ("timestamptz '2024-01-02 03:00+01'", [datetime(2024, 1, 2, 2, tzinfo=UTC)]),
        ("ARRAY[date '9999-12-31', NULL]", [[date(9999, 12, 31), None]]),
        ("'{}'::integer[]", [[]]),
        ("unnest(ARRAY[date '2024-01-02', 'infinity', NULL])", ["2024-01-02", "infinity", None]),
        ("unnest(ARRAY[timestamp '2024-01-02 03:04', '-infinity'])", ["2024-01-02 03:04:00", "-infinity"]),
        ("timestamptz 'infinity'", ["infinity"]),
        ("date '0044-03-15 BC'", ["0044-03-15 BC"]),
        ("unnest(ARRAY[time '05:30', '24:00'])", ["05:30:00", "24:00:00"]),
        ("ARRAY[[1, 2], [3, 4]]", ["{{1,2},{3,4}}"]),
        ("ARRAY[date 'infinity']", ["{infinity}"]),
    ],
)
def test_postgres_types(postgresql, expression, expected):
    assert cells(open_table(postgresql, query=f"SELECT {expression} AS a")) == {"a": expected}


def test_postgres_numeric_is_exact(postgresql):
    table = open_table(postgresql, query="SELECT 12345678901234567890.12 AS a")
    assert table.schema.types == [pa.decimal128(38, 2)]
    assert cells(table) == {"a": [Decimal("12345678901234567890.12")]}
    assert "s3cr" not in table.name


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://ann:hunter2@{server}",
        "postgresql://ann:hunter2%zz@{server}",
        "postgresql://ann:a@hunter2@{server}",
        "postgresql://ann:a/hunter2@{server}",
        "postgresql://{server}?user=ann&password=hunter2",
        "postgresql://{server}?user=ann&password=a&hunter2",
        "postgresql://{server}?user=ann&password=a&hunter2=b",
        "postgresql:/ann:hunter2@{server}",
        "mysql://ann:hunter2@{server}",
    ],
)
def test_a_password_is_in_no_error(postgresql, form):
    with pytest.raises(OddrowError) as caught:
        open_table(form.format(server=postgresql.partition("@")[2]), table_name="orders")
    assert caught.value.__context__ is None
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
