"""The commands, as a person or a pipeline uses them."""

import json

import numpy as np
import openpyxl
import polars as pl
import pytest

from benchmarks.accuracy.synthetic import DESIGNS

OWN = [
    f"oddrow_{name}" for name in ("line", "score", "p_value", "is_outlier", "column", "expected", "reason")
]


def test_scan_lists_the_oddest_rows_with_line_id_and_reason(run, example):
    code, out, err = run("scan", example)
    assert (code, err) == (0, "")
    assert "3,000 rows, 12 columns" in out
    assert "10 rows flagged" in out
    [line] = (line for line in out.splitlines() if "A-00541" in line)
    assert line.split()[0] == "542"
    assert line.endswith("currency is JPY; EUR in 99.8% of rows where country is DE (756 rows)")


def test_the_highest_rows_are_listed_even_when_none_is_flagged(run):
    _, out, _ = run("scan", "t.csv", "--contamination", "0")
    assert "0 rows flagged" in out
    assert out.count("(not flagged)") == 10


def test_out_holds_every_row_as_given_and_a_second_run_replaces_its_own_columns(run, example):
    run("scan", example, "-o", "first.csv", "--raw")
    run("scan", "first.csv", "-o", "second.csv", "--raw")
    given, first, second = (
        pl.read_csv(path, infer_schema=False) for path in (example, "first.csv", "second.csv")
    )
    assert first.columns == given.columns + OWN
    assert first.select(given.columns).equals(given)
    assert second.equals(first)


def test_flagged_only_to_standard_output_keeps_the_summary_out_of_the_rows(run):
    _, out, err = run("scan", "t.csv", "--top", 4, "--flagged-only", "-o", "-")
    assert pl.read_csv(out.encode())["oddrow_is_outlier"].to_list() == [True] * 4
    assert "4 rows flagged" in err


def test_xlsx_highlights_the_blamed_cell(run, example):
    run("scan", example, "--flagged-only", "-o", "out.xlsx")
    header, *rows = openpyxl.load_workbook("out.xlsx").active.rows
    names = [cell.value for cell in header]
    for row in rows:
        filled = [name for name, cell in zip(names, row, strict=True) if cell.fill.fill_type]
        assert filled == [row[names.index("oddrow_column")].value]
    assert len(rows) == 10


def test_a_nightly_check_passes_a_clean_batch_and_fails_a_broken_one(run):
    rng = np.random.default_rng(1)
    DESIGNS["orders"].clean(rng, 500).write_csv("clean.csv")
    DESIGNS["orders"].spoiled(rng, 500, 0.2)[0].write_csv("broken.csv")
    assert run("fit", "t.csv", "-o", "t.oddrow")[0] == 0
    assert run("score", "t.oddrow", "clean.csv", "--fail-above", "1%")[0] == 0
    code, out, err = run(
        "score", "t.oddrow", "broken.csv", "--fail-above", "1%", "--json", "-o", "out.parquet"
    )
    summary = json.loads(out)
    assert (code, summary["failed"], summary["rows"]) == (1, True, 500)
    assert summary["flagged"] == pl.read_parquet("out.parquet")["oddrow_is_outlier"].sum()
    assert "more than 1%" in err
    assert [alert["check"] for alert in summary["alerts"]] == ["dependency"]
    assert run("score", "t.oddrow", "broken.csv", "--fail-above", summary["flagged"])[0] == 0


def test_schema_shows_each_kind_and_why(run):
    _, out, _ = run("schema", "t.csv", "--type", "items=category", "--ignore", "currency")
    lines = {line.split()[0]: line for line in out.splitlines() if line}
    assert "3 levels: US, DE, JP" in lines["country"]
    assert "category  declared" in lines["items"]
    assert "currency" not in lines


@pytest.mark.parametrize(
    "arguments", ["score {} t.csv", "scan t.csv {}", "scan t.csv --top {}", "scan t.csv -o {}"]
)
def test_a_misplaced_address_does_not_show_its_password(run, arguments):
    code, out, err = run(*arguments.format("postgresql://ann:s3cret@127.0.0.1/shop").split())
    assert code == 2
    assert "s3cret" not in out + err


def test_markup_and_control_codes_do_nothing_to_the_terminal(run, table_t):
    cell = "[bold]\x1b[2J\x07\N{RIGHT-TO-LEFT OVERRIDE}x"
    table_t.with_columns(country=pl.Series([cell, *table_t["country"][1:]])).rename(
        {"country": "[/]\x1b"}
    ).write_csv("t.csv")
    for command in ("scan", "schema"):
        _, out, err = run(command, "t.csv")
        assert not set(out + err) & set("\x1b\x07\N{RIGHT-TO-LEFT OVERRIDE}")
        assert "[/]" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scan nothing.csv", "no such file"),
        ("scan t.csv --ignore amont", "Did you mean 'amount'"),
        ("scan t.csv --id nobody", "--id names the column"),
        ("scan t.csv --type amount", "COL=KIND"),
        ("scan t.csv --method forest", "is not a method"),
        ("scan t.csv --contamination lots", "must be a share"),
        ("scan t.csv --top 3 --contamination 1%", "not both"),
        ("scan t.csv --threads 0", "1 or more"),
        ("scan t.csv -o t.csv", "the input itself"),
        ("scan t.csv --report t.csv", "the input itself"),
        ("scan t.csv -o out.csv --report nowhere/page.html", "no folder"),
        ("scan t.csv -o out.csv --report out.csv", "different files"),
        ("fit t.csv -o t.csv", "the input itself"),
        (f"score {'m' * 300} t.csv", "Cannot read"),
        (f"scan t.csv -o {'m' * 300}.csv", "Cannot write"),
        ("score t.csv t.csv", "not an oddrow model"),
    ],
)
def test_bad_input_gets_one_message_and_exit_2_and_changes_no_file(run, tmp_path, arguments, message):
    before = (tmp_path / "t.csv").read_bytes()
    code, out, err = run(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"t.csv": before}


def test_the_terminal_spells_out_invisible_characters_and_isolates_hebrew(run, table_t):
    cells = ["New\xa0York", "a\u200bb", "1\xa0234 kg", "\u05e2\u05db\u05d5"]
    table_t.head(40).with_columns(name=pl.Series(cells * 10)).write_csv("t.csv")
    out = run("scan", "t.csv", "--method", "rbm", "--top", 40, "--id", "name")[1]
    assert all(shown in out for shown in (r"New\xa0York", r"a\u200bb", cells[2], f"\u2068{cells[3]}\u2069"))
