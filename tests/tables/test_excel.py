import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

from oddrow.errors import OddrowError
from oddrow.tables import limits, open_table
from tests.tables.reading import cells, lines


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 30],
        [1.2e-10, 0.1234567890123, 1e20],
        [True, False, None],
        ["007", "1e3", "1.50"],
        ["NA", "null", None],
        [date(2024, 1, 2), None, date(1999, 12, 31)],
        [datetime(2024, 1, 2, 3, 4, 5), datetime(2024, 1, 2), None],
        [time(5, 30), None, time(23, 59, 59)],
    ],
)
def test_a_column_of_one_type_keeps_it(workbook, values):
    read = cells(open_table(workbook(one=[["key", "a"], *(["k", value] for value in values)])))["a"]
    assert read == values
    assert list(map(type, read)) == list(map(type, values))


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        (1.2e-10, "twelve", ["1.2e-10", "twelve"]),
        (12, "#DIV/0!", ["12", "#DIV/0!"]),
        (12, "#N/A", ["12", "#N/A"]),
        (12, "NA", ["12", "NA"]),
        (12, "007", ["12", "007"]),
        (12, True, ["12", "true"]),
        (date(2024, 1, 2), "soon", ["2024-01-02", "soon"]),
        (date(2024, 1, 2), True, ["2024-01-02", "true"]),
        (time(5, 30), "late", ["05:30:00", "late"]),
    ],
)
def test_a_late_cell_of_another_type_makes_text(workbook, early, late, expected):
    assert cells(open_table(workbook(one=[["a"], *[[early]] * 1100, [late]])))["a"][::1100] == expected


def test_lines_are_sheet_rows(workbook):
    rows = [[], [None, "Title"], [], [None, " a ", 2024, "c"], [None, 1, 2, 3], [], [None, 4, 5, 6]]
    table = open_table(workbook(one=rows))
    assert cells(table) == {"a": [1, 4], "2024": [2, 5], "c": [3, 6]}
    assert lines(table) == [5, 7]
    assert len(table.notices) == 2


def test_header_options(workbook):
    path = workbook(one=[["x", "y"], ["a", "b"], ["u", "v"]])
    assert cells(open_table(path, header_row=2)) == {"a": ["u"], "b": ["v"]}
    assert cells(open_table(path, header_row=3)) == {"u": [], "v": []}
    assert cells(open_table(path, no_header=True))["column_1"] == ["x", "a", "u"]


def test_choosing_a_sheet(workbook):
    rows = [["a", "b"], [1, 2]]
    table = open_table(workbook(notes=[["Read me"]], hidden=rows, data=rows, blank=[]))
    assert "'data'" in table.notices[0]
    path = workbook(one=rows, two=[["c", "d"], [3, 4]], blank=[])
    assert cells(open_table(path, sheet="two")) == {"c": [3], "d": [4]}
    for sheet, message in [
        (None, "--sheet one of 'one', 'two'"),
        ("x", "no sheet 'x'"),
        ("blank", "is empty"),
    ]:
        with pytest.raises(OddrowError, match=message):
            open_table(path, sheet=sheet)


def test_a_chart_sheet_is_passed_over(workbook):
    path = workbook(one=[["a", "b"], [1, 2]])
    book = openpyxl.load_workbook(path)
    book.create_chartsheet().add_chart(openpyxl.chart.BarChart())
    book.save(path)
    assert cells(open_table(path)) == {"a": [1], "b": [2]}


def test_formulas_that_were_never_computed_are_announced(workbook):
    assert "formulas" in open_table(workbook(one=[["a", "b"], [1, "=A2*2"]])).notices[0]


def test_opendocument(tmp_path):
    def row(*values):
        typed = (f'<table:table-cell office:value-type="string" office:string-value="{v}"/>' for v in values)
        return f"<table:table-row>{''.join(typed)}</table:table-row>"

    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<table:table table:name="s">{row("a", "b")}{row("x", "y")}</table:table>'
        )
    assert cells(open_table(tmp_path / "t.ods")) == {"a": ["x"], "b": ["y"]}


def test_limits(workbook, monkeypatch):
    path = workbook(one=[["a", "b"], *[[]] * 5000, {"XFD": "stray"}])
    with pytest.raises(OddrowError, match="5,002 rows and 16,384 columns"):
        open_table(path)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(OddrowError, match="unpacks to"):
        open_table(path)
