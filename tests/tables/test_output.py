import csv
import errno
import json
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from oddrow.core.errors import OddrowError
from oddrow.tables import check_output, open_output, open_table
from oddrow.tables.writers import excel
from tests.tables.reading import cells, copy

FORMATS = ["csv", "tsv", "csv.gz", "parquet", "jsonl", "xlsx"]
TYPES = {
    "list": (pa.array([[1.5, None], None]), "[1.5,null]"),
    "struct": (pa.array([{"a": b"\xff", "b": date(2024, 1, 2)}, None]), '{"a":"ff","b":"2024-01-02"}'),
    "map": (pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())), '[["k",1]]'),
    "binary": (pa.array([b"\xff\0", None]), "ff00"),
    "duration": (pa.array([timedelta(seconds=90.5), None]), "PT90.5S"),
    "decimal": (pa.array([Decimal("-1.50"), None]), "-1.50"),
    "zoned": (
        pa.array([datetime(2024, 1, 2, tzinfo=UTC), None], pa.timestamp("ms", "Asia/Tokyo")),
        "2024-01-02 09:00:00+0900",
    ),
    "nanoseconds": (pa.array([1, None], pa.timestamp("ns")), "1970-01-01 00:00:00.000000001"),
    "time": (pa.array([time(5, 30), None]), "05:30:00"),
    "uuid": (pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()), str(uuid.UUID(int=1))),
    "period": (pa.array(pd.Series(pd.PeriodIndex(["2024-01", None], freq="M"))), "2024-01"),
    "float32": (pa.array([0.1, None], pa.float32()), "0.1"),
    "infinite": (pa.array([float("-inf"), None]), "-inf"),
    "category": (pa.array(["x", None]).dictionary_encode(), "x"),
    "null": (pa.nulls(2), ""),
}
TYPED = pa.table({name: column for name, (column, _) in TYPES.items()})


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


@pytest.mark.parametrize("extension", FORMATS)
@settings(max_examples=40)
@given(values=st.lists(st.text(max_size=6) | st.text(',;\t"\r\n =<>_0.', max_size=6), min_size=1, max_size=8))
def test_text_reads_back_as_written(tmp_path_factory, extension, values):
    # In TSV, such a cell can look just like two rows with stray quotes, which the reader refuses.
    assume(extension != "tsv" or not any("\t" in text and {"\r", "\n"} & {*text} for text in values))
    path = tmp_path_factory.getbasetemp() / f"written.{extension}"
    copy(pa.table({"key": ["k"] * len(values), "text": values}), path, raw=True)
    assert ["" if cell is None else str(cell) for cell in cells(open_table(path))["text"]] == values


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl"])
@settings(max_examples=30)
@given(rows=st.lists(st.tuples(st.integers(-(2**63) + 1, 2**63 - 1), st.floats(allow_nan=False)), min_size=1))
def test_numbers_read_back_exactly(tmp_path_factory, extension, rows):
    path = tmp_path_factory.getbasetemp() / f"numbers.{extension}"
    copy(pa.table(list(map(list, zip(*rows, strict=True))), names=["i", "x"]), path)
    read = cells(open_table(path))
    assert list(zip(map(int, read["i"]), map(float, read["x"]), strict=True)) == rows


def test_every_type_in_every_format(tmp_path):
    for extension in FORMATS:
        copy(TYPED, tmp_path / f"t.{extension}")
    spelled = {name: text for name, (_, text) in TYPES.items()}
    assert csv_rows(tmp_path / "t.csv") == [list(spelled), list(spelled.values()), [""] * len(spelled)]
    assert pq.read_table(tmp_path / "t.parquet").equals(TYPED)
    first, second = map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines())
    nested = {name: json.loads(spelled[name]) for name in ("list", "struct", "map")}
    assert first == spelled | nested | {"decimal": -1.5, "float32": 0.1, "null": None}
    assert second == dict.fromkeys(spelled)
    header, row, *_ = openpyxl.load_workbook(tmp_path / "t.xlsx").active.values
    native = {"decimal": -1.5, "float32": 0.1, "null": None, "time": time(5, 30)}
    assert dict(zip(header, row, strict=True)) == spelled | native


@pytest.mark.parametrize("extension", [name for name in FORMATS if name != "jsonl"])
def test_no_rows_still_give_a_header(tmp_path, extension):
    copy(TYPED.slice(0, 0), tmp_path / f"t.{extension}")
    assert cells(open_table(tmp_path / f"t.{extension}")) == {name: [] for name in TYPES}


def test_csv_columns_are_plain_text_in_parquet(saved, tmp_path, small_batches):
    values = [f"{i:03}" for i in range(100)]
    copy(saved("code\n" + "\n".join(values)), tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet").equals(pa.table({"code": values}))


@pytest.mark.parametrize("coded", [False, True])
def test_only_formulas_get_an_apostrophe(tmp_path, small_batches, coded):
    run = ["=1+1", "+SUM(A1)", "-A1", "@cmd", " =1", "\t=1", "\r=1", "-2+3+cmd|' /C x'!A0", "-1\n+A1", "=1"]
    stay = [
        "-1",
        "-1.234,50",
        "-5%",
        "-$3",
        "-3 €",
        "-3 EUR",
        "-1e-5",
        "+",
        "-",
        "--",
        "+1 (555) 010-9999",
        "a=b",
    ]
    column = pa.array((run + stay) * 3)
    table = pa.table({"=name": column.dictionary_encode() if coded else column})
    assert len(copy(table, tmp_path / "t.csv")) == 1
    assert [row[0] for row in csv_rows(tmp_path / "t.csv")] == [
        "'=name",
        *(["'" + cell for cell in run] + stay) * 3,
    ]
    assert not copy(table, tmp_path / "t.csv", raw=True)
    assert [row[0] for row in csv_rows(tmp_path / "t.csv")] == ["=name", *column.to_pylist()]


def test_no_notice_for_a_formula_that_is_not_written(tmp_path):
    assert not copy(pa.table({"a": pa.DictionaryArray.from_arrays([0, 0], ["x", "=1"])}), tmp_path / "t.csv")


def test_standard_output(capsys):
    copy(pa.table({"a": [1], "b": ["x,y"]}), "-")
    assert capsys.readouterr().out == 'a,b\n1,"x,y"\n'


def test_workbook_highlights_the_blamed_cells(tmp_path):
    table = pa.table({"a": [1, 2, None], "b": ["x", "y", "z"], "c": [1, 1, 1]})
    with open_output(tmp_path / "t.xlsx", table.schema, source=open_table(table), notify=print) as output:
        output.write(table.to_batches()[0], pa.array([["b", "c"], [], ["a"]]))
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [cell.coordinate for row in sheet for cell in row if cell.fill.fill_type] == ["B2", "C2", "A4"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:C4")


def test_workbook_text_stays_text(tmp_path):
    texts = [
        "=1+1",
        "{=A1}",
        "http://example.com",
        "007",
        "1.50",
        "1234567890123456",
        "-0",
        "<r><t>x</t></r>",
    ]
    copy(pa.table({"=a": [*texts, "12", "-2.5"], "id": [2**60 + 1] * 10}), tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["=a", *texts, 12, -2.5]
    assert all(cell.data_type != "f" and cell.hyperlink is None for cell in sheet["A"])
    assert sheet["B2"].value == str(2**60 + 1)


def test_workbook_columns_are_wide_enough_for_their_numbers(tmp_path):
    copy(pa.table({"a": ["5725000466504"]}), tmp_path / "t.xlsx")
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active.column_dimensions["A"].width >= 15


def test_workbook_dates(tmp_path):
    copy(pa.table({"a": [date(2024, 1, 2), date(1850, 1, 2)]}), tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["a", datetime(2024, 1, 2), "1850-01-02"]


def test_workbook_limits(tmp_path, monkeypatch):
    with pytest.raises(OddrowError, match=r"row 2: .*32,767 characters"):
        copy(pa.table({"a": ["x" * 32_768]}), tmp_path / "t.xlsx")
    monkeypatch.setattr(excel, "MAX_ROWS", 2)
    with pytest.raises(OddrowError, match="flagged_only=True"):
        copy(pa.table({"a": [1, 2, 3]}), tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, ""), OddrowError)],
)
def test_a_failure_leaves_the_earlier_output(saved, tmp_path, extension, failure, raised):
    path, table = saved("earlier", f"t.{extension}"), open_table(TYPED)
    with pytest.raises(raised), open_output(path, table.schema, source=table, notify=print) as output:
        output.write(next(table.batches()).cells)
        raise failure
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier"


def test_outputs_that_are_refused_at_once(saved, tmp_path):
    path = saved("a,b\n1,2\n")
    (tmp_path / "soft.csv").symlink_to(path)
    (tmp_path / "hard.csv").hardlink_to(path)
    (tmp_path / "folder.csv").mkdir()
    refusals = dict.fromkeys(["table.csv", "folder.csv/../table.csv", "soft.csv", "hard.csv"], "input itself")
    refusals |= {"out.txt": "which format", "absent/out.csv": "no folder", "folder.csv": "not a regular file"}
    for name, message in refusals.items():
        with pytest.raises(OddrowError, match=message):
            check_output(tmp_path / name, open_table(path))


def test_no_output_inside_an_input_folder(tmp_path):
    folder = tmp_path / "parts"
    folder.mkdir()
    copy(pa.table({"a": [1]}), folder / "0.parquet")
    (tmp_path / "link").symlink_to(folder)
    (tmp_path / "hard.parquet").hardlink_to(folder / "0.parquet")
    for name in ("parts/out.csv", "link/out.csv", "hard.parquet"):
        with pytest.raises(OddrowError, match="input folder"):
            check_output(tmp_path / name, open_table(folder))
    check_output(tmp_path / "parts.parquet", open_table(folder))


@pytest.mark.parametrize("name", ["x" * 300 + ".csv", "x" * 300 + "/out.csv", "loop.csv", "loop.csv/out.csv"])
def test_a_name_that_the_system_refuses(tmp_path, name):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    with pytest.raises(OddrowError, match=r"Cannot write .* Give another name"):
        copy(pa.table({"a": [1]}), tmp_path / name)
