from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oddrow.core.errors import OddrowError
from oddrow.tables import limits, open_table
from tests.tables.reading import cells, lines


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def test_a_folder_as_spark_writes_it(tmp_path):
    put(tmp_path / "zip=007" / "part-0.parquet", a=pa.array([1], pa.int32()), b=[None])
    put(tmp_path / "zip=__HIVE_DEFAULT_PARTITION__" / "part-0.parquet", b=["x"], a=[2])
    put(tmp_path / "zip=a%2Fb" / "part-0", a=[3], b=["y"])
    put(tmp_path / "_temporary" / "part-0.parquet", a=[4], b=["z"])
    (tmp_path / "zip=007_$folder$").touch()
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part-0.crc").touch()
    table = open_table(tmp_path)
    assert cells(table) == {"a": [1, 2, 3], "b": [None, "x", "y"], "zip": ["007", None, "a/b"]}
    assert cells(table, ["zip"]) == {"zip": ["007", None, "a/b"]}


@pytest.mark.parametrize(
    ("other", "message"), [({"b": [1]}, "has the column 'a'"), ({"a": ["x"]}, "differs")]
)
def test_files_that_do_not_belong_together(tmp_path, other, message):
    put(tmp_path / "0.parquet", a=[1])
    put(tmp_path / "1.parquet", **other)
    with pytest.raises(OddrowError, match=message):
        open_table(tmp_path)


def test_folders_that_hold_no_table(tmp_path):
    with pytest.raises(OddrowError, match="without Parquet files"):
        open_table(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(OddrowError, match="Delta"):
        open_table(tmp_path)


@pytest.mark.parametrize(
    ("marker", "files", "kind"),
    [
        ("_delta_log/0.json", "year=2024/month=1", "Delta"),
        (".hoodie/hoodie.properties", "year=2024", "Hudi"),
        ("2024/.hoodie_partition_metadata", "2024", "Hudi"),
        ("metadata/v1.metadata.json", "data/year=2024", "Iceberg"),
    ],
)
def test_a_table_with_old_versions_is_refused_from_any_level(tmp_path, marker, files, kind):
    root = tmp_path / "orders"
    put(root / files / "0.parquet", a=[1])
    (root / marker).parent.mkdir(exist_ok=True)
    (root / marker).touch()
    for folder in (tmp_path, root, root / files, (root / files).parent):
        with pytest.raises(OddrowError, match=f"{kind} table.*old versions.*Export"):
            open_table(folder)
    put(tmp_path / "export" / "data" / "0.parquet", a=[2])
    assert cells(open_table(tmp_path / "export" / "data")) == {"a": [2]}


@pytest.mark.parametrize("coded", [0, 1])
def test_a_column_that_only_some_files_hold_as_a_dictionary(tmp_path, coded):
    for index, text in enumerate(map(pa.array, (["x"], ["y"], ["z"]))):
        put(tmp_path / f"{index}.parquet", a=text.dictionary_encode() if index % 2 == coded else text)
    assert cells(open_table(tmp_path)) == {"a": ["x", "y", "z"]}


def test_a_footer_that_says_no_rows(tmp_path):
    path = tmp_path / "t.parquet"
    put(path, a=list(range(50)))
    stored = path.read_bytes()
    footer = len(stored) - 8 - int.from_bytes(stored[-8:-4], "little")
    path.write_bytes(stored[:footer] + stored[footer:].replace(b"\x16\x64", b"\x16\x00", 1))
    assert pq.read_metadata(path).num_rows == 0
    assert lines(open_table(path)) == list(range(1, 51))


@pytest.mark.parametrize("store_schema", [False, True])
def test_far_dates_as_spark_stores_them(tmp_path, store_schema):
    far = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2024, 1, 2, 3, 4, 5, 678901)]
    table, path = pa.table({"a": far, "b": [[day] for day in far]}), tmp_path / "t.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=store_schema)
    assert cells(open_table(path)) == table.to_pydict()


@pytest.mark.parametrize(
    "numbers", [range(100), [7] * 100, [None] * 20 + list(range(80))], ids=["distinct", "repeated", "late"]
)
def test_batches_of_long_rows_are_bounded_in_bytes(tmp_path, monkeypatch, numbers):
    monkeypatch.setattr(limits, "BATCH_BYTES", 80_000)
    texts = [None if number is None else f"{number:10000}" for number in numbers]
    put(tmp_path / "t.parquet", a=texts)
    table = open_table(tmp_path / "t.parquet")
    assert max(batch.cells.nbytes for batch in table.batches()) < 110_000
    assert cells(table) == {"a": texts}


def test_a_stored_pandas_index_is_not_a_column(tmp_path):
    pd.DataFrame({"a": [1, 2, 3]}, index=[7, 3, 4]).to_parquet(tmp_path / "t.parquet")
    table = open_table(tmp_path / "t.parquet")
    assert cells(table) == {"a": [1, 2, 3]}
    assert "index" in table.notices[0]


def test_a_dotted_name_is_not_a_field_of_another_column(tmp_path):
    put(tmp_path / "t.parquet", **{"a": [{"b": 1}], "a.b": [2]})
    assert cells(open_table(tmp_path / "t.parquet"), ["a.b"]) == {"a.b": [2]}


def test_damage_inside_the_file(tmp_path):
    path = tmp_path / "t.parquet"
    put(path, a=list(range(1000)))
    path.write_bytes(b"PAR1" + b"\xff" * 100 + path.read_bytes()[104:])
    with pytest.raises(OddrowError, match="cannot be read as Parquet"):
        cells(open_table(path))
