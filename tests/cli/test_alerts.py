"""Alerts, repeats and entities on the command line."""

import json

import numpy as np
import polars as pl
import pytest

import oddrow


@pytest.fixture(scope="module")
def thirty_days():
    rng, rows = np.random.default_rng(0), 3000
    return pl.DataFrame(
        {
            "day": np.datetime64("2024-03-01") + np.arange(rows) // 100,
            "vendor": rng.choice([f"vendor {letter}" for letter in "abcdefghijkl"], rows),
            "amount": rng.lognormal(7, 1, rows).round(2),
            "note": "",
        }
    )


@pytest.fixture
def payments(run, thirty_days):
    """Thirty days, of which history.csv has all but the last."""
    thirty_days.head(2900).write_csv("history.csv")
    return thirty_days


@pytest.fixture(scope="module")
def saved(thirty_days, tmp_path_factory):
    oddrow.fit(thirty_days.head(2900), time="day").save(path := tmp_path_factory.mktemp("saved") / "m")
    return path


def test_the_gate_passes_a_healthy_load_and_fails_a_broken_one(run, payments):
    code, out, err = run("fit", "history.csv", "-o", "m")
    assert (code, "Replayed 29 periods of day: 0 would have raised an alert" in out) == (0, True)
    assert "'day' is taken as the time" in err
    payments.tail(100).write_csv("good.csv")
    payments.tail(100).with_columns(amount=None).write_csv("bad.csv")
    assert run("score", "m", "good.csv", "--fail-on-alert")[0] == 0
    code, out, _ = run("score", "m", "bad.csv")
    assert (code, "amount is blank in 100% of rows, usually 0%" in out) == (0, True)
    code, out, err = run("score", "m", "bad.csv", "--fail-on-alert", "--json")
    assert (code, json.loads(out)["failed"], err) == (1, True, "There is 1 alert.\n")
    assert json.loads(out)["alerts"] == [
        {
            "check": "blank",
            "column": "amount",
            "rows": 100,
            "message": "amount is blank in 100% of rows, usually 0%",
        }
    ]


@pytest.mark.parametrize("gate", [["--fail-above", "1%"], ["--fail-above", "10"], ["--fail-on-alert"]])
def test_an_empty_table_passes_no_gate(run, payments, saved, gate):
    payments.clear().write_csv("empty.csv")
    code, out, _ = run("score", saved, "empty.csv", *gate)
    assert (code, "The table has no rows" in out) == (1, True)


def test_repeats_across_files_name_their_file_and_line(run, payments):
    payments[[5]].write_csv("more.csv")
    _, out, _ = run("scan", "history.csv", "more.csv", "--focus", "amount", "--findings", "found.csv")
    assert "1 row (under 0.1%) repeats an earlier row" in out
    found = pl.read_csv("found.csv").filter(cause="repeat")
    assert found.select("row", "file", "line").rows() == [(5, "history.csv", 7), (2900, "more.csv", 2)]
    assert found["reason"][1].startswith("repeats line 7 of history.csv")


def test_entities_are_listed_and_their_names_stay_text(run, payments):
    odd = pl.col("vendor") == "vendor c"
    payments.with_columns(
        pl.col("amount") * pl.when(odd).then(9).otherwise(1),
        vendor=pl.when(odd).then(pl.lit("[bold]'; --\x1b[2J")).otherwise("vendor"),
    ).write_csv("odd.csv")
    _, out, _ = run("scan", "odd.csv", "--by", "vendor")
    assert "\x1b" not in out
    assert any(line.startswith("[bold]'; --") and "times that of others" in line for line in out.splitlines())
    assert len(json.loads(run("scan", "odd.csv", "--by", "vendor", "--json")[1])["entities"]) == 12


def test_like_refits_a_model_in_place_with_its_settings(run, payments):
    run("fit", "history.csv", "-o", "m", "--ignore", "note", "--key", "day,vendor", "--time", "day")
    payments.write_csv("newer.csv")
    code, out, _ = run("fit", "newer.csv", "--like", "m", "-o", "m", "--json")
    fitted = json.loads(out)
    assert (code, fitted["rows"], fitted["notices"], fitted["replay"]["periods"]) == (0, 3000, [], 30)
    assert [column["column"] for column in fitted["columns"]] == ["day", "vendor", "amount"]
    assert "share day and vendor" in fitted["alerts"][0]["message"]
