"""The workbook that -o writes, and its way back as --verdicts."""

import warnings
from datetime import timedelta
from importlib.metadata import version

import numpy as np
import openpyxl
import polars as pl
import pytest

import oddrow

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


def records(sheet):
    header, *rows = sheet.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def filled_in(path, verdict):
    book = openpyxl.load_workbook(path)
    [cells] = (column for name, *column in book["oddrow"].columns if name.value == "oddrow_verdict")
    for cell in cells:
        cell.value = verdict
    book.save(path)
    return path


def test_the_first_sheet_has_columns_to_fill_in_and_the_findings_follow_from_the_top(
    example_result, tmp_path
):
    example_result.write(path := tmp_path / "paper.xlsx")
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["oddrow", "findings", "summary"]
    *_, verdict, note = book.active[1]
    assert (verdict.value, note.value) == ("oddrow_verdict", "oddrow_note")
    [rule] = book.active.data_validations.dataValidation
    assert (rule.formula1, rule.sqref) == (
        '"real,fine"',
        f"{verdict.column_letter}2:{verdict.column_letter}3001",
    )

    findings = records(book["findings"])
    assert sorted((each["line"], each["reason"]) for each in findings) == sorted(
        example_result.findings.select("line", "reason").rows()
    )
    assert [each["score"] for each in findings] == sorted((each["score"] for each in findings), reverse=True)
    [typo] = (each for each in findings if each["value"] == "boosk")
    assert (typo["id"], typo["suggestion"]) == (f"A-{typo['line'] - 1:05}", "books")


def test_a_ledger_has_its_stakes_repeats_entities_alerts_and_settings(run, table_t):
    pl.concat([table_t, table_t]).write_csv("=twice.csv")
    options = ["--method", "holoentropy", "--focus", "amount", "--by", "country", "--top", 6]
    assert run("scan", "=twice.csv", *options, "--flagged-only", "-o", "paper.xlsx")[0] == 0
    book = openpyxl.load_workbook("paper.xlsx")
    findings = records(book["findings"])
    assert [each["at_stake"] for each in findings[:6]] == [float(each["value"]) for each in findings[:6]]
    assert [each["cause"] for each in findings[6:]] == ["repeat"] * 4000
    assert {each["country"] for each in records(book["entities"])} == set(table_t["country"])
    summary = list(book["summary"].values)
    expected = [("table", "=twice.csv"), ("setting", "top = 6"), ("version", f"oddrow {version('oddrow')}")]
    assert set(expected) < set(summary)
    assert any(about == "alert" and "repeat an earlier row" in detail for about, detail in summary)
    assert all(cell.data_type != "f" for sheet in book for row in sheet for cell in row)


def test_findings_that_do_not_fit_are_counted(example_result, tmp_path, monkeypatch):
    monkeypatch.setattr("oddrow.outputs.working_paper.MOST_FINDINGS", 2)
    example_result.write(path := tmp_path / "paper.xlsx", flagged_only=True)
    book = openpyxl.load_workbook(path)
    assert records(book["findings"])[0]["line"] == example_result.rows.sort("score")["line"][-1]
    assert dict(book["summary"].values)["left out"].startswith(f"{len(example_result.findings) - 2} lower")


def test_a_table_without_rows_gives_a_whole_workbook(table_t, tmp_path):
    oddrow.fit(table_t, "holoentropy").score(table_t.clear()).write(path := tmp_path / "paper.xlsx")
    assert [len(records(sheet)) > 0 for sheet in openpyxl.load_workbook(path)] == [False, False, True]


def test_filled_in_it_matches_every_row_and_keeps_its_verdicts_when_scanned_again(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "price": [f"{price:.2f}".replace(".", ",") for price in rng.uniform(1, 99, 58)]
            + ["3.5", "#REF!"],
            "day": [f"{1 + row % 28:02}.03.2024" for row in range(59)] + ["soon"],
            "took": [timedelta(seconds=1.5 * row) for row in range(60)],
            "=code": ["007", "=1+1", "120"] * 20,
        }
    )
    model = oddrow.fit(table, "rbm")
    model.score(table).write(path := tmp_path / "paper.xlsx")
    assert not model.score(table, verdicts=filled_in(path, "fine"), top=60).rows["is_outlier"].any()

    oddrow.scan(path, "holoentropy").write(again := tmp_path / "again.xlsx")
    header, *rows = openpyxl.load_workbook(again).active.values
    assert header.count("oddrow_verdict") == header.count("oddrow_note") == 1
    assert {row[header.index("oddrow_verdict")] for row in rows} == {"fine"}


def test_rows_that_were_marked_for_their_notation_are_no_error():
    prices = [f"{price:.2f}" for price in np.random.default_rng(0).uniform(1, 99, 200)]
    table = pl.DataFrame({"price": [*prices, "3,5", "4,25", "7,75", "8,5"]})
    with warnings.catch_warnings(record=True, action="always") as notices:
        result = oddrow.scan(table, "rbm", verdicts=table.tail(4).with_columns(oddrow_verdict=pl.lit("fine")))
    assert not result.rows["is_outlier"][-4:].any()
    assert any("another notation" in str(notice.message) for notice in notices)
