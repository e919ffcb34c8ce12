"""Instants that Arrow can hold and polars or Python cannot."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import oddrow
from oddrow.columns.cells import Cells
from tests.tables.reading import copy


@pytest.mark.parametrize(
    ("zone", "written"),
    [
        ("+05:30", "1970-01-02 05:30:00+0530"),
        ("-00:45", "1970-01-01 23:15:00-0045"),
        ("-13:00", "1970-01-01 11:00:00-1300"),
    ],
)
def test_any_offset_keeps_its_instant_and_is_written_unchanged(tmp_path, zone, written):
    hours = range(24, 324)
    table = pa.table({"at": pa.array([3_600_000 * hour for hour in hours], pa.timestamp("ms", zone))})
    assert Cells.of(table["at"].chunk(0)).values.dt.epoch("s").to_list() == [3600 * hour for hour in hours]
    assert len(oddrow.scan(table).rows) == 300
    copy(table, tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet").equals(table)
    copy(tmp_path / "t.parquet", tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == written


def test_a_nested_instant_past_the_year_9999(tmp_path):
    kind = pa.struct([("at", pa.list_(pa.timestamp("ms")))])
    column = pa.array([{"at": [0]}, {"at": [253_402_300_800_000]}, None], kind)
    assert Cells.of(column).row_text() == [
        '{"at": ["1970-01-01 00:00:00"]}',
        '{"at": ["10000-01-01 00:00:00.000"]}',
        "",
    ]
    copy(pa.table({"a": column}), tmp_path / "t.jsonl")
    assert (tmp_path / "t.jsonl").read_text().splitlines()[1] == '{"a":{"at":["10000-01-01 00:00:00.000"]}}'
