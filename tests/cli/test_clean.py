"""Cleaning: what is changed, what is logged, and what must stay as it was."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import oddrow

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")

ROWS = 900


@pytest.fixture(scope="module")
def typed():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "customer_id": [f"C{number}" for number in rng.integers(1000, 1040, ROWS)],
            "city": rng.choice(["Windhoek", "Berlin", "Kyoto"], ROWS),
            "price": rng.normal(120, 9, ROWS).round(2),
            "weight": rng.normal(70, 8, ROWS).round().astype(int),
            "day": [date(2024, 1, 1) + timedelta(days=int(day)) for day in rng.integers(300, size=ROWS)],
            "note": rng.choice(["=1+1", "-x", " padded ", "a,b"], ROWS),
        }
    )
    table[0, "city"], table[1, "price"], table[2, "day"], table[3, "customer_id"] = (
        "Windheok",
        11346.0,
        date(2204, 3, 17),
        "C1O23",
    )
    return table.with_columns(
        weight=pl.when(pl.int_range(ROWS).is_between(10, 29)).then(999).otherwise("weight")
    )


@pytest.fixture(scope="module")
def scanned(typed):
    return oddrow.scan(typed)


def differences(before, after):
    return {
        (row, name): after[name][row]
        for name in before.columns
        for row in before[name].ne_missing(after[name]).arg_true()
    }


def test_sure_suggestions_are_applied_and_logged_and_all_else_is_as_given(run, typed):
    typed.write_csv("in.csv", float_precision=2)
    code, out, _ = run("clean", "in.csv", "-o", "out.csv", "--changes", "log.csv")
    given, cleaned, log = (pl.read_csv(name, infer_schema=False) for name in ("in.csv", "out.csv", "log.csv"))
    changed = {(0, "city"): "Windhoek", (1, "price"): "113.46", (2, "day"): "2024-03-17"}
    assert differences(given, cleaned) == changed | {(row, "weight"): None for row in range(10, 30)}
    assert {(int(row), name): new for row, name, new in log["row", "column", "new"].rows()} == differences(
        given, cleaned
    )
    assert all(given[name][int(row)] == old for row, name, old in log["row", "column", "old"].rows())
    assert (code, "23 cells changed" in out) == (0, True)
    assert oddrow.scan("in.csv").cleaned().equals(cleaned)


def test_typed_columns_keep_their_types(run, typed, scanned):
    typed.write_parquet("in.parquet")
    run("clean", "in.parquet", "-o", "out.parquet")
    cleaned = pl.read_parquet("out.parquet")
    assert cleaned.schema == typed.schema
    assert (cleaned["price"][1], cleaned["day"][2], cleaned["weight"].null_count()) == (
        113.46,
        date(2024, 3, 17),
        20,
    )
    assert scanned.cleaned().equals(cleaned)


def test_new_rows_are_cleaned_by_a_saved_model(run, typed):
    typed[40:].write_csv("history.csv")
    typed[:2].write_csv("new.csv")
    run("fit", "history.csv", "-o", "model")
    run("clean", "new.csv", "--model", "model", "-o", "out.csv")
    assert pl.read_csv("out.csv").select(pl.col("city").first(), pl.col("price").last()).row(0) == (
        "Windhoek",
        113.46,
    )


def test_an_identifier_is_flagged_but_not_changed_to_a_near_one(typed, scanned):
    assert scanned.rows["column"][3] == "customer_id"
    assert scanned.cleaned()["customer_id"].equals(typed["customer_id"])


def test_text_from_another_format_does_not_become_a_formula(run, typed):
    typed.write_parquet("in.parquet")
    run("clean", "in.parquet", "-o", "out.csv")
    assert "'=1+1" in pl.read_csv("out.csv")["note"]


@pytest.mark.parametrize(
    "outputs", ["-o t.csv", "-o out.csv --changes t.csv", "-o out.csv --changes out.csv"]
)
def test_the_input_is_never_overwritten(run, tmp_path, outputs):
    before = (tmp_path / "t.csv").read_bytes()
    assert run("clean", "t.csv", *outputs.split())[0] == 2
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"t.csv": before}


def test_the_terminal_lists_a_group_once(run, typed):
    typed.write_csv("in.csv")
    [line] = (line for line in run("scan", "in.csv")[1].splitlines() if "weight is 999" in line)
    assert line.endswith("[and 19 more like it]")


def test_the_cells_that_were_left_are_counted(run, example, example_result):
    out = run("clean", example, "-o", "out.csv", "--changes", "log.csv")[1]
    assert f"no sure repair: {len(example_result.findings) - len(pl.read_csv('log.csv'))} odd cell" in out
