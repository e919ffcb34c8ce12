"""The example table gives the same findings however it was saved."""

import csv
import gzip
import io
from datetime import datetime

import openpyxl
import polars as pl
import pytest

import oddrow

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


def text(rows, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(rows)
    return buffer.getvalue()


def localised(rows, mark, date, yes, no):
    def cell(name, value):
        if name == "ordered_at":
            return datetime.fromisoformat(value).strftime(date)
        if name == "amount":
            return f"{float(value):,.2f}".translate(str.maketrans(",.", ",." if mark == "." else ".,"))
        return value.replace(".", mark) if name == "weight_kg" else {"yes": yes, "no": no}.get(value, value)

    return [rows[0], *([cell(*pair) for pair in zip(rows[0], row, strict=True)] for row in rows[1:])]


def typed(value):
    for parse in (int, float, datetime.fromisoformat):
        try:
            return parse(value)
        except ValueError:
            continue
    return value or None


def workbook(rows, convert, above=()):
    book = openpyxl.Workbook()
    for row in [*above, *rows]:
        book.active.append([convert(value) for value in row])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


FORMS = {
    "bom.csv": lambda rows: text(rows).encode("utf-8-sig"),
    "mac.csv": lambda rows: text(rows, lineterminator="\r").encode(),
    "quoted.csv": lambda rows: text(rows, quoting=csv.QUOTE_ALL).encode(),
    "unicode.txt": lambda rows: text(rows, delimiter="\t").encode("utf-16"),
    "packed.csv.gz": lambda rows: gzip.compress(text(rows).encode()),
    "titled.csv": lambda rows: text([["Orders, first half"], [], *rows]).encode(),
    "margins.csv": lambda rows: text([["", *row, ""] for row in rows]).encode(),
    "german.csv": lambda rows: text(
        localised(rows, ",", "%d.%m.%Y %H:%M", "ja", "nein"), delimiter=";"
    ).encode("cp1252"),
    "american.csv": lambda rows: text(localised(rows, ".", "%m/%d/%Y %I:%M %p", "TRUE", "FALSE")).encode(),
    "typed.xlsx": lambda rows: workbook(rows, typed),
    "text.xlsx": lambda rows: workbook(rows, str, above=[["Orders"], []]),
    "text.jsonl": lambda rows: pl.DataFrame(rows[1:], rows[0], orient="row").write_ndjson().encode(),
    "typed.jsonl": lambda rows: (
        pl.read_csv(text(rows).encode(), infer_schema_length=None).write_ndjson().encode()
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_saved_form_gives_the_clean_files_findings(example, example_result, tmp_path, name):
    with example.open(newline="") as file:
        (tmp_path / name).write_bytes(FORMS[name](list(csv.reader(file))))
    found, columns = oddrow.scan(tmp_path / name), ["score", "p_value", "is_outlier", "column"]
    assert found.rows.select(columns).equals(example_result.rows.select(columns))
    assert found.alerts.equals(example_result.alerts)


def test_a_finding_points_to_the_line_in_the_file(table_t, tmp_path):
    rows = [
        [*table_t.columns, "note"],
        *([*row, "two\nlines" * (i < 5)] for i, row in enumerate(table_t.rows())),
    ]
    rows[900][2] = "oops"
    (path := tmp_path / "t.csv").write_text(
        text([["Title"], [], *rows[:50], [], *rows[50:]], lineterminator="\n")
    )
    [line] = oddrow.scan(path, ignore=["note"]).rows.filter(pl.col("reason").str.contains("oops"))["line"]
    assert "oops" in path.read_text().split("\n")[line - 1]
