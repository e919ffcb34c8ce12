import struct
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from oddrow.core.errors import OddrowError
from oddrow.tables import limits, open_table
from tests.tables.reading import cells, lines

PACKAGE_LINKS = (
    '<Relationships><Relationship Id="book" Target="xl/workbook.bin" Type="http://schemas.openxmlformats.org'
    '/officeDocument/2006/relationships/officeDocument"/></Relationships>'
)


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
        [timedelta(hours=36.5), None, timedelta(hours=3)],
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
        (12, "#NAME?", ["12", "#NAME?"]),
        (12, "NA", ["12", "NA"]),
        (12, "007", ["12", "007"]),
        (12, True, ["12", "true"]),
        (date(2024, 1, 2), "soon", ["2024-01-02", "soon"]),
        (date(2024, 1, 2), True, ["2024-01-02", "true"]),
        (time(5, 30), "late", ["05:30:00", "late"]),
        (time(5, 30), timedelta(hours=24), ["05:30:00", "24:00:00"]),
        (timedelta(hours=36.5), "sick", ["131400", "sick"]),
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
        (None, "`sheet` one of 'one', 'two'"),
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


def test_a_chart_sheet_in_a_binary_workbook(tmp_path):
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    names = ["chart", "work"]
    entries = b"".join(record(156, struct.pack("<II", 0, 1) + text(name) + text(name)) for name in names)
    rows = b"".join(
        record(0, struct.pack("<I13x", row)) + record(6, bytes(8) + text(value))
        for row, value in enumerate("ax")
    )
    links = "".join(f'<Relationship Id="{name}" Target="{name}sheets/sheet1.bin"/>' for name in names)
    with zipfile.ZipFile(tmp_path / "t.xlsb", "w") as archive:
        archive.writestr("_rels/.rels", PACKAGE_LINKS)
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr("xl/workbook.bin", record(131) + entries + record(144) + record(132))
        archive.writestr("xl/chartsheets/sheet1.bin", record(129) + record(130))
        archive.writestr(
            "xl/worksheets/sheet1.bin",
            record(129) + record(148, bytes(16)) + record(145) + rows + record(146) + record(130),
        )
    assert cells(open_table(tmp_path / "t.xlsb")) == {"a": ["x"]}
    with pytest.raises(OddrowError, match=r"no sheet 'chart' with cells\. Give `sheet` one of 'work'"):
        open_table(tmp_path / "t.xlsb", sheet="chart")


@pytest.mark.parametrize("error", ["#NAME?", "#SPILL!", "#CALC!", "#BLOCKED!"])
def test_an_error_cell_of_any_sort_is_read(workbook, error):
    path = workbook(one=[["a", "b"], [1, error], [error, error]])
    book = openpyxl.load_workbook(path)
    for cell in ("A3", "B2", "B3"):
        book.active[cell].data_type = "e"
    book.save(path)
    assert cells(open_table(path)) == {"a": ["1", error], "b": [error, error]}


def test_times_and_dates_counted_from_1904(tmp_path):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    for row in [["a", "b", "c"], [time(5, 30), date(2024, 1, 2), time(6)], [time(0), None, "late"]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert cells(open_table(tmp_path / "t.xlsx")) == {
        "a": [time(5, 30), time(0)],
        "b": [date(2024, 1, 2), None],
        "c": ["06:00:00", "late"],
    }


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_dates_before_the_workbooks_first_day(tmp_path, small_batches, epoch):
    columns = {
        "all": [date(1850, 1, 2), date(1899, 12, 29)] * 9,
        "some": [date(1950, 1, 2), date(1902, 1, 2)] * 9,
        "timed": [datetime(1850, 1, 2, 6, 30, 1), datetime(1850, 1, 3)] * 9,
        "number": [-3, -18259] * 9,
    }
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in [[], columns, *zip(*columns.values(), strict=True)]:
        book.active.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    table = open_table(tmp_path / "t.xlsx")
    assert cells(table) == columns
    assert not table.notices


def test_a_negative_time_keeps_its_sign(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"date_1904": True}) as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "hh:mm"})
        sheet.write_column(0, 0, ["overtime", 0.25, -1e-17, -1e9], clock)
        sheet.write_formula(4, 0, "=-A2", clock, -0.25)
    read = cells(open_table(tmp_path / "t.xlsx"))
    assert read == {"overtime": ["06:00:00", "00:00:00", "-1000000000", "-06:00:00"]}


def test_dates_among_times_are_announced(workbook):
    table = open_table(workbook(one=[["born"], [date(1950, 1, 2)], [time(0)]]))
    assert "both dates and times" in table.notices[0]


def merged(path, *ranges):
    book = openpyxl.load_workbook(path)
    for cell_range in ranges:
        book.active.merge_cells(cell_range)
    book.save(path)
    return open_table(path)


def test_a_cell_merged_down_counts_for_each_of_its_rows(workbook):
    rows = [["Prices"], [], ["region", "price"], ["N", 1], [None, 2], [None, 3], ["S", 4], [None, 5]]
    path = workbook(one=[[None, *row] for row in rows])
    table = merged(path, "B1:C2", "B4:B5", "B7:B20", "A1:A9", "E1:E9", "B30:B31")
    assert cells(table) == {"region": ["N", "N", None, "S", "S"], "price": [1, 2, 3, 4, 5]}
    assert lines(table) == [4, 5, 6, 7, 8]


def test_a_header_merged_over_two_rows_is_not_also_data(workbook):
    table = merged(workbook(one=[["a", "b"], [], [1, 2]]), "A1:A2", "B1:B2")
    assert cells(table) == {"a": [1], "b": [2]}


def test_a_header_of_two_levels(workbook):
    rows = [["shop", 2024, None, 2025], [None, "Q1", "Q2", "Q1", "Q3"], ["x", 1, 2, 3, 4], ["y", 5, 6, 7, 8]]
    table = merged(workbook(one=rows), "A1:A2", "B1:C1", "D1:E1")
    assert table.schema.names == ["shop", "2024 Q1", "Q2", "2025 Q1", "Q3"]
    assert lines(table) == [3, 4]


@pytest.mark.parametrize(("results", "announced"), [([0, 0], True), ([0, 0.5], False), ([2, 4], False)])
def test_formulas_that_all_store_zero_are_announced(tmp_path, results, announced):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        for row, result in enumerate(results, start=1):
            sheet.write(row, 0, result / 2)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, result)
    assert any("formulas" in notice for notice in open_table(tmp_path / "t.xlsx").notices) == announced


def test_formulas_that_were_never_computed_are_announced(workbook):
    assert "formulas" in open_table(workbook(one=[["a", "b"], [1, "=A2*2"]])).notices[0]


def ods_cell(value, attributes=""):
    kind = "time" if "PT" in value else "string"
    return f'<table:table-cell office:value-type="{kind}" office:{kind}-value="{value}" {attributes}/>'


def opendocument(folder, *rows):
    """Each of `rows` is the XML of its cells."""
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(folder / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<table:table table:name="s" {" ".join(spaces)}>{body}</table:table>'
        )
    return open_table(folder / "t.ods")


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (["x", "y"], ["x", "y"]),
        (["PT05H30M00S", "late"], ["05:30:00", "late"]),
        (["PT36H30M00S", "-PT01H00M00S", "PT03H00M00S"], [timedelta(hours=hours) for hours in (36.5, -1, 3)]),
    ],
)
def test_opendocument(tmp_path, stored, expected):
    table = opendocument(tmp_path, *(ods_cell(value) + ods_cell("b") for value in ["a", *stored]))
    assert cells(table) == {"a": expected, "b": ["b"] * len(stored)}


def test_merged_cells_in_opendocument(tmp_path):
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        ods_cell("region") + ods_cell("shop"),
        ods_cell("N", 'table:number-rows-spanned="2"') + ods_cell("x"),
        "<table:covered-table-cell/>" + ods_cell("y"),
        "<table:table-cell/>" + ods_cell("z"),
    ]
    table = opendocument(tmp_path, *(margin + row for row in rows))
    assert cells(table) == {"region": ["N", "N", None], "shop": ["x", "y", "z"]}


def test_limits(workbook, monkeypatch):
    path = workbook(one=[["a", "b"], *[[]] * 5000, {"XFD": "stray"}])
    with pytest.raises(OddrowError, match=r"5,002 rows and 16,384 columns.*as CSV\.$"):
        open_table(path)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(OddrowError, match="unpacks to"):
        open_table(path)
