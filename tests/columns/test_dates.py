"""Dates and times as they are typed, and what can be odd about them."""

import re
from datetime import datetime, timedelta
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import oddrow
from oddrow.columns.cells import Cells
from oddrow.columns.dates import parse_dates

FORMATS = {
    "%Y-%m-%d %H:%M:%S": None,
    "%Y-%m-%dT%H:%M:%SZ": None,
    "%Y/%m/%d %H:%M:%S": None,
    "%d.%m.%Y %H:%M:%S": "dmy",
    "%d/%m/%y %H:%M:%S": "dmy",
    "%m/%d/%Y %I:%M:%S %p": "mdy",
    "%d-%b-%Y %H:%M:%S": None,
    "%B %d, %Y at %I:%M:%S %p": None,
    "%a, %d %b %Y %H:%M:%S +0000": None,
}


def days(moment):
    return (moment - datetime(1970, 1, 1)).total_seconds() / 86_400


@pytest.fixture(scope="module")
def office():
    """Payments made on weekdays, in office hours, over 40 weeks."""
    rng = np.random.default_rng(0)
    day, minute = 7 * rng.integers(40, size=2000) + rng.integers(5, size=2000), rng.integers(480, 1020, 2000)
    paid = [
        datetime(2024, 1, 1) + timedelta(days=int(d), minutes=int(m))
        for d, m in zip(day, minute, strict=True)
    ]
    return pl.DataFrame({"paid": paid, "amount": rng.lognormal(4, 0.5, 2000)})


@pytest.fixture(scope="module")
def office_scores(office):
    return oddrow.scan(office).rows["score"]


@pytest.fixture(scope="module")
def office_model(office):
    return oddrow.fit(office)


@given(st.datetimes(datetime(1970, 1, 1), datetime(2049, 1, 1)), st.sampled_from(list(FORMATS)))
def test_a_typed_date_reads_back(moment, form):
    found = parse_dates(Cells(pl.Series([moment.strftime(form)])), FORMATS[form])
    assert found.tolist() == [days(moment.replace(microsecond=0))]


@pytest.mark.parametrize(
    "text",
    [
        "3. März 2024",
        "3 mars 2024",
        "3 de marzo de 2024",
        "March 3rd, 2024",
        "2024年3月3日",
        "2024-03-03T02:00+02:00",
    ],
)
def test_other_languages_and_zones(text):
    assert parse_dates(Cells(pl.Series([text])), None).tolist() == [days(datetime(2024, 3, 3))]
    assert oddrow.schema(pl.DataFrame({"x": [text] * 3})).kinds == {"x": "datetime"}


def test_only_days_of_the_calendar_are_dates():
    def expected(year, month, day):
        try:
            return days(datetime(year, month, day))
        except ValueError:
            return np.nan

    dates = list(product([1900, 2000, 2023, 2024], range(14), range(33)))
    found = parse_dates(Cells(pl.Series([f"{d}/{m}/{y}" for y, m, d in dates])), "dmy")
    assert_array_equal(found, [expected(*date) for date in dates])


@pytest.mark.parametrize("text", ["2 juni", "1/2/inf", "1/2/2024 13:10 pm", "1/2/2024 10:60", "1/2/024"])
def test_what_lacks_a_year_or_shows_no_time_is_no_date(text):
    assert np.isnan(parse_dates(Cells(pl.Series([text])), "dmy")).all()


@pytest.mark.parametrize("form", FORMATS)
def test_every_spelling_gives_the_scores_of_real_datetimes(office, office_scores, form):
    spelled = office.with_columns(pl.col("paid").dt.to_string(form))
    assert oddrow.scan(spelled).rows["score"].equals(office_scores)


def test_an_order_that_nothing_settles_is_an_error_that_names_the_option():
    table = pl.DataFrame({"day": [f"{d:02}/{m:02}/2024" for d in range(1, 13) for m in (2, 3)]})
    with pytest.raises(oddrow.OddrowError, match=r"day or the month first.*date_order"):
        oddrow.schema(table)
    assert "from 2024-02-01 to 2024-03-12" in oddrow.schema(table, date_order="dmy")["day"].why


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("2024-03-05 03:10", "the time of paid is 03:10; usually 08:"),
        ("2024-03-10 11:00", "the weekday of paid is Sunday"),
        ("1924-03-05 11:00", "paid is 1924-03-05 11:00, probably a mistyped date: 2024-03-05 11:00"),
        ("2204-03-05 11:00", "paid is 2204-03-05 11:00, probably a mistyped date: 2024-03-05 11:00"),
        ("2024-02-30 11:00", 'paid is "2024-02-30 11:00"; not a date or time'),
    ],
)
def test_an_odd_hour_weekday_or_instant_is_found_under_the_columns_name(office_model, cell, reason):
    found = office_model.score(pl.DataFrame({"paid": [cell], "amount": [55.0]})).rows
    assert found["column"][0] == "paid"
    assert found["reason"][0].startswith(reason)


def test_dates_after_the_training_period_are_usual(office, office_model):
    later = office.with_columns(pl.col("paid") + timedelta(weeks=104))
    found = office_model.score(later).rows
    assert found["is_outlier"].mean() <= 0.005
    assert (found["p_value"] <= 0.01).mean() < 0.03


def test_the_hours_on_both_sides_of_midnight_are_neighbours():
    step = np.arange(8000)
    warmth = 20 + 3 * np.sin(step * 2 * np.pi / 144) + np.random.default_rng(0).normal(0, 0.3, 8000)
    times = [datetime(2025, 1, 1) + timedelta(minutes=10 * int(i)) for i in step]
    assert oddrow.scan(pl.DataFrame({"time": times, "warmth": warmth.round(1)})).rows["is_outlier"].sum() <= 3


def test_shipping_long_before_ordering_is_found():
    rng = np.random.default_rng(0)
    ordered, delay = rng.integers(20_000, 20_365, 3000), np.r_[-12, rng.integers(15, size=2999)]
    table = pl.DataFrame({"ordered": ordered, "shipped": ordered + delay}).cast(pl.Int32).cast(pl.Date)
    found = oddrow.scan(table).rows
    assert found["is_outlier"].arg_true().to_list() == [0]
    assert re.search("after shipped|before ordered", found["reason"][0])


@pytest.fixture(scope="module")
def day_first(office):
    return oddrow.fit(office.with_columns(pl.col("paid").dt.to_string("%d/%m/%Y")))


def test_a_few_month_first_dates_do_not_change_how_the_others_are_read(day_first):
    usual = pl.DataFrame({"paid": [f"0{day}/11/2024" for day in (4, 5, 6, 7, 8)] * 20, "amount": 55.0})
    slips = pl.DataFrame({"paid": ["11/13/2024", "11/14/2024", "11/15/2024"], "amount": 55.0})
    found = day_first.score(pl.concat([usual, slips])).rows
    assert found.head(100).equals(day_first.score(usual).rows)
    assert found["is_outlier"].arg_true().to_list() == [100, 101, 102]


def test_a_month_first_date_with_other_separators_is_a_finding(day_first):
    cells = [*(f"{day}/11/2024" for day in range(18, 23)), "11 25 2024"]
    found = day_first.score(pl.DataFrame({"paid": cells, "amount": 55.0})).rows
    assert found["is_outlier"].arg_true().to_list() == [5]


@pytest.mark.parametrize("last", [13, 30])
def test_a_table_in_another_order_needs_the_option(day_first, last):
    days = [day for day in range(1, last + 1) if datetime(2024, 11, day).weekday() < 5] * 5
    american = pl.DataFrame({"paid": [f"11/{day:02}/2024" for day in days], "amount": 55.0})
    with pytest.raises(oddrow.OddrowError, match=r"'paid'.*reads dates as dmy.*date.order.*mdy"):
        day_first.score(american)
    assert not day_first.score(american, date_order="mdy").rows["is_outlier"].any()


def test_being_later_is_no_finding_given_another_column():
    def month(number):
        rng = np.random.default_rng(number)
        card = rng.choice(["batch", "a", "b", "c"], 2000)
        day = np.where(card == "batch", rng.integers(3, 7, 2000), rng.integers(1, 31, 2000))
        dates = [f"2017-{number}-{d:02}" for d in day]
        return pl.DataFrame({"card": card, "date": dates, "amount": rng.normal(50, 5, 2000)})

    assert oddrow.fit(month(10)).score(month(11)).rows["is_outlier"].sum() <= 2


def test_a_column_with_a_marker_may_have_nulls_too():
    cells = [f"2024-03-{day:02}" for day in range(1, 29)] * 3 + ["open"] * 20 + [None]
    assert oddrow.schema(pl.DataFrame({"paid": cells})).kinds == {"paid": "datetime"}


@pytest.mark.parametrize("marker", ["9999-12-31", "open", "0000-00-00"])
@pytest.mark.parametrize("share", [0.03, 0.7])
def test_a_repeated_marker_is_a_level_beside_the_dates(office, marker, share):
    marked = np.random.default_rng(0).random(len(office)) < share
    cells = np.where(marked, marker, office["paid"].dt.to_string("%Y-%m-%d"))
    cells[0], marked[0] = "2204-03-05", False
    result = oddrow.scan(office.with_columns(paid=cells))
    assert result.model.schema.kinds["paid"] == "datetime"
    assert result.rows["column"][0] == "paid"
    assert "paid" not in result.rows["column"].filter(marked)
