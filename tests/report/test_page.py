"""What a reader sees and does."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import oddrow
from oddrow.detectors import DETECTORS

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")

FLAGGED = "#rows tbody tr:not(.spared)"


def column(page, name):
    place = page.locator("#rows th").all_text_contents().index(name) + 1
    return page.locator(f"{FLAGGED} td:nth-child({place})").all_text_contents()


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
    assert sum(map(int, page.locator(".cause .count").all_text_contents())) == len(flagged)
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


def test_a_cause_filters_the_rows(opened, orders):
    page = opened(orders)
    cause = page.locator(".cause").first
    cause.click()
    expect(page.locator("#rows tbody tr")).to_have_count(int(cause.locator(".count").inner_text()))
    assert set(page.locator("td.what b").all_text_contents()) == {cause.locator("b").inner_text()}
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
    expect(page.locator("#status")).to_have_text("0 flagged")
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
    page.locator(FLAGGED).nth(2).locator("td").first.click()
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
        row.locator("td").first.click()
        expect(page.locator("aside figure").first.locator(".box, .bars, .pair")).to_be_visible()
        assert "nan" not in page.locator("aside").inner_html()


def test_a_quota_is_told_apart_from_the_threshold(opened):
    page = opened(oddrow.scan(parcels(300), "rbm", top=130))
    assert flagged_in_histogram(page) == (300, 130)
    expect(page.locator("#scores")).to_contain_text("up to the 130 asked for")
    expect(page.locator(FLAGGED)).to_have_count(100)
    page.click("#more")
    expect(page.locator(FLAGGED)).to_have_count(130)


def test_the_highest_rows_are_listed_when_none_is_flagged(opened):
    page = opened(oddrow.scan(parcels(100), "rbm", top=0))
    expect(page.locator("#causes")).to_contain_text("No row is flagged")
    expect(page.locator("#rows tbody tr")).to_have_count(10)
    expect(page.locator("aside")).to_contain_text("Not flagged")


@pytest.mark.parametrize("rows", [0, 1])
def test_a_table_of_next_to_no_rows(opened, rows):
    page = opened(oddrow.fit(parcels(100), "rbm").score(parcels(100).head(rows)))
    expect(page.locator("h1")).to_contain_text(f"0 of {rows} row")
    expect(page.locator("#rows tbody tr")).to_have_count(rows)


def test_id_chooses_the_column_that_names_a_row(opened, orders):
    assert opened(orders, id="country").locator("#rows th").nth(1).inner_text() == "country"


def test_a_phone_needs_no_sideways_scrolling_and_shows_a_row_on_demand(opened, orders):
    page = opened(orders, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("aside")).to_be_hidden()
    page.locator(f"{FLAGGED} td").first.click()
    expect(page.locator("aside h3")).to_be_in_viewport()
    page.click("#close")
    expect(page.locator("aside")).to_be_hidden()


def test_a_second_wrong_cell_is_marked_and_no_ordinary_one(opened, table_t):
    row = table_t.head(1).with_columns(amount=1e9, items=pl.lit("many"))
    page = opened(oddrow.fit(table_t).score(row))
    assert page.locator("td.also").count() == 1
