"""Faults that are too common to flag row by row."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import oddrow

ROWS = 3000
STATES = {"AL": "Alabama", "CO": "Colorado", "IA": "Iowa", "OH": "Ohio", "TX": "Texas", "UT": "Utah"}


def table(seed, fault=None):
    rng = np.random.default_rng(seed)
    bad, codes = rng.random(ROWS) < 1 / 7, rng.choice(list(STATES), ROWS)
    days = [date(2023, 1, 1) + timedelta(int(day)) for day in rng.integers(100, size=ROWS) + 100 * seed]
    amounts, rates = rng.lognormal(6.5, 1, ROWS), rng.normal(0.06, 0.01, ROWS)
    columns = {
        "date": [day.isoformat() for day in days],
        "temperature": rng.normal(20, 4, ROWS).round(1),
        "pressure": rng.normal(75, 10, ROWS).round(),
        "rate": [f"{rate:.3f}" for rate in rates],
        "weight": [f"{weight:.1f} kg" for weight in rng.normal(70, 9, ROWS)],
        "length": rng.normal(1.7, 0.1, ROWS).round(2),
        "supplier": rng.choice(["Acme Ltd", "Globex", "Initech"], ROWS),
        "invoice": [f"INV-{number}" for number in rng.permutation(ROWS) + 10_000],
        "code": codes,
        "state": [STATES[code] for code in codes],
        "amount": amounts.round(2),
    }
    faults = {
        "filler": ("temperature", -999),
        "zero": ("pressure", 0),
        "percent": ("rate", [f"{rate:.3f}%" for rate in rates]),
        "pounds": ("weight", [f"{weight:.1f} lb" for weight in rng.normal(154, 20, ROWS)]),
        "centimetres": ("length", 100 * columns["length"]),
        "dates": ("date", [day.strftime("%d %b %Y") for day in days]),
        "spelling": ("supplier", np.char.upper(columns["supplier"])),
        "form": ("invoice", [code.replace("INV-", "2023/") for code in columns["invoice"]]),
        "dependency": ("state", rng.permutation(columns["state"])),
        "burst": ("date", days[0].isoformat()),
        "limit": ("amount", np.where(amounts > 1000, rng.uniform(2400, 2500, ROWS), amounts).round(2)),
    }
    if fault:
        name, cells = faults[fault]
        columns[name] = np.where(bad, cells, columns[name])
    return pl.DataFrame(columns)


@pytest.mark.parametrize(
    ("fault", "check", "columns"),
    [
        ("filler", "filler", ["temperature"]),
        ("zero", "filler", ["pressure"]),
        ("percent", "notation", ["rate"]),
        ("pounds", "notation", ["weight"]),
        ("centimetres", "notation", ["length"]),
        ("dates", "notation", ["date"]),
        ("spelling", "spelling", ["supplier"]),
        ("form", "form", ["invoice"]),
        ("dependency", "dependency", ["state", "code"]),
        ("burst", "burst", ["date"]),
        ("limit", "limit", ["amount"]),
    ],
)
def test_a_common_fault_is_one_alert(fault, check, columns):
    [alert] = oddrow.scan(table(0, fault)).alerts.to_dicts()
    assert alert["check"] == check
    assert alert["column"] in columns
    assert alert["rows"] == pytest.approx(ROWS / 7, rel=0.7 if fault == "limit" else 0.25)
    assert f"{alert['rows']:,} rows" in alert["message"]


@pytest.mark.parametrize("epoch", ["0001-01-01", "1900-01-01", "1970-01-01"])
def test_the_first_day_of_a_calendar_is_a_filler(epoch):
    days = [str(date(2023, 1, 1) + timedelta(day)) for day in range(100)] + [epoch] * 20
    alerts = oddrow.scan(pl.DataFrame({"date": days}), "holoentropy", accept=["repeat"]).alerts
    assert alerts.select("check", "column", "rows").rows() == [("filler", "date", 20)]


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_table_has_no_alert(seed):
    assert oddrow.scan(table(seed)).alerts.is_empty()


def test_a_letter_in_the_place_of_a_digit_is_no_second_form():
    rng = np.random.default_rng(0)
    tails = [f"N{n}" if n % 5 else f"N{n // 100}UW" for n in rng.permutation(90_000)[:ROWS] + 10_000]
    assert oddrow.scan(pl.DataFrame({"tail": tails, "seats": rng.normal(150, 30, ROWS)})).alerts.is_empty()


def test_two_scales_that_a_category_accounts_for_are_no_alert(table_t):
    assert oddrow.scan(table_t).alerts.is_empty()


@pytest.fixture(scope="module")
def clean_model():
    return oddrow.fit(table(0), time="date")


@pytest.mark.parametrize("fault", ["filler", "spelling", "limit"])
def test_score_raises_only_what_the_history_lacked(clean_model, fault):
    load = table(1, fault)
    assert oddrow.fit(table(0, fault), time="date").score(load).alerts.is_empty()
    assert len(clean_model.score(load).alerts) == 1


def alerts_of(**columns):
    costs = np.random.default_rng(0).lognormal(4, 0.5, len(next(iter(columns.values())))).round(2)
    return oddrow.scan(pl.DataFrame(columns | {"cost": costs}), accept=["repeat"]).alerts["message"].to_list()


@pytest.mark.parametrize(("rows", "short"), [(2000, 40), (2000, 200), (20_000, 400)])
def test_postcodes_that_lost_their_leading_zero(rows, short):
    rng = np.random.default_rng(0)
    codes = np.append(rng.integers(1000, 9000, short), rng.integers(10_000, 99_999, rows - short))
    [message] = alerts_of(zip=rng.permutation(codes))
    assert f"zip is malformed in {short} rows" in message
    assert message.endswith("others have 5 digits")


def test_serial_numbers_that_gained_a_digit_are_no_alert():
    assert not alerts_of(customer_id=np.random.default_rng(0).integers(900, 5000, ROWS))


def test_a_run_of_broken_addresses_at_the_top_of_a_long_table():
    addresses = [f"user{n}{'.' if n < 400 else '@'}example.org" for n in range(20_000)]
    [message] = alerts_of(contact=addresses)
    assert message.startswith("contact is malformed in 400 rows (2%)")


def test_ranges_that_a_spreadsheet_turned_into_dates_but_not_months_that_are_meant():
    rng = np.random.default_rng(0)
    [message] = alerts_of(
        ages=rng.choice(["<1", "4-Jan", "9-May", "Oct-14", "15-19", "20+"], ROWS),
        period=rng.choice(["2021/22", "2022/23", "2023/24", "Apr-24"], ROWS),
    )
    assert message.startswith("ages seems turned into dates by a spreadsheet")


def test_a_fee_that_few_rows_pay_has_no_filler():
    rng = np.random.default_rng(0)
    assert not alerts_of(fee=rng.normal(500, 20, ROWS).round() * (rng.random(ROWS) < 0.05))


def test_a_typed_column_of_true_and_false_has_one_spelling_of_each():
    assert not alerts_of(active=np.random.default_rng(0).random(ROWS) < 0.5)


def test_postcodes_of_another_country_are_not_short():
    rng = np.random.default_rng(0)
    abroad = rng.random(ROWS) < 0.03
    codes = np.where(abroad, rng.integers(1000, 9000, ROWS), rng.integers(10_000, 99_999, ROWS))
    assert not alerts_of(postcode=codes, country=np.where(abroad, "AT", "DE"))
    assert alerts_of(postcode=codes, state=np.where(abroad, "MA", "TX"))
