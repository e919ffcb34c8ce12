"""Numbers as they are typed in different countries."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oddrow
from oddrow.columns.cells import Cells
from oddrow.columns.numerals import parse_numbers, widened

AMOUNTS = [1234.5, 0.25, -17.0, 98765.43, 3.0, 1000000.0, -2500.75, 12.5, 640.1, 7.07, 55.0]
STYLES = {  # thousands mark, decimal mark, pattern, and pattern below zero
    "US": (",", ".", "${}", "-${}"),
    "accounts": (",", ".", " {} ", "({})"),
    "German": (".", ",", "{} €", "-{} €"),
    "French": ("\N{NARROW NO-BREAK SPACE}", ",", "{}", "\N{MINUS SIGN}{}"),
    "Swiss": ("'", ".", "CHF {}", "CHF -{}"),
    "Swedish": (" ", ",", "kr {}", "kr -{}"),
    "SAP": (".", ",", "{}", "{}-"),
    "unit": ("", ".", "{} kg", "-{} kg"),
}


def typed(number, style):
    group, mark, positive, negative = STYLES[style]
    digits = f"{abs(number):,.2f}".translate({ord(","): group, ord("."): mark})
    return (negative if number < 0 else positive).format(digits)


def read(cells, **options):
    table = pl.DataFrame({"x": cells})
    return (
        oddrow.schema(table, **options)
        .parse(table.to_arrow(compat_level=pl.CompatLevel.oldest()).to_batches()[0])
        .encoded.values[0]
        .tolist()
    )


@given(st.lists(st.integers(-(10**13), 10**13), min_size=1, max_size=8), st.sampled_from(list(STYLES)))
def test_a_typed_number_reads_back(cents, style):
    cells = Cells(pl.Series([typed(c / 100, style) for c in cents]))
    assert parse_numbers(cells, STYLES[style][1], ("kg",)).tolist() == [c / 100 for c in cents]


@given(st.lists(st.text(max_size=12), min_size=1, max_size=8), st.sampled_from(".,"))
def test_text_without_digits_is_never_a_finite_number(texts, mark):
    numbers = parse_numbers(Cells(pl.Series(texts)), mark)
    assert all(
        any(map(str.isdigit, text))
        for text, number in zip(texts, numbers, strict=True)
        if np.isfinite(number)
    )


@given(st.floats(-1e12, 1e12), st.floats(1e-3, 1e12))
def test_a_rounded_range_holds_the_exact_one(low, width):
    wide_low, wide_high = widened(low, low + width)
    slack = 1e-8 * width + 1e-15 * abs(low)
    assert low - width / 9 <= wide_low <= low + slack
    assert low + width - slack <= wide_high <= low + width * 10 / 9


@pytest.mark.parametrize("style", STYLES)
def test_the_notation_is_found_from_the_column(style):
    assert read([typed(amount, style) for amount in AMOUNTS]) == AMOUNTS


def test_percentages_are_shares():
    assert read(["12.3%", "5%", "0.1 %", "100%"]) == [0.123, 0.05, 0.001, 1]


def test_a_mark_that_nothing_settles_is_an_error_that_names_the_option():
    cells = ["1,234", "5,678", "9,012", "3,456"]
    with pytest.raises(oddrow.OddrowError, match=r"'1,234' could be 1234 or 1\.234.*decimal="):
        read(cells)
    assert read(cells, decimal=",") == [1.234, 5.678, 9.012, 3.456]


def test_another_column_can_settle_the_mark():
    schema = oddrow.schema(pl.DataFrame({"x": ["1,234", "5,678", "9,012"], "y": ["1,5", "2,25", "3,5"]}))
    assert "decimal comma" in schema["x"].why


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        *((cell, "not a number") for cell in ("twelve", "12,5,0", "1O.5")),
        ("#DIV/0!", "a spreadsheet's error"),
    ],
)
def test_a_cell_that_is_no_number_is_a_finding_even_if_only_new_rows_have_it(table_t, cell, words):
    new = table_t.head(3).with_columns(amount=pl.Series(["50.5", cell, "NA"]))
    reasons = oddrow.fit(table_t).score(new).rows["reason"]
    assert reasons[1] == f'amount is "{cell}"; {words}'
    assert reasons[2].startswith("amount is blank")


def test_new_rows_in_another_notation_need_the_option(table_t):
    model = oddrow.fit(table_t)
    german = table_t.with_columns(amount=pl.Series([typed(amount, "German") for amount in table_t["amount"]]))
    with pytest.raises(oddrow.OddrowError, match=r"'amount'.*decimal point.*decimal"):
        model.score(german)
    assert model.score(german, decimal=",").rows.equals(model.score(table_t).rows)


def test_a_few_decimal_commas_do_not_change_how_the_other_rows_are_read(table_t):
    model = oddrow.fit(table_t)
    usual = (
        table_t.filter(country="US").head(60).with_columns(amount=pl.format("{}.125", pl.int_range(30, 90)))
    )
    slips = usual.head(4).with_columns(amount=pl.Series(["41,5", "42,5", "43,5", "44,5"]))
    found = model.score(pl.concat([usual, slips])).rows
    assert found.head(60).equals(model.score(usual).rows)
    assert found["reason"][60:].to_list() == [
        f'amount is "{cell}"; has a decimal comma, unlike the others' for cell in slips["amount"]
    ]


@pytest.mark.parametrize("marker", ["<0.6", "*", "ND"])
@pytest.mark.parametrize("share", [0.02, 0.3, 0.9])
def test_a_repeated_marker_is_a_level_beside_the_numbers(marker, share):
    rng = np.random.default_rng(0)
    cells = np.where(rng.random(1500) < share, marker, rng.normal(5, 1, 1500).round(2).astype(str))
    cells[:2] = "950.00", "five"
    result = oddrow.scan(pl.DataFrame({"nitrate": cells, "site": rng.choice(list("ABC"), 1500)}))
    assert result.model.schema.kinds["nitrate"] == "number"
    assert result.rows["is_outlier"][:2].all()
    assert not result.rows["is_outlier"].filter(cells == marker).any()


def test_huge_floats_are_numbers():
    masses = np.random.default_rng(0).normal(2e30, 1e29, 200)
    table = pl.DataFrame({"typed": masses, "written": [f"{mass:.3e}" for mass in masses]})
    assert oddrow.schema(table).kinds == {"typed": "number", "written": "number"}


@pytest.mark.parametrize("types", [None, {"x": "number"}])
def test_spellings_of_one_unit_are_one_unit_but_another_unit_is_not(types):
    cells = [f"{10 + n}.5 {unit}" for n, unit in enumerate(["oz", "oz.", "OZ.", "ounce", "ounces"] * 3)]
    *found, other = read([*cells, "3.5 kg"], types=types)
    assert found == [10.5 + n for n in range(15)]
    assert np.isnan(other)


def test_a_range_below_zero_does_not_start_like_a_formula():
    longitudes = np.r_[74.0, np.random.default_rng(0).normal(-74, 0.1, 500)]
    assert oddrow.scan(pl.DataFrame({"x": longitudes})).rows["expected"][0].startswith("from -74.")


def test_a_frame_may_hold_nulls_beside_markers():
    table = pl.DataFrame(
        {"level": [*map(str, np.random.default_rng(0).normal(50, 9, 100).round(1)), *["<5"] * 20, None]}
    )
    assert oddrow.schema(table).kinds == {"level": "number"}
