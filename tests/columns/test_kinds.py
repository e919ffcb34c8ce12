"""Which kind a column is taken for, and the cells that do not fit one."""

import re

import numpy as np
import polars as pl
import pytest

import oddrow

ROWS = 600
rng = np.random.default_rng(0)
WORDS = ["late", "parcel", "refund", "please", "call", "thanks", "broken", "box", "wrong", "size"]
TABLE = pl.DataFrame(
    {
        "price": rng.lognormal(3, 1, ROWS).round(2),
        "age": rng.integers(18, 90, ROWS),
        "visits": rng.poisson(2, ROWS),
        "paid": rng.choice(["ja", "nein"], ROWS),
        "flag": rng.integers(2, size=ROWS),
        "city": rng.choice(["New York", "Berlin", "Windhoek"], ROWS),
        "country": rng.choice(["US", "DE", "NA"], ROWS),
        "branch": rng.choice(["007", "012", "120", "305"], ROWS),
        "contact": [
            ";".join(rng.choice(["mail", "phone", "post"], rng.integers(1, 4), False)) for _ in range(ROWS)
        ],
        "day": [f"2024-{m:02}-{d:02}" for m, d in rng.integers(1, 13, (ROWS, 2))],
        "card": [str(number) for number in rng.integers(4 * 10**15, 5 * 10**15, ROWS)],
        "postcode": [
            f"{a}{b} {c}XY"
            for a, b, c in zip(
                rng.choice(list("BEGLMNSW"), ROWS), *rng.integers(100, 900, (2, ROWS)), strict=True
            )
        ],
        "email": [f"user{number}@example.com" for number in rng.permutation(10**5)[:ROWS]],
        "comment": [" ".join(rng.choice(WORDS, rng.integers(3, 9))) for _ in range(ROWS)],
        "row": np.arange(1, ROWS + 1),
        "empty": pl.Series([None] * ROWS, dtype=pl.String),
    }
)


@pytest.fixture(scope="module")
def model():
    return oddrow.fit(TABLE)


def test_kinds_are_inferred(model):
    by_kind = {
        "number": ["price", "age"],
        "count": ["visits"],
        "binary": ["paid", "flag"],
        "category": ["city", "country", "branch"],
        "choices": ["contact"],
        "datetime": ["day"],
        "text": ["card", "postcode", "email", "comment", "row", "empty"],
    }
    assert model.schema.kinds == {name: kind for kind, names in by_kind.items() for name in names}
    assert sorted(model.schema["country"].levels) == ["DE", "NA", "US"]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["30 days"] * 70 + ["60 days"] * 15 + ["prepaid"] * 15, "category"),
        (["1", "2", "3"] * 30 + ["#REF!"] * 9 + ["two"], "count"),
        ([0.0] * 99 + [328.23], "number"),
        (["a;b", "b;c", "a", "c", "a;b;c", "b", "a;c"] * 9 + ["<i>a</i>;&amp;b"], "choices"),
    ],
)
def test_close_calls(cells, kind):
    assert oddrow.schema(pl.DataFrame({"x": cells})).kinds == {"x": kind}


def test_an_accent_is_one_level_however_it_is_composed():
    cells = ["Zürich", "Zu\N{COMBINING DIAERESIS}rich", "Bern", "Genf"] * 9
    assert oddrow.schema(pl.DataFrame({"x": cells}))["x"].levels == ("Zürich", "Bern", "Genf")


def test_a_declared_kind_wins():
    schema = oddrow.schema(TABLE, types={"visits": "category", "branch": "number"}, ignore=["age"])
    assert (schema.kinds["visits"], schema.kinds["branch"]) == ("category", "number")
    assert "age" not in schema.kinds


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": {"prise": "number"}}, "Did you mean 'price'"),
        ({"ignore": ["nothing"]}, "`ignore` names the column 'nothing'"),
        ({"types": {"price": "float"}}, "is not a kind"),
        ({"types": {"city": "number"}}, "holds no number"),
        ({"types": {"city": "binary"}}, "has 3 levels"),
        ({"types": {"comment": "datetime"}}, "holds no date"),
    ],
)
def test_a_wrong_declaration_is_refused(options, message):
    with pytest.raises(oddrow.OddrowError, match=message):
        oddrow.schema(TABLE, **options)


@pytest.mark.parametrize(
    ("column", "cell", "expected", "words"),
    [
        ("city", "new york", "New York", "differs only in case or spaces"),
        ("city", "Berlin ", "Berlin", "differs only in case or spaces"),
        ("city", "Windheok", "Windhoek", "may be a typo"),
        ("paid", "vielleicht", "(ja|nein) or (ja|nein)", "a new value"),
        ("contact", "mail;pigeon", "one of the known options", '"pigeon" is a new option'),
        ("postcode", "B123-4", "the shape A999 999AA", "3 digits, a space, 3 digits, then 2 letters"),
        ("email", "user.example.com", "the shape name@domain", "others are e-mail addresses"),
        ("card", "4111", "the shape 9{16}", "others have 16 digits"),
        ("comment", "please call " * 400 + "me", r"\d+ to \d+", "the length of comment"),
    ],
)
def test_a_cell_that_does_not_fit_is_a_finding(model, column, cell, expected, words):
    [found] = model.score(TABLE.head(1).with_columns(pl.lit(cell).alias(column))).rows.to_dicts()
    assert found["column"] == column
    assert words in found["reason"]
    assert re.fullmatch(expected, found["expected"])


def test_new_identifiers_and_other_words_for_yes_and_no_change_nothing(model):
    new = TABLE.with_columns(
        pl.col("row") + 10**6,
        pl.col("card").shuffle(0),
        pl.col("paid").replace({"ja": "TRUE", "nein": "FALSE"}),
        email=pl.lit("someone.new@example.org"),
    )
    assert model.score(new).rows["score"].equals(model.score(TABLE).rows["score"])


@pytest.mark.parametrize(
    "codes", [np.r_[np.arange(980) % 9, 10:30], np.r_[np.arange(990) % 300 + 700, 1000:1010]]
)
def test_a_code_may_outgrow_its_digits(codes):
    table = pl.DataFrame({"code": codes, "x": np.random.default_rng(0).normal(size=1000)})
    assert not oddrow.scan(table, types={"code": "category"}).rows["reason"].str.contains("shape").any()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "category") for name in ("VendorNum", "CARDNUM", "MERCHZIP", "customerid", "store_no")),
        *((name, "number") for name in ("paid", "AMOUNTPAID", "uric_acid", "median", "num")),
    ],
)
def test_codes_are_known_by_their_name_however_it_is_joined(name, kind):
    cells = np.random.default_rng(0).integers(2000, 2050, 500)
    assert oddrow.schema(pl.DataFrame({name: cells})).kinds == {name: kind}


def test_a_code_that_was_saved_as_a_float_is_the_same_level():
    codes = np.random.default_rng(0).integers(12000, 12140, 3000)
    table = pl.DataFrame({"CustomerID": codes, "x": np.random.default_rng(1).normal(size=3000)})
    floats = table.with_columns(pl.format("{}.0", "CustomerID"))
    assert oddrow.scan(floats).rows["score"].equals(oddrow.scan(table).rows["score"])
    assert oddrow.fit(table).score(floats).rows["score"].equals(oddrow.scan(table).rows["score"])


def test_the_shape_of_a_long_column_does_not_depend_on_its_order():
    codes = pl.Series([f"AB{10_000 + 7 * n}" for n in range(6000)] + [f"{1000 + n}-Z" for n in range(4000)])
    for cells in (codes, codes.reverse(), codes.shuffle(0)):
        assert oddrow.schema(pl.DataFrame({"ref": cells}))["ref"].shape is None
    strays_first = [f"{1000 + n}-Z" for n in range(2600)] + [f"AB{100_000 + 7 * n}" for n in range(60_000)]
    assert oddrow.schema(pl.DataFrame({"ref": strays_first}))["ref"].shape.startswith("AA9")
