import os
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pytest

from oddrow.core.errors import OddrowError
from oddrow.tables import check_output, open_table
from tests.tables.reading import cells, copy, lines


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("given", [list, tuple, lambda paths: paths[0].parent])
def test_files_are_matched_by_column_name(saved, given):
    paths = [saved("a,b\n1,x\n2,y\n", "1.csv"), saved("a,b\n", "2.csv"), saved("Title\nb;a\nz;3\n", "3.csv")]
    table = open_table(given(paths))
    assert cells(table) == {"a": ["1", "2", "3"], "b": ["x", "y", "z"]}
    assert lines(table, []) == [2, 3, 3]
    assert [batch.file for batch in table.batches()] == [str(paths[0]), str(paths[2])]
    assert list(table.batches())[-1].progress == 1
    assert len(table.notices) == 1
    assert "3.csv, line 2" in table.notices[0]


def test_one_file_is_not_named(saved, tmp_path):
    path = saved("a\n1\n")
    assert [batch.file for source in (path, [path], tmp_path) for batch in open_table(source).batches()] == [
        None
    ] * 3


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (1, 2.5, [1.0, 2.5]),
        (1, "twelve", ["1", "twelve"]),
        (1, True, ["1", "true"]),
        (None, 2, [None, 2]),
        (date(2024, 1, 2), datetime(2024, 1, 3, 4), [datetime(2024, 1, 2), datetime(2024, 1, 3, 4)]),
        (date(2024, 1, 2), "open", ["2024-01-02", "open"]),
    ],
)
def test_types_that_differ_between_workbooks(tmp_path, first, second, expected):
    workbook(tmp_path / "1.xlsx", ["id", "value"], ["a", first])
    workbook(tmp_path / "2.xlsx", ["value", "id"], [second, "b"])
    assert cells(open_table(tmp_path)) == {"id": ["a", "b"], "value": expected}


def test_an_integer_that_no_float_holds(saved):
    paths = [saved('{"a": 9007199254740993}', "1.jsonl"), saved('{"a": 0.5}', "2.jsonl")]
    assert cells(open_table(paths)) == {"a": ["9007199254740993", "0.5"]}


def test_formats_mix_and_each_file_has_its_totals(saved, tmp_path):
    text = saved("item;cost\nnut;007\nbolt;2\nTotal;9\n")
    book = workbook(tmp_path / "t.xlsx", ["cost", "item"], [1.5, "pin"], [3, "cog"], [4.5, "Total"])
    table = open_table([text, book], sep=";")
    assert cells(table) == {"item": ["nut", "bolt", "pin", "cog"], "cost": ["007", "2", "1.5", "3"]}
    totals = [batch.below for batch in table.batches()]
    assert [(total.file, total.cells["cost"].to_pylist()) for total in totals] == [
        (str(text), ["9"]),
        (str(book), ["4.5"]),
    ]
    assert all(total.cells.schema == table.schema for total in totals)
    assert len(table.notices) == 2


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("id,Amounts", r"2.csv has the column 'Amounts', and .*1.csv does not. Is it 'amount' there\?"),
        ("id", "1.csv has the column 'amount', and .*2.csv does not. Give"),
    ],
)
def test_files_with_different_columns(saved, header, message):
    with pytest.raises(OddrowError, match=message):
        open_table([saved("id,amount\n", "1.csv"), saved(header + "\n", "2.csv")])


def test_what_else_lies_in_the_folder(saved, tmp_path):
    path = workbook(tmp_path / "x.xlsx", ["a"], [1])
    (tmp_path / "old").mkdir()
    for name in ("~$x.xlsx", ".hidden.csv", "README.txt", "old/x.csv"):
        saved("other\n", name)
    table = open_table(tmp_path)
    assert cells(table) == cells(open_table([path, tmp_path / "~$x.xlsx"])) == {"a": [1]}
    assert table.notices == [f"{tmp_path}: read 1 file and skipped README.txt, old."]


def test_tables_only_in_subfolders(saved, tmp_path):
    (tmp_path / "2024").mkdir()
    saved("a\n1\n", "2024/x.csv")
    with pytest.raises(OddrowError, match="only in its subfolders"):
        open_table(tmp_path)


def test_the_same_file_twice(saved, tmp_path):
    path = saved("a\n1\n")
    (tmp_path / "link").symlink_to(path)
    for other in (path, tmp_path / "link", tmp_path):
        with pytest.raises(OddrowError, match="given twice"):
            open_table([path, other])


def test_no_output_replaces_an_input(saved, tmp_path):
    paths = [saved("a\n1\n", "1.csv"), saved("a\n2\n", "2.csv")]
    for path in paths:
        with pytest.raises(OddrowError, match="the input itself"):
            check_output(path, open_table(paths))
    with pytest.raises(OddrowError, match="input folder"):
        check_output(tmp_path / "out.csv", open_table(tmp_path))
    copy(paths, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "a\n1\n2\n"


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="counts open files")  # noqa: PTH112
@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_few_files_are_open_at_a_time(tmp_path, extension):
    for number in range(40):
        copy(pa.table({"a": [f"v{number}"]}), tmp_path / f"{number:02}.{extension}")
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    table = open_table(tmp_path)
    assert max(len(os.listdir("/dev/fd")) for _ in table.batches()) <= before + 2  # noqa: PTH208
    assert cells(table) == {"a": [f"v{number}" for number in range(40)]}
