"""Loads against their history."""

import numpy as np
import polars as pl
import pytest

import oddrow

TUESDAY = 99
c = pl.col


def checks(result):
    return set(result.alerts.select("check", "column").rows())


def test_healthy_days_raise_no_alert_as_the_seasons_pass(model, day):
    results = [model.score(day(number)) for number in range(84, 264, 3)]
    assert [result.alerts.rows() for result in results if len(result.alerts)] == []
    assert pl.concat(result.rows for result in results)["is_outlier"].mean() < 0.005


def test_a_load_may_span_an_hour_or_a_month(model, day):
    assert checks(model.score(pl.concat(map(day, range(90, 120))))) == set()
    for _, hour in day(TUESDAY).group_by(c("at").dt.hour()):
        assert checks(model.score(hour)) == set()
    flood = day(TUESDAY, 5000).filter(c("at").dt.hour() == 9)
    assert checks(model.score(flood)) == {("rows", None)}


def test_a_few_stray_dates_do_not_stretch_a_load(model, day):
    assert checks(model.score(pl.concat([day(TUESDAY), day(90, 3), day(300, 1)]))) == set()


@pytest.mark.parametrize(
    ("change", "check", "column", "words"),
    [
        (lambda t: t.clear(), "empty", None, "no rows"),
        (lambda t: t.gather_every(10), "rows", None, r"\d\d rows for 2023-04-11, usually \d\d\d"),
        (lambda t: t.head(len(t) // 8), "rows", None, "usually"),
        (lambda t: pl.concat([t, t]), "repeat", None, r"\(50%, usually 0%\)"),
        (lambda t: t.with_columns(c("at").dt.offset_by("-4w")), "stale", "at", "ends on 2023-03-26"),
        (lambda t: t.with_columns(note=pl.lit("x")), "added", "note", "new column"),
        (lambda t: t.with_columns(amount=None), "blank", "amount", "100% of rows, usually 0%"),
        (lambda t: t.with_columns(at=None), "blank", "at", "100% of rows"),
        (lambda t: t.with_columns(amount=pl.lit("#REF!")), "unreadable", "amount", "#REF!"),
        (lambda t: t.with_columns(amount=30.0), "constant", "amount", '"30" in 100%'),
        (lambda t: t.with_columns(c("weight") * 2.2), "scale", "weight", r"2\.\d+ times larger"),
        (lambda t: t.with_columns(c("counter") * 100), "scale", "counter", "moved on"),
        (lambda t: t.with_columns(-c("amount")), "sign", "amount", "negative in 100%"),
        (lambda t: t.with_columns(c("city").str.head(3)), "cut", "city", "3 characters, usually 10"),
        (
            lambda t: t.with_columns(c("city").replace("Dublin", "Cork")),
            "renamed",
            "city",
            '"Cork".*"Dublin"',
        ),
        (
            lambda t: t.filter(c("city") != "Copenhagen"),
            "lost",
            "city",
            '"Copenhagen", which usually has 20%',
        ),
        (
            lambda t: t.with_columns(
                city=pl.when(c("amount") > 40).then(pl.lit("Frankfurt")).otherwise("city")
            ),
            "new",
            "city",
            "Frankfurt",
        ),
        (
            lambda t: t.with_columns(c("payment").replace({"card": "cash", "cash": "card"})),
            "mix",
            "payment",
            "usually 7",
        ),
        (
            lambda t: t.with_columns(amount=pl.when(c("weight") > 2).then(-999).otherwise("amount")),
            "filler",
            "amount",
            "-999",
        ),
    ],
)
def test_a_broken_load_raises_its_alert(model, day, change, check, column, words):
    alerts = model.score(change(day(TUESDAY))).alerts
    assert alerts.filter(c("check") != "rows" if check == "repeat" else True).select(
        "check", "column"
    ).rows() == [(check, column)]
    assert alerts.filter(check=check)["message"].str.contains(words).all()


@pytest.mark.parametrize("pair", [("amount", "weight"), ("city", "payment")])
def test_swapped_columns_are_both_named(model, day, pair):
    swapped = day(TUESDAY).rename(dict([pair, pair[::-1]]))
    assert checks(model.score(swapped)) == {("swapped", name) for name in pair}


def test_a_swap_of_numbers_that_are_much_alike_is_seen_in_their_order():
    rng = np.random.default_rng(0)
    net = rng.lognormal(4, 1, 3000)
    table = pl.DataFrame({"net": net, "gross": net * rng.uniform(1.05, 1.2, 3000)})
    load = table.tail(500).rename({"net": "gross", "gross": "net"})
    assert checks(oddrow.fit(table.head(2500)).score(load)) == {("swapped", "net"), ("swapped", "gross")}


def test_a_small_level_among_thousands_is_noticed_if_its_new_name_has_another_form():
    vendors = np.random.default_rng(0).integers(1000, 3000, 21_000).astype(str)
    table = pl.DataFrame({"vendor_id": vendors, "amount": np.random.default_rng(1).lognormal(4, 1, 21_000)})
    model, load = oddrow.fit(table.head(20_000)), table.tail(1000)
    assert checks(model.score(load)) == set()
    renamed = load.with_columns(
        vendor_id=pl.when(pl.int_range(1000) < 20).then(pl.lit("V-17")).otherwise("vendor_id")
    )
    assert checks(model.score(renamed)) == {("new", "vendor_id")}


def test_a_day_that_is_missing_from_a_week_is_named(model, day):
    [alert] = model.score(pl.concat(day(n) for n in range(98, 105) if n != 100)).alerts.to_dicts()
    assert (alert["check"], alert["column"]) == ("skipped", "at")
    assert "2023-04-12" in alert["message"]


def test_a_table_with_one_date_a_month_is_checked_month_by_month():
    def month(number, rows=200):
        amounts = np.random.default_rng(number).lognormal(5, 1, rows)
        return pl.DataFrame({"date": f"{2020 + number // 12}-{number % 12 + 1:02}-01", "amount": amounts})

    model = oddrow.fit(pl.concat(map(month, range(24))), time="date")
    assert (
        checks(model.score(month(25))) == checks(model.score(pl.concat(map(month, range(24, 30))))) == set()
    )
    assert checks(model.score(month(25, 20))) == {("rows", None)}
    assert checks(model.score(pl.concat(map(month, [24, 25, 27])))) == {("skipped", "date")}


def test_what_varied_in_the_history_may_vary_in_a_load(day):
    def gappy(number):
        return day(number).with_columns(weight=pl.when(c("amount") > 10 * (number % 4)).then("weight"))

    model = oddrow.fit(pl.concat(map(gappy, range(40))), time="at")
    assert checks(model.score(gappy(43))) == set()
    assert checks(model.score(day(43).with_columns(weight=None))) == {("blank", "weight")}


def test_without_a_time_columns_are_still_checked_and_rows_are_not_counted(table_t):
    model = oddrow.fit(table_t.head(1500))
    assert model.replay is None
    assert checks(model.score(table_t.tail(40))) == checks(model.score(table_t.tail(500))) == set()
    assert checks(model.score(table_t.tail(500).with_columns(c("amount") * 10_000))) == {("scale", "amount")}


def test_many_odd_rows_raise_an_alert_where_each_column_looks_as_usual(table_t):
    shuffled = table_t.with_columns(c("currency").shuffle(0))
    assert oddrow.fit(table_t).score(shuffled).alerts["check"].to_list() == ["flagged"]


def test_an_accepted_alert_does_not_hide_the_odd_rows_of_other_columns(table_t):
    model, load = (
        oddrow.fit(table_t),
        table_t.with_columns(items=pl.when(pl.int_range(2000) >= 300).then("items")),
    )
    assert checks(model.score(load)) == {("blank", "items")}
    assert checks(model.score(load, accept=["blank"])) == set()
    shuffled = load.with_columns(c("currency").shuffle(0))
    assert model.score(shuffled, accept=["blank"]).alerts["check"].to_list() == ["flagged"]


def test_columns_that_move_on_are_recognised_and_their_gross_faults_still_flagged(model, day):
    assert set(model.schema.moving_by_name) == {"counter", "month", "outside", "product"}
    load = day(200)
    load[3, "outside"], load[5, "counter"] = -999, 99_999_999
    found = model.score(load).findings
    assert {(3, "outside"), (5, "counter")} <= set(found.select("row", "column").rows())


@pytest.mark.parametrize("days", [20, 45])
def test_a_calendar_column_moves_on_even_if_the_history_hardly_shows_it(day, days):
    def dated(number):
        return day(number).select(
            "at", "amount", "month", year=c("at").dt.year(), quarter=c("at").dt.quarter()
        )

    result = oddrow.fit(pl.concat(map(dated, range(days))), time="at").score(dated(470))
    assert checks(result) == set()
    assert result.rows["is_outlier"].sum() <= 1


def test_levels_that_are_given_new_meanings_explain_nothing_about_later_rows():
    def timetable(number):
        rng, routes = np.random.default_rng(number), np.arange(60)
        times = [
            np.random.default_rng([route, (number + route) // 60]).integers(300, 1300) for route in routes
        ]
        rows = {"route": [f"R{route}" for route in routes], "leaves": times, "load": rng.normal(50, 9, 60)}
        return pl.DataFrame(rows).with_columns(date=pl.date(2023, 1, 1) + pl.duration(days=number))

    model = oddrow.fit(pl.concat(map(timetable, range(90))), time="date")
    assert model.score(timetable(200)).rows["is_outlier"].sum() <= 1


def test_a_row_scores_the_same_alone_and_in_a_broken_load(model, day):
    load = day(150)
    whole = model.score(pl.concat([load, day(10), load])).rows
    assert pl.concat(model.score(load[row]).rows for row in range(5)).equals(whole.head(5))


def test_the_replay_counts_the_periods_that_were_broken(model, history):
    assert model.replay == (84, 0)
    broken = c("at").dt.ordinal_day() == 40
    spoiled = history.with_columns(amount=pl.when(~broken).then("amount"))
    assert oddrow.fit(spoiled, time="at").replay == (84, 1)


def test_the_time_is_inferred_with_a_notice_but_not_from_a_date_of_birth(history):
    with pytest.warns(oddrow.OddrowNotice, match="'at' is taken as the time"):
        assert oddrow.fit(history.head(3000)).schema.time == "at"
    assert oddrow.fit(history.head(3000).rename({"at": "birth_date"})).schema.time is None


def test_an_ignored_time_still_dates_the_rows(history, day):
    model = oddrow.fit(history, time="at", ignore=["at"])
    assert checks(model.score(day(150))) == set()
    assert checks(model.score(day(10))) == {("stale", "at")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "city"}, "`time` names 'city', which holds no dates"),
        ({"time": "att"}, "Did you mean 'at'"),
        ({"key": ["city", "amont"]}, "`key` names the column 'amont'"),
        ({"by": "cty"}, "`by` names the column 'cty'"),
        ({"like": 3}, "must be a model"),
    ],
)
def test_a_bad_option_is_refused(day, options, message):
    with pytest.raises(oddrow.OddrowError, match=message):
        oddrow.fit(day(0), **options)


def test_an_accepted_check_raises_no_alert(model, day):
    load = day(TUESDAY).gather_every(10).with_columns(amount=None)
    assert checks(model.score(load, accept=["rows"])) == {("blank", "amount")}
    assert checks(model.score(load, columns={"amount": {"accept": ["blank"]}})) == {("rows", None)}


def test_like_reuses_settings_and_options_override_them(history):
    old = oddrow.fit(history.head(2000), "holoentropy", {"till": "text"}, ["queue"], time="at", by="city")
    new = oddrow.fit(history.tail(2000), like=old, by="payment")
    assert (new.method, new.schema.kinds["till"], new.schema.time) == ("holoentropy", "text", "at")
    assert "queue" not in new.schema.kinds
    assert new.score(history.tail(100)).entities.columns[0] == "payment"
