import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oddrow.errors import OddrowError
from oddrow.tables import open_table
from tests.tables.reading import cells


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def test_a_folder_as_spark_writes_it(tmp_path):
    put(tmp_path / "zip=007" / "part-0.parquet", a=pa.array([1], pa.int32()), b=[None])
    put(tmp_path / "zip=__HIVE_DEFAULT_PARTITION__" / "part-0.parquet", b=["x"], a=[2])
    put(tmp_path / "zip=a%2Fb" / "part-0", a=[3], b=["y"])
    put(tmp_path / "_temporary" / "part-0.parquet", a=[4], b=["z"])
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
