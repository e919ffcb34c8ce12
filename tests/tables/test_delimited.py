import csv
import gzip
import io
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrow.core.errors import OddrowError
from oddrow.tables import limits, open_table
from tests.tables.reading import cells, lines

CLEAN = "city,amount,code\nKöln,1.5,007\nOslo,,NA\n"
CELLS = {"city": ["Köln", "Oslo"], "amount": ["1.5", ""], "code": ["007", "NA"]}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        *(CLEAN.replace(",", sep) for sep in ";\t|"),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r")),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("code", "code,"),
        "city,amount,code\nKöln,1.5,007,\nOslo,,NA,\n",
        ",city,amount,code,,\n,Köln,1.5,007,,\n,Oslo,,NA,,\n,,,,,\n",
        '\ufeff"city"," amount ","code"\n"Köln","1.5","007"\n"Oslo","","NA"\n',
    ],
)
def test_ways_of_saving_give_the_same_cells(saved, content):
    table = open_table(saved(content))
    assert cells(table) == CELLS
    assert lines(table) == [2, 3]


@pytest.mark.parametrize(
    "title",
    [
        "sep=,\n",
        "\n\n",
        "Sales\n",
        "Sales,,\n,,\n",
        '"Sales, by\ncity"\n',
        "Account:,12345\nPeriod:,Q1\n\n",
        "Sales, first quarter,\n\n",
    ],
)
def test_titles_are_skipped_and_lines_still_count_them(saved, title):
    table = open_table(saved(title + CLEAN))
    assert cells(table) == CELLS
    assert lines(table) == [title.count("\n") + 2, title.count("\n") + 3]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": ["1,5", "3,5"], "b": ["2,5", "4,5"]}),
        ("id,tags\n1,a;b;c\n2,b;c\n3,a;c\n", {"id": ["1", "2", "3"], "tags": ["a;b;c", "b;c", "a;c"]}),
        ("name;n\nDoe, J;1\nRoe, K;2\n", {"name": ["Doe, J", "Roe, K"], "n": ["1", "2"]}),
        ("name\nAnn Lee\nBo\n", {"name": ["Ann Lee", "Bo"]}),
        ('name\n"Lee, Ann"\n"Ek, Bo"\n', {"name": ["Lee, Ann", "Ek, Bo"]}),
        ("a,b\n", {"a": [], "b": []}),
        (",a\n0,x\n1,y\n", {"column_1": ["0", "1"], "a": ["x", "y"]}),
        (",a,b\n\nr,x,y\ns,u,v\n", {"column_1": ["r", "s"], "a": ["x", "u"], "b": ["y", "v"]}),
        ('a,b\n5" nail, x \n"say ""hi""",6"\n', {"a": ['5" nail', 'say "hi"'], "b": [" x ", '6"']}),
        ("a,b\nx\0,y\n", {"a": ["x\0"], "b": ["y"]}),
        ("Title\nland,2019,2020\nUS,1,2\n", {"land": ["US"], "2019": ["1"], "2020": ["2"]}),
    ],
)
def test_unusual_but_clear_files(saved, content, expected):
    assert cells(open_table(saved(content))) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n"x\ny",1\n\n1,2,3\n4,5\n6,7\n', "line 5: 3 cells where the header has 2"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3: 2 cells where the header has 3"),
        ("a,b\nx,y,z\nu,v,w\nr,s,t\n", "line 2: 3 cells where the header has 2"),
        ("name\nAnn\nLee, Bo\nCy\nDi\n", "line 3: 2 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "line 2: a quote"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "line 2: a quote"),
        ("Title\na,b,a \n1,2,3\n", "line 2: columns 1 and 3 are both named 'a'"),
        ("amount\n1,5\n2,5\n3,5\n", "`sep`"),
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (b"\x7fELF\x02\x01\x01\0\0\0\xff\xfe", "`encoding`"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut short"),
    ],
)
def test_errors_give_the_place_and_the_cause(saved, content, message):
    with pytest.raises(OddrowError, match=message):
        cells(open_table(saved(content)))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("amount\n1,5\n2,5\n", {"sep": ";"}, {"amount": ["1,5", "2,5"]}),
        ("a\tb\n1\t2\n", {"sep": "tab"}, {"a": ["1"], "b": ["2"]}),
        ("a\nŁódź\n".encode("cp1250"), {"encoding": "cp1250"}, {"a": ["Łódź"]}),
        ("x,y\n\na,b\n1,2\n", {"header_row": 3}, {"a": ["1"], "b": ["2"]}),
        ("1,2\n3,4\n", {"no_header": True}, {"column_1": ["1", "3"], "column_2": ["2", "4"]}),
    ],
)
def test_options_settle_it(saved, content, options, expected):
    assert cells(open_table(saved(content), **options)) == expected


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (CLEAN.encode("cp1252"), "--encoding"),
        ("Title\n" + CLEAN, "--header-row"),
        ("1.5,x\n2.5,y\n", "--no-header"),
        ("a,b\n1,2\n\n,\n3,4\n", "2 empty rows"),
        ("a,b,\n1,2,\n", "1 empty column"),
        ('a,b\n"Big" Al,2\n', "line 2: text follows a closing quote"),
    ],
)
def test_each_guess_is_announced_once(saved, content, notice):
    table = open_table(saved(content))
    cells(table)
    cells(table, ["a"] if "a" in table.schema.names else None)
    assert len(table.notices) == 1
    assert notice in table.notices[0]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_first_accent_long_after_the_head(saved, small_batches, encoding):
    table = open_table(saved(("a,b\n" + "1,x\n" * 500 + "2,Köln €\n").encode(encoding)))
    assert cells(table)["b"][-1] == "Köln €"


def test_mixed_encodings_are_refused_with_the_line(saved, small_batches):
    path = saved(("a,b\n" + "1,Köln\n" * 500).encode() + b"2,K\xf6ln\n")
    with pytest.raises(OddrowError, match=r"line 502: .*`encoding`"):
        cells(open_table(path))


def test_a_late_cell_keeps_its_unnamed_column(saved, small_batches):
    table = open_table(saved("a,b,\n" + "1,x,\n" * 500 + "2,y,check\n"))
    assert cells(table)["column_3"][-1] == "check"


def test_a_remark_beside_the_table_is_not_its_header(saved):
    table = open_table(saved("a,b,,,\n" + "x,1,,,\n" * 9 + "\ny,none,see,these,notes\n" + "x,1,,,\n" * 9))
    assert cells(table)["a"] == ["x"] * 9 + ["y"] + ["x"] * 9


def test_fewer_columns_give_the_same_rows(saved):
    table = open_table(saved('a,b,c\n,"x\ny",1\n,,\n2,z,3\n'))
    assert cells(table, ["c", "a"]) == {"c": ["1", "3"], "a": ["", "2"]}
    assert lines(table, ["a"]) == lines(table, []) == [2, 5]
    assert [batch.cells.num_rows for batch in table.batches([])] == [2]


def test_limits(saved, small_batches, monkeypatch):
    with pytest.raises(OddrowError, match="more than 20,000 columns"):
        open_table(saved("a," * 30_000 + "\n"))
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 2**20)
    with pytest.raises(OddrowError, match="line 3: a row of more than 1 MiB"):
        open_table(saved("a,b\n1,2\n3," + "x" * 2**21))


@settings(max_examples=200)
@given(
    rows=st.lists(st.tuples(*[st.text('a,;"\r\n é\ufeff', max_size=4)] * 2), max_size=12),
    sep=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    block=st.integers(4, 64),
)
def test_cells_and_lines_agree_with_the_standard_library(tmp_path_factory, rows, sep, end, block):
    text, expected = f"a{sep}b{end}", []
    for row in rows:
        record = io.StringIO()
        csv.writer(record, delimiter=sep).writerow(row)
        if "".join(row).strip(" "):
            expected.append((len(text.encode().splitlines()) + 1, *row))
        text += record.getvalue().removesuffix("\r\n") + end
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_bytes(text.encode())
    with patch.object(limits, "BLOCK_BYTES", block):
        table = open_table(path, sep=sep, header_row=1, encoding="utf-8")
        assert list(zip(lines(table), *cells(table).values(), strict=True)) == expected


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_bad_byte_is_told_from_a_replacement_character(saved, small_batches, pack):
    content = "a,b\r\n1,\ufffd é\r\n".encode() + b"1,x\r\n" * 500 + b"2,\xff\r\n"
    with pytest.raises(OddrowError, match=r"line 503: .*`encoding`"):
        cells(open_table(saved(pack(content))))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("end", ["\x1a", "\r\n\x1a", "\r\n\x1a\x1a\x1a"])
def test_the_end_of_file_byte_of_dos_is_no_cell(saved, encoding, end):
    assert cells(open_table(saved((CLEAN.rstrip() + end).encode(encoding)))) == CELLS


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize("row", ["{},12.5", "7,{}", "7,{},12.5"])
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(saved, sep, row):
    titles = ["title", "nut", '"big one', "bolt", "nut", "washer", 'nail 5"', "bolt"]
    content = "".join(row.format(title).replace(",", sep) + "\n" for title in titles)
    with pytest.raises(OddrowError, match=r"line 3: a quote opens a cell that ends on line 7"):
        cells(open_table(saved(content)))


@pytest.mark.parametrize("cell", ["1 High St\nLeeds,UK", "Ann\nFlat 2, Elm House\nHigh St, Leeds\nYork, UK"])
def test_an_address_with_a_comma_on_each_line_is_one_cell(saved, cell):
    assert cells(open_table(saved(f'id,address\n1,"{cell}"\n2,none\n')))["address"] == [cell, "none"]


@pytest.mark.parametrize("row", ["{:>8}{:>8}\n", "{:<8}{}\n", "{} {}\n"])
def test_spaces_between_columns_are_named(saved, row):
    content = row.format("weight", "height") + "".join(row.format(50.5 + i, 1.75) for i in range(9))
    with pytest.raises(OddrowError, match="spaces seem to be the separator"):
        open_table(saved(content, "table.txt"))


def test_single_spaces_can_separate(saved):
    assert cells(open_table(saved('a b\n"x y" 1.5\n'), sep="space")) == {"a": ["x y"], "b": ["1.5"]}


@pytest.mark.parametrize("value", ["Ann Lee", "2024-01-02 10:00:01.5", "12.5 kg"])
def test_one_column_may_hold_spaces(saved, value):
    assert cells(open_table(saved("the value\n" + f"{value}\n" * 9))) == {"the value": [value] * 9}
