"""What a reader sees, and how rows are found."""

import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import oddrow
from oddrow.detectors import DETECTORS
from tests.report.reading import FLAGGED, column

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


def flagged_in_histogram(page):
    titles = page.locator(".plot > i").evaluate_all("bars => bars.map(bar => bar.title)")
    counts = np.array([title.replace(",", "").split()[::2] for title in titles], dtype=int)
    return tuple(counts.sum(axis=0))


def parcels(rows=1500):
    rng = np.random.default_rng(0)
    size = rng.choice(["letter", "box", "pallet"], rows)
    weights = np.select([size == "letter", size == "box"], [0.1, 5], 300) * rng.lognormal(0, 0.2, rows)
    carriers = np.select([size == "letter", size == "box"], ["post", "van"], "lorry")
    return pl.DataFrame(
        {"size": size, "class": np.char.upper(size), "carrier": carriers, "kg": weights.round(3)}
    )


def test_the_overview_accounts_for_every_row(opened, orders):
    page, flagged = opened(orders), orders.rows.filter("is_outlier")
    expect(page.locator("h1")).to_contain_text(f"{len(flagged)} of 3,000 rows flagged")
    assert sum(map(int, page.locator("#groups .count").all_text_contents())) == len(flagged)
    assert flagged_in_histogram(page) == (3000, len(flagged))
    expect(page.locator(".threshold")).to_have_text(
        f"threshold {orders.model.plan.calibration.threshold:.1f}"
    )
    assert page.locator("#columns tbody th").all_text_contents() == list(orders.model.schema.kinds)
    expect(page.locator("#left-out")).not_to_contain_text("Left out")


def test_flagged_rows_are_listed_from_the_top_with_the_blamed_cell_marked(opened, orders):
    page = opened(orders)
    flagged = orders.rows.filter("is_outlier").sort("score", descending=True, maintain_order=True)
    assert column(page, "line") == [str(line) for line in flagged["line"]]
    assert column(page, "order_id")[0] == f"A-{flagged['line'][0] - 1:05}"
    marked = page.locator(f"{FLAGGED} .most").evaluate_all("cells => cells.map(cell => cell.cellIndex)")
    names = page.locator("#rows th").all_text_contents()
    assert [names[place] for place in marked] == [name for name in flagged["column"] if name != "order_id"]


def test_a_group_filters_the_rows(opened, orders):
    page = opened(orders)
    group = page.locator("#groups .choice").first
    group.click()
    expect(page.locator("#rows tbody tr")).to_have_count(int(group.locator(".count").inner_text()))
    assert set(page.locator(".brief b").all_text_contents()) == {group.locator("b").inner_text()}
    page.click("#clear")
    expect(page.locator(FLAGGED)).to_have_count(orders.rows["is_outlier"].sum())


def test_a_cell_leads_to_the_other_rows_that_hold_the_same(opened):
    page = opened(oddrow.scan(parcels(100), "rbm", top=40))
    size, sizes = column(page, "size")[0], column(page, "size")
    page.locator("#cells dd").first.get_by_text(f"{sizes.count(size)} flagged").click()
    assert column(page, "size") == [size] * sizes.count(size)
    expect(page.locator("#clear")).to_have_text(f"size is {size}")


def test_search_finds_words_in_any_cell(opened, orders):
    page = opened(orders)
    page.fill("#search", "BOOSK typo")
    assert column(page, "goods") == ["boosk"]
    expect(page.locator("aside")).to_contain_text('may be a typo for "books"')
    page.fill("#search", "no such thing")
    expect(page.locator("#status")).to_have_text("0 flagged rows")
    expect(page.locator("aside")).to_be_hidden()


def test_numbers_and_dates_sort_by_value_however_they_are_written(opened):
    amounts = ["-2,5", "9,75", "10,5", "1.200,25", ""]
    days = ["28.12.2024", "13.01.2025", "02.02.2025", "01.03.2025", "20.03.2025"]
    table = pl.DataFrame({"amount": amounts * 8, "day": days * 8})
    page = opened(oddrow.scan(table, "rbm", top=40))
    for name, order in [("amount", amounts), ("amount", [*amounts[3::-1], ""]), ("day", days)]:
        page.locator("#rows th", has_text=name).click()
        assert list(dict.fromkeys(column(page, name))) == order


def test_rows_are_chosen_by_click_and_by_arrow_keys(opened, orders):
    page = opened(orders)
    lines = column(page, "line")
    page.locator(FLAGGED).nth(2).locator("td").nth(1).click()
    expect(page.locator("aside h3")).to_contain_text(f"Line {lines[2]} ")
    page.keyboard.press("ArrowDown")
    expect(page.locator("aside h3")).to_contain_text(f"Line {lines[3]} ")
    reason = orders.explain(int(lines[3]) - 2)["reason"][0]
    expect(page.locator("aside figure p").first).to_have_text(reason)


def test_odd_cells_are_drawn_against_comparable_rows(opened):
    new = pl.DataFrame(
        [("box", "BOX", "van", 5000.0), ("box", "BOX", "van", 0.9), ("box", "BOX", "post", 5.0)],
        schema=parcels().columns,
        orient="row",
    )
    page = opened(oddrow.fit(parcels()).score(new, top=3))
    figure = page.locator("aside figure").first

    def left(selector):
        return figure.locator(selector).bounding_box()["x"]

    page.fill("#search", "5000")
    expect(figure.locator("figcaption")).to_contain_text("comparable rows")
    expect(figure.locator(".box b")).to_contain_text("times the median")
    assert left(".range") < left(".median") < left(".gap") < left(".own")
    page.fill("#search", "0.9 low")
    assert left(".own") < left(".range")
    page.fill("#search", "post")
    assert figure.locator(".bars div").all_text_contents() == ["van100%", "post0 rows"]
    expect(figure.locator(".own")).to_contain_text("post")


def test_a_prediction_from_the_faulty_cell_is_not_drawn_as_a_second_fault(opened, orders):
    page = opened(orders)
    page.fill("#search", "A-00804")
    expect(page.locator("aside")).to_contain_text("weight_kg is 470")
    expect(page.locator("aside")).not_to_contain_text("given weight_kg")


@pytest.mark.parametrize("method", DETECTORS)
def test_every_method_draws_every_sort_of_cell(opened, method):
    new = pl.DataFrame({"size": ["box", "crate", None, "box"], "kg": ["1e300", "5", "", "heavy"]})
    new = new.with_columns(pl.lit("BOX").alias("class"), carrier=pl.lit("van"))
    table = parcels(150).with_columns(pl.when(pl.int_range(150) > 3).then(pl.col("size", "kg")))
    page = opened(oddrow.fit(table, method).score(new, top=4))
    for row in page.locator("#rows tbody tr").all():
        row.locator("td").nth(1).click()
        expect(page.locator("aside figure").first.locator(".box, .bars, .pair").last).to_be_visible()
        assert "nan" not in page.locator("aside").inner_html()


def test_a_quota_is_told_apart_from_the_threshold(opened):
    page = opened(oddrow.scan(parcels(300), "rbm", top=130))
    assert flagged_in_histogram(page) == (300, 130)
    expect(page.locator("#scores")).to_contain_text("up to the 130 asked for")
    expect(page.locator(f"{FLAGGED}:visible")).to_have_count(100)
    page.click("#more")
    expect(page.locator(f"{FLAGGED}:visible")).to_have_count(130)


def test_the_highest_rows_are_listed_when_none_is_flagged(opened):
    page = opened(oddrow.scan(parcels(100), "rbm", top=0))
    expect(page.locator("#groups")).to_contain_text("No row is flagged")
    expect(page.locator("#rows tbody tr")).to_have_count(10)
    expect(page.locator("aside")).to_contain_text("Not flagged")
    expect(page.locator("#rows .most, #rows .also, .brief mark")).to_have_count(0)
    assert not re.search("too (high|low)|unexpected", page.locator("#rows").inner_text())


@pytest.mark.parametrize("rows", [0, 1])
def test_a_table_of_next_to_no_rows(opened, rows):
    page = opened(oddrow.fit(parcels(100), "rbm").score(parcels(100).head(rows)))
    expect(page.locator("h1")).to_contain_text(f"0 of {rows} row")
    expect(page.locator("#rows tbody tr")).to_have_count(rows)


def test_id_chooses_the_column_that_names_a_row(opened, orders):
    assert opened(orders, id="country").locator("#rows th").nth(2).inner_text() == "country"


def test_a_phone_needs_no_sideways_scrolling_and_shows_a_row_on_demand(opened, orders):
    page = opened(orders, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    broken = "cells => cells.filter(cell => cell.offsetHeight > 1.5 * 21).length"
    assert page.locator("#columns tbody th, #columns td:nth-child(2)").evaluate_all(broken) == 0
    expect(page.locator("aside")).to_be_hidden()
    page.locator(f"{FLAGGED} td").nth(1).click()
    expect(page.locator("aside h3")).to_be_in_viewport()
    page.click("#close")
    expect(page.locator("aside")).to_be_hidden()


def test_a_second_wrong_cell_is_marked_and_no_ordinary_one(opened, table_t):
    row = table_t.head(1).with_columns(amount=1e9, items=pl.lit("many"))
    page = opened(oddrow.fit(table_t).score(row))
    assert page.locator("td.also").count() == 1
    reasons = page.locator("aside .reason").all_text_contents()
    assert {reason.split()[0] for reason in reasons} == {"amount", "items"}


def test_a_finding_shows_its_suggestion_and_confidence(opened, orders):
    page, [found] = opened(orders), orders.findings.filter(value="boosk").to_dicts()
    page.fill("#search", "boosk")
    expect(page.locator(f"{FLAGGED} .brief ins")).to_have_text("books")
    assert float(column(page, "confidence")[0][:-1]) == pytest.approx(100 * found["confidence"], abs=1)
    assert page.locator("aside .pair dd").all_text_contents() == [
        "boosk",
        "books",
        *column(page, "confidence"),
    ]


def test_a_ledger_leads_with_alerts_and_is_ordered_by_what_is_at_stake(opened, audited, payments):
    page, amounts = opened(audited), payments["amount"].filter(audited.rows["is_outlier"])
    parts = page.locator("main section").evaluate_all("parts => parts.map(part => part.id)")
    assert parts[:6] == ["alerts", "groups", "values", "entities", "repeats", "rows"]
    assert page.locator("#alerts li span").all_text_contents() == audited.alerts["message"].to_list()
    assert column(page, "at stake") == [f"{amount:,.2f}" for amount in amounts.sort(descending=True)]
    stakes = [float(text.replace(",", "")) for text in page.locator("#groups .stake").all_text_contents()]
    assert stakes == sorted(stakes, reverse=True)
    assert sum(stakes) == pytest.approx(amounts.sum())


def test_repeats_and_entities_lead_to_their_rows_flagged_or_not(opened, audited):
    page = opened(audited)
    page.locator("#repeats .choice").first.click()
    assert column(page, "row", "#rows tbody tr") == ["11", "1201", "1202"]
    expect(page.locator("aside")).to_contain_text("This row is repeated later")
    for place in (0, 2):
        page.locator("#entities .choice").nth(place).click()
        vendors = column(page, "vendor", "#rows tbody tr")
        assert len(vendors) >= 10
        assert set(vendors) == {audited.entities["vendor"][place]}


def test_a_chosen_column_shows_its_commonest_values_among_the_flagged_rows(opened, audited, payments):
    page, flagged = opened(audited), payments.filter(audited.rows["is_outlier"])
    page.select_option("#values select", "goods")
    shown = page.locator("#values .choice:visible")
    counts = zip(*(shown.locator(part).all_text_contents() for part in ("bdi", ".count")), strict=True)
    assert {value: int(count) for value, count in counts} == dict(flagged["goods"].value_counts().rows())
    shown.filter(has_text="ink").click()
    assert column(page, "goods") == flagged.filter(goods="ink")["goods"].to_list()


def test_exact_matches_come_first_and_numbers_are_found_as_they_are_shown(opened, audited, payments):
    page = opened(audited)
    page.fill("#search", "v3")
    vendors, exact = column(page, "vendor", "#rows tbody tr"), column(page, "vendor", "#rows tr.exact")
    assert set(exact) == {"v3"}
    assert vendors[: len(exact)] == exact
    assert {"v3"}.isdisjoint(rest := vendors[len(exact) :]) and rest
    page.fill("#search", f"{payments['amount'].max():,.2f}")
    assert column(page, "amount", "#rows tr.exact") == [f"{payments['amount'].max():g}"]


def test_the_search_box_and_the_list_agree_after_going_back(opened, orders):
    page = opened(orders)
    page.fill("#search", "boosk")
    page.keyboard.press("Enter")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#search")).to_have_value("boosk")
    assert column(page, "goods") == ["boosk"]


def test_a_typo_late_in_a_long_cell_is_shown_and_found(opened):
    start = "patients who were given the first of the medicines that are usual for "
    table = parcels(600).with_columns(measure=start + pl.col("size") + " trouble (lvsd)")
    row = table.filter(size="letter").head(1).with_columns(pl.col("measure").str.replace("lett", "lxtt"))
    page = opened(oddrow.fit(table).score(row))
    page.fill("#search", "lvsd")
    expect(page.locator(".brief mark")).to_contain_text("lxtter")
    expect(page.locator("td.most")).to_contain_text("lxtter")
    expect(page.locator("#cells .most")).to_have_text(row["measure"][0])


def test_hebrew_values_keep_their_places_and_invisible_characters_show(opened):
    usual, other = "\u05d7\u05d9\u05e4\u05d4", "\u05e2\u05db\u05d5"
    table = parcels(600).with_columns(pl.col("carrier").replace({"van": usual, "post": other}))
    box = table.filter(size="box").head(1)
    new = pl.concat([box.with_columns(carrier=pl.lit(other)), box.with_columns(size=pl.lit("bo\u200bx"))])
    page = opened(oddrow.fit(table).score(new, top=2))
    assert "bo\\u200bx" in column(page, "size")
    page.fill("#search", other)
    first, second = page.locator("aside .reason").first.locator("bdi").all()[:2]
    assert (first.inner_text(), second.inner_text()) == (other, usual)
    assert first.bounding_box()["x"] < second.bounding_box()["x"]


def test_a_figure_counts_the_rows_with_the_value_as_its_reason_does(opened, payments):
    page = opened(oddrow.scan(payments.with_columns(goods=pl.col("vendor").reverse()), top=400))
    checked = 0
    for text, own in page.locator("td figure:has(.bars .own)").evaluate_all(
        "all => all.map(each => ['.reason', '.own > :last-child'].map(s => each.querySelector(s).innerText))"
    ):
        if said := re.search(r"this value in (?:only )?(none|\d) of", text):
            assert own.split()[0] == said[1].replace("none", "0")
            checked += 1
    assert checked
