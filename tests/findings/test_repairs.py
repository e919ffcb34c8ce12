"""What is suggested, and what cleaning changes and leaves."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import oddrow
from tests.findings.columns import cost

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


def test_an_identifier_is_cleaned_only_if_it_is_ill_formed_and_its_row_gives_it(rng):
    part = rng.integers(8, size=1500)
    names = np.array(["bolt", "washer", "spring", "bracket", "hinge", "rivet", "gasket", "clamp"])[part]
    codes = [f"{name[:2]}-{number}04" for name, number in zip(names, part, strict=True)]
    given = [codes[0].replace("-", "x"), codes[1][:-1] + "9", *codes[2:]]
    table = pl.DataFrame({"part_id": given, "part": names, "cost": cost(rng, 1500)})
    result = oddrow.scan(table)
    assert result.model.schema["part_id"].identifies
    assert result.cleaned()["part_id"][:2].to_list() == [codes[0], given[1]]


def test_a_suggestion_keeps_every_digit(rng):
    lengths = list(map(repr, rng.normal(500, 20, 2000).tolist()))
    lengths[:2] = "501.6456005417244", "497.123456789012"
    given = ["-501.6456005417244", "497123.456789012", *lengths[2:]]
    found = oddrow.scan(pl.DataFrame({"length": given, "cost": cost(rng, 2000)})).findings
    assert found["suggestion"].to_list() == lengths[:2]


@pytest.mark.parametrize(
    "write",
    [
        lambda when: f"{when.month}/{when.day}/{when.year}",
        lambda when: f"{when:%d.%m.%Y %H:%M}",
        lambda when: f"{when:%Y/%m/%d %H:%M:%S}+00",
        lambda when: f"{when:%d %b %Y %I:%M %p}",
        lambda when: f"${when.toordinal() % 9000:,}.50",
    ],
)
def test_a_value_that_the_row_gives_is_written_as_its_column_is(rng, write):
    batch = np.r_[7, rng.integers(40, size=1999)]
    true = [write(datetime(2024, 1, 3) + timedelta(days=5 * b, minutes=131 * b)) for b in batch.tolist()]
    table = pl.DataFrame({"batch": [f"batch {b}" for b in batch], "due": ["#REF!", *true[1:]]})
    assert oddrow.scan(table).findings.filter(row=0)["suggestion"].to_list() == [true[0]]


def test_a_true_level_that_its_row_contradicts_gets_a_suggestion_but_is_not_overwritten(table_t):
    table = table_t.clone()
    row = (table["country"] == "DE").arg_max()
    table[row, "currency"] = "JPY"
    result = oddrow.scan(table)
    assert result.findings.filter(row=row, column="currency")["suggestion"].to_list() == ["EUR"]
    assert result.cleaned()["currency"][row] == "JPY"


def test_a_number_that_no_slip_explains_is_not_overwritten(rng):
    part = np.r_[3, rng.integers(20, size=2999)]
    price = 10.5 + 7 * part
    price[0] = 88.25
    result = oddrow.scan(pl.DataFrame({"part": [f"part {p}" for p in part], "price": price}))
    assert result.findings.filter(row=0, column="price")["suggestion"].to_list() == ["31.50"]
    assert result.cleaned()["price"][0] == 88.25


def test_a_filler_is_blanked_and_not_given_the_commonest_level(rng):
    status = ["???", *rng.choice(["delivered", "returned"], 1999, p=[0.96, 0.04])]
    cleaned = oddrow.scan(pl.DataFrame({"status": status, "cost": cost(rng, 2000)})).cleaned()
    assert cleaned["status"].to_list() == [None, *status[1:]]


def test_an_identifier_that_only_looks_like_a_filler_is_not_blanked(rng):
    stops = np.r_[999, 992, 1006, rng.permutation(13_000)[:2997] + 10_000]
    table = pl.DataFrame({"stop_id": stops, "cost": cost(rng, 3000)})
    result = oddrow.scan(table)
    assert result.findings.filter(row=0)["cause"].to_list() == ["filler"]
    assert result.cleaned().equals(table)


def test_a_rare_phrase_is_not_overwritten_for_having_its_own_form(rng):
    station = np.r_[0, rng.integers(30, size=2999)]
    weather = np.where(station < 27, "No significant weather present at this time.", "Mist, Smoke").tolist()
    weather[0] = "Smoke"
    table = pl.DataFrame({"station": [f"station {s}" for s in station], "weather": weather})
    result = oddrow.scan(table)
    assert result.findings.filter(row=0)["suggestion"].to_list() == [weather[1]]
    assert result.cleaned().equals(table)


def test_a_level_is_not_changed_to_one_with_other_digits(rng):
    line = np.r_[0, rng.integers(6, size=2999)]
    belts = [f"conveyor belt {11 * (each + 1)}" for each in line]
    belts[0] = "conveyor belt 17"
    table = pl.DataFrame({"line": [f"line {'abcdef'[each]}" for each in line], "belt": belts})
    result = oddrow.scan(table)
    assert result.findings.filter(row=0)["suggestion"].to_list() == ["conveyor belt 11"]
    assert result.cleaned().equals(table)


def test_a_common_level_is_no_typo_of_another(rng):
    departments = np.array(["Eng", "Sales", "HR", "Ops", "Fin"])
    offices, own = np.array(["Berlin", "London", "Paris", "Madrid", "Zurich"]), rng.integers(5, size=3000)
    given = np.where(rng.random(3000) < 0.06, rng.integers(5, size=3000), own)
    table = pl.DataFrame({"dept": departments[given], "office": offices[own], "cost": cost(rng, 3000)})
    result = oddrow.scan(table)
    assert "office" in result.findings["column"]
    assert "typo" not in result.findings["cause"]
    assert result.cleaned()["office"].equals(table["office"])


def test_a_rare_tier_of_ten_times_the_usual_fee_is_not_overwritten(rng):
    fees = rng.choice([0, 0.5, 1, 5, 10], 3000, p=[0.3, 0.2, 0.46, 0.02, 0.02])
    table = pl.DataFrame({"fee_pct": fees, "cost": cost(rng, 3000)})
    result = oddrow.scan(table)
    assert "scale" in result.findings["cause"]
    assert result.cleaned().equals(table)


@pytest.mark.parametrize(
    ("name", "form"), [("net amount", "{:.0f}"), ("x", "{:.0f} €"), ("Betrag", "{:.2f}")]
)
def test_a_lone_refund_keeps_its_sign_but_a_height_does_not(rng, name, form):
    amounts, heights = cost(rng, 2000) + 5, rng.normal(170, 9, 2000).round(2)
    amounts[0], heights[1] = -60.37, -171.25
    table = pl.DataFrame({name: [*map(form.format, amounts)], "height": heights})
    result = oddrow.scan(table)
    assert result.findings.filter(pl.col("row") < 2)["cause"].to_list() == ["sign", "sign"]
    assert result.cleaned().equals(table.with_columns(pl.col("height").abs()))


def test_an_identifier_that_is_read_as_a_number_is_not_rescaled(rng):
    numbers = rng.normal(500_000, 20_000, 2000).round()
    numbers[0] *= 100
    table = pl.DataFrame({"part_id": numbers, "cost": cost(rng, 2000)})
    result = oddrow.scan(table, types={"part_id": "number"})
    assert result.findings.filter(row=0)["cause"].to_list() == ["scale"]
    assert result.cleaned().equals(table)
    assert oddrow.scan(table.rename({"part_id": "mass"})).cleaned()["mass"][0] == numbers[0] / 100
