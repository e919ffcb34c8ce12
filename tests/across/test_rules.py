"""Rules across several columns."""

import polars as pl
import pytest

import oddrow
from oddrow.checks.wording import listed


@pytest.mark.parametrize(
    ("rule", "named"),
    [
        ("total_tax + tax < total", ["total_tax", "tax", "total"]),
        ("abs(total) < a", ["total", "a"]),
        ("round(total) > round + 1", ["total", "round"]),
        ("CASE WHEN 'tax' = 'tax' THEN total < tax END", ["total", "tax"]),
        ('"a ""b""" > `total` + a', ['a "b"', "total", "a"]),
    ],
)
def test_the_first_column_that_a_rule_names_is_blamed(rule, named):
    table = pl.DataFrame({name: [number + 0.5 for number in range(20)] for name in named})
    found = oddrow.scan(table, "holoentropy", rules=[rule]).findings.filter(cause="rule")
    assert found["column"].to_list() == [named[0]] * 20
    assert found["reason"][0].startswith(listed([f"{name} is 0.5" for name in named]))
