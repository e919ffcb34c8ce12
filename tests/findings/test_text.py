"""Faults that show in a cell's text alone, in whatever kind of column."""

import numpy as np
import polars as pl
import pytest

import oddrow

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")

ROWS = 2000


@pytest.fixture(scope="module")
def shops():
    rng = np.random.default_rng(1)
    syllables = ["ka", "lo", "mi", "ren", "to", "sa", "vil", "don", "ber", "u"]

    def name():
        sizes = rng.integers(2, 5, rng.integers(2, 6))
        return " ".join("".join(rng.choice(syllables, size)) for size in sizes)

    def takes():
        return "; ".join(rng.choice(["cash", "card", "cheque"], rng.integers(1, 4), replace=False))

    return pl.DataFrame(
        {
            "shop_id": [str(number) for number in rng.permutation(900_000)[:ROWS] * 997 + 100_000_000],
            "name": [name().upper() for _ in range(ROWS)],
            "zip": rng.choice([str(code) for code in rng.integers(90_000, 96_000, 300)], ROWS),
            "sort": rng.choice(["grocer", "baker", "chemist"], ROWS),
            "open": rng.choice(["yes", "no"], ROWS),
            "takes": [takes() for _ in range(ROWS)],
            "since": [f"20{day // 28 + 10}-03-{day % 28 + 1:02}" for day in rng.integers(280, size=ROWS)],
            "sales": [f"{amount:.2f}" for amount in rng.lognormal(5, 0.5, ROWS)],
        }
    )


def with_cells(table, name, rows, cell):
    return table.with_columns(pl.when(pl.int_range(ROWS) < rows).then(cell).otherwise(name).alias(name))


@pytest.mark.parametrize("name", ["shop_id", "name", "zip", "sort", "open", "takes"])
def test_a_spreadsheets_error_is_no_value_in_any_column(shops, name):
    found = oddrow.scan(with_cells(shops, name, 1, pl.lit("#REF!"))).findings.filter(row=0)
    assert found.select("cause", "reason").rows() == [
        ("unreadable", f'{name} is "#REF!"; a spreadsheet\'s error')
    ]


@pytest.mark.parametrize("name", ["shop_id", "open", "since", "sales"])
def test_a_formula_that_failed_in_many_rows_is_an_alert_and_changes_no_kind(shops, name):
    result = oddrow.scan(with_cells(shops, name, 600, pl.lit("#DIV/0!")))
    assert result.model.schema.kinds == oddrow.schema(shops).kinds
    assert result.alerts.select("check", "column", "rows").rows() == [("unreadable", name, 600)]


@pytest.mark.parametrize("name", ["sort", "open", "takes"])
def test_a_load_whose_formula_failed_is_told_so(shops, name):
    load = shops.tail(500).with_columns(pl.lit("#REF!").alias(name))
    [alert] = oddrow.fit(shops.head(1500)).score(load).alerts.to_dicts()
    assert (alert["check"], alert["column"], alert["rows"]) == ("unreadable", name, 500)


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize("word", ["CAFÉ ", "MARY\N{RIGHT SINGLE QUOTATION MARK}S "])
def test_a_wrong_decoding_is_found_in_free_text(shops, word, rows):
    garbled = pl.lit(word.encode().decode("cp1252")) + pl.col("name")
    found = oddrow.scan(with_cells(shops, "name", rows, garbled)).findings.filter(column="name")
    assert found["row"].to_list() == list(range(rows))
    assert found["suggestion"][0] == word + shops["name"][0]


@pytest.mark.parametrize("word", ["SÃO ", "CHÂTEAU ", "5 € "])
def test_signs_that_a_wrong_decoding_also_gives_are_not_broken_alone(shops, word):
    result = oddrow.scan(with_cells(shops, "name", 1, pl.lit(word) + pl.col("name")), top=ROWS)
    assert "broken" not in result.rows["reason"][0]
    assert "decod" not in result.rows["reason"][0]


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(("name", "dummy"), [("zip", "00000"), ("zip", "99999"), ("shop_id", "000000000")])
def test_a_dummy_of_the_right_shape_is_a_filler(shops, name, dummy, rows):
    found = oddrow.scan(with_cells(shops, name, rows, pl.lit(dummy))).findings.filter(column=name)
    assert found.select("row", "cause").rows() == [(row, "filler") for row in range(rows)]
    assert dummy in found["reason"][0].split(";")[0]


def test_a_few_words_in_a_constant_column_of_numbers_are_no_second_level(shops):
    table = with_cells(shops.with_columns(month=pl.lit("7")), "month", 5, pl.lit("July"))
    found = oddrow.scan(table).findings
    assert found.filter(column="month")["reason"].to_list() == ['month is "July"; not a number'] * 5


@pytest.mark.parametrize(
    ("name", "cell", "words"),
    [
        ("sales", "165,27", "has a decimal comma, unlike the others"),
        ("since", "03/14/2012", "its parts are not in the others' order"),
        ("since", "13/14/2012", "not a date or time"),
    ],
)
def test_another_notation_is_named(shops, name, cell, words):
    found = oddrow.scan(with_cells(shops, name, 1, pl.lit(cell))).findings.filter(row=0)
    assert found["reason"].to_list() == [f'{name} is "{cell}"; {words}']


@pytest.mark.parametrize("name", ["zip", "name"])
def test_the_reason_for_a_filler_shows_it_and_does_not_compare_it_with_itself(shops, name):
    reason = oddrow.scan(with_cells(shops, name, 80, pl.lit("test"))).rows["reason"][0]
    subject, _, grounds = reason.partition(";")
    assert subject.startswith(f'{name} is "test"')
    assert "test" not in grounds


@pytest.mark.parametrize(("rows", "flagged", "alerts"), [(2, 2, []), (300, 0, ["notation"])])
def test_another_currency_is_a_finding_in_few_rows_and_an_alert_in_many(shops, rows, flagged, alerts):
    euros = pl.lit("€") + pl.col("sales").str.strip_prefix("$")
    table = with_cells(shops.with_columns(sales="$" + pl.col("sales")), "sales", rows, euros)
    result = oddrow.scan(table)
    reasons = result.findings.filter(pl.col("row") < rows)["reason"]
    assert reasons.str.ends_with("; the others are in $").to_list() == [True] * flagged
    assert result.alerts["check"].to_list() == alerts
    assert result.cleaned()["sales"][:rows].equals(table["sales"][:rows])
