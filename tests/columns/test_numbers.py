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
        .encode(table.to_arrow(compat_level=pl.CompatLevel.oldest()).to_batches()[0])
        .encoded.values[0]
        .tolist()
    )


@given(st.lists(st.integers(-(10**13), 10**13), min_size=1, max_size=8), st.sampled_from(list(STYLES)))
def test_a_typed_number_reads_back(cents, style):
    cells = Cells(pl.Series([typed(c / 100, style) for c in cents]))
    assert parse_numbers(cells, STYLES[style][1], "kg").tolist() == [c / 100 for c in cents]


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
    with pytest.raises(oddrow.OddrowError, match=r"'1,234' could be 1234 or 1\.234.*--decimal"):
        read(cells)
    assert read(cells, decimal=",") == [1.234, 5.678, 9.012, 3.456]


def test_another_column_can_settle_the_mark():
    schema = oddrow.schema(pl.DataFrame({"x": ["1,234", "5,678", "9,012"], "y": ["1,5", "2,25", "3,5"]}))
    assert "decimal comma" in schema["x"].why


@pytest.mark.parametrize("cell", ["twelve", "#DIV/0!", "12,5,0", "1O.5"])
def test_a_cell_that_is_no_number_is_a_finding_even_if_only_new_rows_have_it(table_t, cell):
    new = table_t.head(3).with_columns(amount=pl.Series(["50.5", cell, "NA"]))
    reasons = oddrow.fit(table_t).score(new).rows["reason"]
    assert reasons[1] == f'amount is "{cell}"; not a number'
    assert reasons[2].startswith("amount is blank")


def test_new_rows_may_come_in_another_notation(table_t):
    model = oddrow.fit(table_t)
    german = table_t.with_columns(amount=pl.Series([typed(amount, "German") for amount in table_t["amount"]]))
    assert model.score(german).rows.equals(model.score(table_t).rows)
