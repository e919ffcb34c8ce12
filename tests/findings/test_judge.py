"""What the judge flags and leaves alone, and what it says."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import oddrow
from benchmarks.speed.tables import wide
from tests.findings.columns import cost, days

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


def scanned(wrong, others=2, **columns):
    """The findings in the rows that are wrong, all of which are flagged."""
    result = oddrow.scan(pl.DataFrame(columns))
    flagged = set(result.rows["is_outlier"].arg_true())
    assert set(wrong) <= flagged
    assert len(flagged - set(wrong)) <= others
    return result.findings.filter(pl.col("row").is_in(list(wrong)))


def test_fillers_do_not_vouch_for_each_other_and_are_one_group(rng):
    height, weight = rng.normal(64, 2.5, 1000).round(), rng.normal(130, 18, 1000).round()
    height[:30], weight[:30] = 99, 999
    found = scanned(range(30), height=height, weight=weight).filter(column="weight")
    assert (len(found), found["group"].n_unique(), found["cause"][0]) == (30, 1, "filler")
    assert found["reason"][0].startswith("weight is 999, probably a code for missing (30 rows); ")


def test_a_detached_spike_at_zero_is_a_filler_but_zeros_that_belong_are_not(rng):
    pressure = rng.normal(72, 11, 800).round()
    pressure[:35] = 0
    refund = cost(rng, 800) * (rng.random(800) < 0.3)
    found = scanned(range(35), pressure=pressure, visits=rng.poisson(3, 800), refund=refund)
    assert set(found.select("column", "cause").rows()) == {("pressure", "filler")}


def test_a_gross_change_in_a_constant_column(rng):
    [found] = scanned([7], price=np.where(np.arange(400) == 7, 2495, 24.95), cost=cost(rng, 400)).to_dicts()
    assert (found["cause"], found["suggestion"]) == ("scale", "24.95")
    assert found["reason"].startswith("price is 2495, about 100 times too large: 24.95 would fit")


def test_a_value_past_the_end_of_a_scale_is_a_slip_but_one_in_a_thinning_tail_is_not(rng):
    rating, visits = rng.integers(1, 6, 2000), rng.geometric(0.6, 2000)
    rating[5], visits[6] = 9, 9
    [found] = scanned([5], 0, rating=rating, visits=visits, cost=cost(rng, 2000)).to_dicts()
    assert found["reason"].startswith("rating is 9") and "1 to 5" in found["reason"]


def test_two_zeros_among_twenty_tight_readings(rng):
    scanned([3, 12], 0, reading=rng.normal(50, 0.4, 20).round(2) * ~np.isin(np.arange(20), [3, 12]))


def test_an_order_that_all_other_rows_keep(rng):
    start, stay = rng.integers(900, size=2000), rng.integers(120, size=2000)
    stay[::400] = -rng.integers(1, 6, 5)
    found = scanned(
        range(0, 2000, 400), start=days(start), end=days(start + stay), ward=rng.choice(list("ABC"), 2000)
    )
    assert set(found["cause"]) == {"order"}
    assert found["reason"].str.contains(r"that is (before start|after end) \(20.*unlike 99.7% of rows").all()


def test_small_legitimate_groups_are_left_alone(rng):
    group = rng.choice(5, 1800, p=[0.8, 0.1, 0.05, 0.03, 0.02])
    blank = rng.random(1800) < 0.05
    flags = {
        name: pl.Series(np.where(blank, np.nan, group == place), nan_to_null=True)
        for place, name in enumerate("abcd", 1)
    }
    scanned([], **flags, cost=cost(rng, 1800))


def test_a_column_may_have_several_forms(rng):
    def postcode():
        form = rng.choice(
            ["A9 9AA", "A99 9AA", "AA9 9AA", "AA99 9AA", "AA9A 9AA"], p=[0.04, 0.12, 0.38, 0.43, 0.03]
        )
        return "".join(
            rng.choice(list({"A": "BDEGHLNPRSTW", "9": "123456789"}.get(sign, " "))) for sign in form
        )

    scanned([0, 1], postcode=["75008", "ask Joe", *(postcode() for _ in range(1998))], cost=cost(rng, 2000))


def test_credit_notes_are_a_group_and_the_huge_amount_comes_first(rng):
    credit = np.arange(3000) < 60
    amount = cost(rng, 3000) * np.where(credit, -1, 1)
    amount[70] = 4e6
    scanned(
        [70], invoice=[f"{'R' * int(c)}{700_000 + row // 8}" for row, c in enumerate(credit)], amount=amount
    )


def test_a_peak_on_every_first_is_usual_but_not_on_another_day(rng):
    dates = days(range(1400))
    peaks = np.array([day.day == 1 or day == date(2024, 5, 17) for day in dates])
    scanned(
        [dates.index(date(2024, 5, 17))],
        day=dates,
        invoices=(rng.normal(800, 50, 1400) * np.where(peaks, 5, 1)).round(),
    )


def test_a_common_length_of_code_is_no_fault(rng):
    vendors = np.r_[rng.integers(2000, 9999, 2500), rng.integers(10_000, 50_000, 500)]
    table = pl.DataFrame(
        {"vendor": rng.choice(vendors, 12_000), "paid": rng.choice(["card", "transfer"], 12_000)}
    )
    assert oddrow.scan(table, types={"vendor": "category"}).rows["is_outlier"].mean() < 0.003


def test_a_catch_all_code_of_four_nines_is_no_fault(rng):
    vendors = np.minimum(2000 + rng.zipf(1.3, 6000), 9999)
    scanned([], vendor_id=vendors, paid=rng.choice(["card", "transfer"], 6000))


def test_an_absurd_number_ranks_before_a_stray_capital(rng):
    wind, origin = rng.gamma(4, 2.6, 5000).round(1), rng.choice(["Newark", "Kennedy", "Laguardia"], 5000)
    wind[0], origin[1] = 1048.4, "NEwark"
    found = scanned([0, 1], wind=wind, origin=origin)
    assert found["confidence"][0] > found["confidence"][1]


def test_the_row_decides_among_equally_near_levels(rng):
    code = rng.integers(1, 6, 600)
    names = np.array(["", "aspirin", "beta blocker", "statin", "oxygen", "heparin"])[code]
    codes = [f"ami-{'x' if row == 0 else number}" for row, number in enumerate(code)]
    assert scanned([0], measure=codes, name=names)["suggestion"].to_list() == [f"ami-{code[0]}"]


def test_a_suggestion_is_in_the_columns_own_notation(rng):
    euros = [f"{amount:,.2f} €".translate(str.maketrans(",.", ".,")) for amount in rng.normal(1500, 90, 500)]
    dates = [f"{day:%d.%m.%Y}" for day in days(rng.integers(300, size=500))]
    euros[0], dates[1] = "151.250,00 €", "17.03.2202"
    assert scanned([0, 1], euros=euros, day=dates)["suggestion"].to_list() == ["1.512,50 €", "17.03.2022"]


def test_flags_scores_and_confidence_agree(example_result):
    first = example_result.findings.unique("row", keep="first", maintain_order=True)
    scores = example_result.rows["score"].gather(first["row"]).to_numpy()
    assert (first["confidence"] > 0.5).all()
    assert np.allclose(1 / (1 + np.exp(10 - scores)), first["confidence"])


def test_a_focus_judges_and_ranks_only_its_columns_with_the_rest_as_context(example, example_result, method):
    result = oddrow.scan(example, method, focus=["amount"], top=30)
    assert set(result.findings["column"]) == {"amount"}
    assert result.rows["is_outlier"].sum() == 30
    if method == "auto":
        own = example_result.findings.filter(column="amount")
        assert oddrow.scan(example, focus="amount").findings.equals(own)
        assert own["reason"].str.contains("currency is JPY").any()


def test_a_focus_must_be_modelled(example):
    with pytest.raises(oddrow.OddrowError, match="which is ignored"):
        oddrow.fit(example, focus=["amount"], ignore=["amount"])


def test_arrivals_after_midnight_are_usual(rng):
    leaves = rng.integers(6 * 60, 23 * 60, 3000)
    arrives = (leaves + rng.integers(90, 130, 3000)) % 1440
    table = pl.DataFrame({"leaves": leaves, "arrives": arrives}).select(pl.all() // 60 * 100 + pl.all() % 60)
    result = oddrow.scan(table)
    assert result.model.schema["arrives"].why.startswith("times of day")
    assert result.rows["is_outlier"].sum() <= 2
    assert oddrow.schema(pl.DataFrame({"n": rng.integers(2400, size=3000)}))["n"].why.startswith("numbers")


def test_negative_amounts_are_credits_if_some_vendors_have_them_and_slips_if_they_fall_at_random(rng):
    vendor, amount = rng.integers(40, size=6000), cost(rng, 6000)

    def flagged(chance):
        negative = rng.random(6000) < chance
        table = pl.DataFrame(
            {"vendor": [f"vendor {v}" for v in vendor], "amount": amount * (1 - 2 * negative)}
        )
        return oddrow.scan(table).rows["is_outlier"].filter(negative).mean()

    assert flagged(0.25 * (vendor < 3)) < 0.1
    assert flagged(0.02) > 0.9


def test_a_price_of_99_among_other_common_prices_is_no_filler(rng):
    prices = np.where(rng.random(4000) < 0.2, rng.choice([25, 49, 50, 99, 100, 150], 4000), cost(rng, 4000))
    scanned([], price=prices, shop=rng.choice(["north", "south"], 4000))


def test_a_region_with_codes_of_its_own_is_not_cleaned(rng):
    measures = np.array(["heart-1", "heart-2", "lung-1", "lung-2", "kidney-1", "skin-4", "bone-7", "eye-3"])
    measure, state = np.r_[measures, rng.choice(measures, 1000)], np.array(["ak"] * 8 + ["al"] * 1000)
    table = pl.DataFrame({"state": state, "measure": measure}).with_columns(
        code=pl.format("{}_{}", "state", "measure")
    )
    table[-1, "code"] = table["code"][-1].replace("-", "x")
    cleaned = oddrow.scan(table).cleaned()
    assert cleaned["code"][:8].equals(table["code"][:8])
    assert cleaned["code"][-1] == f"al_{measure[-1]}"


def test_hundreds_of_columns_do_not_add_up_to_flags(rng):
    assert oddrow.scan(wide(120)(rng, 3000)).rows["is_outlier"].mean() <= 0.002


def test_a_rare_code_of_one_letter_is_no_typo_to_be_cleaned(rng):
    table = pl.DataFrame({"type": ["Y", *rng.choice(list("PAD"), 19_999, p=[0.99, 0.005, 0.005])]})
    result = oddrow.scan(table.with_columns(cost=cost(rng, 20_000)))
    assert "typo" not in result.findings["cause"]
    assert result.cleaned()["type"][0] == "Y"


def test_round_payments_in_a_heavy_tail_are_no_slips(rng):
    amount = rng.lognormal(5, 2, 20_000).round(2)
    amount[amount > 30_000] = amount[amount > 30_000].round(-4)
    scanned([], 4, amount=amount, vendor=[f"vendor {v}" for v in rng.integers(60, size=20_000)])


def test_a_long_table_without_slips_lowers_confidence_but_keeps_a_gross_one(rng):
    def confidence(rows, share):
        weight = rng.normal(70, 9, rows).round(1)
        table = pl.DataFrame(
            {"weight": weight, "cost": cost(rng, rows) * np.where(rng.random(rows) < share, -1, 1)}
        )
        model = oddrow.fit(table)
        [check] = (check for check in model.plan.checks if check.name() == "slips")
        return check.cleanness, model.score(table[:1].with_columns(weight=7030.0, cost=50.0)).findings[
            "confidence"
        ][0]

    (short, _), (long, sure), (dirty, _) = confidence(500, 0), confidence(40_000, 0), confidence(40_000, 0.02)
    assert dirty == 0 <= short < 0.1 < 1 < long < np.log(10)
    assert sure > 0.9


def test_a_screen_that_finds_nothing_is_muted_and_a_gross_cell_is_still_seen(rng):
    bulk = rng.random(4000) < 0.08
    table = pl.DataFrame(
        {"sort": np.where(bulk, "bulk", "retail"), "cost": cost(rng, 4000) * np.where(bulk, 300, 1)}
    )
    model = oddrow.fit(table)
    [check] = (check for check in model.plan.checks if check.name() == "slips")
    assert "cost below its bulk" in check.muted
    new = pl.DataFrame(
        {"sort": ["bulk"] * 2 + ["retail"] * 3, "cost": [15_000.25, 9e7, -50.25, 54.123456, 0.05]}
    )
    assert model.score(new).rows["is_outlier"].to_list() == [False, True, True, True, True]


def test_a_serial_number_far_from_the_others_is_found_in_a_scan_but_is_usual_in_new_rows(rng):
    table = pl.DataFrame(
        {"record_id": np.where(np.arange(1003) == 361, 362_000, np.arange(1, 1004)), "cost": cost(rng, 1003)}
    )
    result = oddrow.scan(table)
    [found] = result.findings.filter(column="record_id").to_dicts()
    assert (found["row"], found["reason"]) == (361, "record_id is 362000; most others run from 120 to 890")
    assert result.cleaned().equals(table)
    assert (
        "record_id"
        not in result.model.score(table.with_columns(pl.col("record_id") + 5000)).findings["column"]
    )


def test_a_flag_that_its_row_contradicts_is_not_called_a_typo(rng):
    plan = np.r_[0, rng.integers(6, size=2999)]
    covered = ["N", *np.where(plan[1:] < 5, "Y", "N")]
    found = scanned(
        [0],
        plan=[f"plan {'abcdef'[p]}" for p in plan],
        covered=covered,
        fee=(plan + 1) * 40 + rng.normal(0, 3, 3000).round(1),
    )
    assert found.select("column", "cause").rows() == [("covered", "unexpected")]


@pytest.mark.parametrize("wrong", [1, 30])
@pytest.mark.parametrize(
    ("name", "values", "cell", "reason"),
    [
        ("birthMonth", [*map(str, range(1, 13))], "13", "birthMonth is 13; its scale ends at 12"),
        ("birthMonth", [*map(str, range(1, 13))], "0", "birthMonth is 0; its scale begins at 1"),
        ("passed (%)", [*map(str, range(101))], "130", "passed (%) is 130; its scale ends at 100"),
        ("passed", [f"{n}%" for n in range(101)], "108%", "passed is 108%; its scale ends at 100%"),
    ],
)
def test_a_number_past_the_scale_that_its_name_gives(rng, wrong, name, values, cell, reason):
    cells = [cell] * wrong + rng.choice(values, 1500 - wrong).tolist()
    found = scanned(range(wrong), cost=cost(rng, 1500), **{name: cells})
    assert set(found["column"]) == {name}
    assert found["reason"][0].startswith(reason.partition(";")[0])
    assert found["reason"][0].endswith(reason.partition(";")[2])


def test_a_name_gives_no_scale_where_the_values_run_on(rng):
    columns = {
        "percent of target": rng.normal(85, 8, 2000).round(1),
        "month of tenure": rng.geometric(0.25, 2000),
        "term month": rng.choice([3, 6, 12, 24], 2000, p=[0.3, 0.3, 0.37, 0.03]),
        "pay": rng.choice(["100%", "150%", "200%"], 2000, p=[0.88, 0.09, 0.03]),
        "fiscal month": rng.integers(1, 14, 2000),
        "weekday": rng.choice(7, 2000, p=[0.02, 0.19, 0.19, 0.19, 0.19, 0.19, 0.03]),
        "calls per month": np.append(rng.integers(1, 13, 1980), [13] * 20),
    }
    assert len(scanned([], others=0, **columns)) == 0


def test_exceptions_to_a_dependency_that_fall_at_random_are_flagged_however_many_the_groups(rng):
    product, names = rng.integers(40, size=4000), np.array(["tools", "paint", "garden", "timber", "lamps"])
    department = names[(product + np.append(rng.integers(1, 5, 80), [0] * 3920)) % 5]
    scanned(range(80), product=[f"P{n:02}" for n in product], department=department, cost=cost(rng, 4000))


@pytest.mark.parametrize("wrong", [1, 40])
def test_an_address_without_its_at_sign(rng, wrong):
    addresses = [f"{'x' * rng.integers(3, 9)}.{row}{'.@'[row >= wrong]}example.com" for row in range(2000)]
    found = scanned(range(wrong), contact=addresses, cost=cost(rng, 2000))
    assert found["reason"][0].endswith("others are e-mail addresses")
