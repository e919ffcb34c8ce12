"""What is written: findings, sheets, several files, and rows of units and totals."""

import csv
import json
from datetime import datetime, time

import numpy as np
import openpyxl
import polars as pl
import pytest

import oddrow

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


def text(path):
    return pl.read_csv(path, infer_schema=False)


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
def test_python_writes_and_summarises_as_the_command_does(run, example, example_result, tmp_path, ending):
    _, out, _ = run("scan", example, "--json", "-o", f"command.{ending}", "--findings", "findings.parquet")
    example_result.write(f"python.{ending}")
    assert (tmp_path / f"python.{ending}").read_bytes() == (tmp_path / f"command.{ending}").read_bytes()
    assert example_result.summary() == json.loads(out)
    assert example_result.findings.equals(pl.read_parquet("findings.parquet"))


def test_a_table_without_findings_gets_a_header(run):
    run("scan", "t.csv", "--top", 0, "--findings", "found.csv")
    assert text("found.csv").shape == (0, 9)


def test_python_never_writes_over_its_input(run):
    with pytest.raises(oddrow.OddrowError, match="the input itself"):
        oddrow.scan("t.csv", "holoentropy").write("t.csv")


def test_a_sheet_has_numbers_and_dates_that_look_as_they_did(run):
    cells = {
        "plain": (["36.55", "40.50", "7"], [36.55, 40.5, 7], ["0.00", "0.00", "0"]),
        "ignored": (["36.55", "40.50", "-7.10"], [36.55, 40.5, -7.1], ["0.00"] * 3),
        "money": (
            ["$1,234.50", "($5.00)", "$7.25"],
            [1234.5, -5, 7.25],
            [r"\$#,##0.00", r"0.00;\(\$0.00\)", r"\$0.00"],
        ),
        "share": (["12.5%", "7%", "1.25%"], [0.125, 0.07, 0.0125], ["0.0%", "0%", "0.00%"]),
        "german": (["1.234,50 €", "3,20 €", "8,00 €"], [1234.5, 3.2, 8], [r"#,##0.00 \€", *[r"0.00 \€"] * 2]),
        "day": (
            ["31.01.2024", "1 March 2024", "2024-03-05 14:30"],
            [datetime(2024, 1, 31), datetime(2024, 3, 1), datetime(2024, 3, 5, 14, 30)],
            [r"dd\.mm\.yyyy", "d mmmm yyyy", r"yyyy\-mm\-dd hh:mm"],
        ),
        "clock": (
            ["9:30 PM", "08:15", "23:59:01"],
            [time(21, 30), time(8, 15), time(23, 59, 1)],
            ["h:mm AM/PM", "hh:mm", "hh:mm:ss"],
        ),
        "code": (["007", "012", "120"], ["007", "012", 120], ["General", "General", "0"]),
    }
    table = pl.DataFrame({name: given * 10 for name, (given, _, _) in cells.items()})
    table[29, "plain"] = "=1+1"
    table.write_csv("in.csv")
    assert run("scan", "in.csv", "--ignore", "ignored", "-o", "out.xlsx")[0] == 0
    sheet = {name.value: column for name, *column in openpyxl.load_workbook("out.xlsx").active.columns}
    for name, (_, values, formats) in cells.items():
        assert [(cell.value, cell.number_format) for cell in sheet[name][:3]] == list(
            zip(values, formats, strict=True)
        )
    assert (sheet["plain"][29].value, sheet["plain"][29].data_type) == ("=1+1", "s")


def test_several_files_are_one_table_and_findings_name_the_file(run, example, example_result):
    whole = text(example)
    whole[:1000].write_csv("a.csv")
    whole[1000:].select(reversed(whole.columns)).write_csv("b.csv")
    _, out, _ = run("scan", "a.csv", "b.csv", "-o", "out.csv", "--findings", "found.csv")
    assert [line.split()[:2] for line in out.splitlines() if "A-01733" in line] == [["b.csv", "734"]]
    assert pl.read_csv("out.csv", infer_schema_length=None)["oddrow_score"].equals(
        example_result.rows["score"]
    )
    assert text("found.csv").filter(row="1732").select("file", "line").row(0) == ("b.csv", "734")


def test_units_and_totals_change_no_finding_and_pass_through(run, table_t):
    total = ["Total", "", f"{table_t['amount'].sum():.2f}", str(table_t["items"].sum())]
    with open("margins.csv", "w", newline="") as file:  # noqa: PTH123
        csv.writer(file).writerows([table_t.columns, ["", "", "USD", "pcs"], *table_t.rows(), total])
    found, clean = oddrow.scan("margins.csv", top=5), oddrow.scan("t.csv", top=5)
    assert found.rows.drop("line").equals(clean.rows.drop("line"))
    assert len(found.notices) == 2
    found.write("out.csv")
    found.write("out.xlsx")
    for rows in (text("out.csv").rows(), list(openpyxl.load_workbook("out.xlsx").active.values)[1:]):
        assert len(rows) == len(table_t) + 2
        assert (rows[0][2], rows[0][5], rows[-1][0], int(rows[-1][4])) == ("USD", None, "Total", 2003)


def test_long_rows_are_sampled_and_kept_within_a_bound_in_bytes(monkeypatch):
    monkeypatch.setattr("oddrow.engine.local.MOST_SAMPLE_BYTES", 200_000)
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {"x": rng.normal(size=1000), "text": [f"{row} " + "word " * 400 for row in range(1000)]}
    )
    assert 50 <= oddrow.fit(table).plan.training.learned_rows <= 100


def test_a_renamed_column_is_named(run, table_t):
    run("fit", "t.csv", "-o", "model")
    table_t.rename({"items": "Item"}).write_csv("new.csv")
    assert "Is 'Item' its 'items'?" in run("score", "model", "new.csv")[2]
