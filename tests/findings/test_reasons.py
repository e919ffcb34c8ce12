"""A person with the table can check every figure in a reason."""

import re

import numpy as np
import polars as pl
import pytest

import oddrow
from benchmarks.accuracy.synthetic import DESIGNS

_REASON = re.compile(
    r".+?; (?:(?P<range>usually|the middle half is) (?:from )?(?P<low>\S+)(?: to (?P<high>\S+))?"
    r"|(?P<level>.+?) in (?P<share>[\d.]+)% of rows)"
    r"(?: given (?P<given>.+?))?(?: where (?P<where>.+))? \((?P<rows>[\d,]+) rows\)"
    r"(?:, and this value in (?:only )?(?P<alike>[\w,]+) of them)?"
)


def number(text):
    return float(text.replace(",", ""))


def holds(table, condition):
    name, said = condition.split(" is ")
    cell = pl.col(name)
    if said in ("blank", "not blank"):
        return cell.is_null() == (said == "blank")
    if table.schema[name] == pl.String:
        return cell == said
    low, high, equal = re.fullmatch(r"(?:at least (\S+))?(?: but )?(?:below (\S+))?|(\S+)", said).groups()
    return (
        cell == number(equal)
        if equal
        else cell.is_between(number(low or "-inf"), number(high or "inf"), "left")
    )


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_quoted_figures_can_be_recomputed_from_the_table(design):
    table, faulty = design.spoiled(np.random.default_rng(3), 3000, 0.02)
    cells = oddrow.scan(table).explain([*np.flatnonzero(faulty), *range(40)])
    checked = 0
    for row, name, reason in cells.select("row", "column", "reason").iter_rows():
        if reason.endswith("nothing odd") or f'{name} is "' in reason:
            continue
        said = _REASON.fullmatch(reason)
        conditions = (
            [holds(table, c) for c in re.split(", | and ", said["where"])] if said["where"] else [True]
        )
        peers = table.filter(*conditions)[name]
        assert len(peers) == number(said["rows"]), reason
        assert len(table[row].filter(*conditions)) == 1, reason
        if said["alike"]:
            assert (peers == table[name][row]).sum() == number(said["alike"]), reason
        if said["level"]:
            share = (
                100
                * (peers.is_null() if said["level"] == "blank" else peers == said["level"]).sum()
                / len(peers)
            )
            assert share - 1 < float(said["share"]) <= share + 1e-9, reason
        elif not said["given"]:
            low, high = number(said["low"]), number(said["high"] or said["low"])
            tail = 0.05 if said["range"] == "usually" else 0.25
            inner_low, inner_high = peers.quantile(tail, "nearest"), peers.quantile(1 - tail, "nearest")
            slack = 0.1 * (inner_high - inner_low) + 1e-9
            assert inner_low - slack <= low <= inner_low + 1e-9, reason
            assert inner_high - 1e-9 <= high <= inner_high + slack, reason
        checked += 1
    assert checked > 300


@pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")
def test_a_predicted_range_holds_nine_in_ten_comparable_rows():
    rng = np.random.default_rng(0)
    distance = rng.lognormal(2, 1, 2000).round(1) + 0.5
    table = pl.DataFrame(
        {"distance": distance, "fare": (3 * distance * rng.lognormal(0, 0.05, 2000)).round(2)}
    )
    wrong = table.head(300).with_columns(pl.col("fare") * 1.4)
    cells = (
        oddrow.fit(table)
        .score(wrong, top=0)
        .explain(range(300))
        .filter(pl.col("reason").str.contains("^fare.*given distance"))
    )
    said = [_REASON.fullmatch(reason) for reason in cells["reason"]]
    inside = [
        number(s["low"]) <= fare <= number(s["high"])
        for s, fare in zip(said, table["fare"][cells["row"]], strict=True)
    ]
    assert len(inside) > 200
    assert 0.85 < np.mean(inside) < 0.97


def test_counts_from_a_sample_say_so(table_t):
    large = table_t.sample(15_000, with_replacement=True, seed=0)
    [reason] = oddrow.fit(large).score(table_t.head(1).with_columns(amount=1e7)).rows["reason"]
    assert reason.endswith(" sampled rows)")


def test_a_row_that_is_odd_only_as_a_whole_says_so_and_names_its_main_columns():
    model = oddrow.fit(pl.DataFrame(np.random.default_rng(0).normal(size=(4000, 8)), schema=list("abcdefgh")))
    row = pl.DataFrame(
        [[3.5, -3.5, 0, 3.5, 0, 3.5, -3.5, 3.5]], schema=list("abcdefgh"), orient="row", strict=False
    )
    [reason] = model.score(row, top=1).rows["reason"]
    assert re.match("odd as a whole, mainly in [abdfgh], [abdfgh] and [abdfgh]: ", reason)


def test_a_second_wrong_cell_is_named(table_t):
    row = table_t.head(1).with_columns(amount=1e9, items=pl.lit("many"))
    result = oddrow.fit(table_t).score(row)
    first, second = result.findings.to_dicts()
    assert {first["column"], second["column"]} == {"amount", "items"}
    assert 'items is "many"; not a number' in result.findings["reason"]
    assert result.rows["reason"][0] == f"{first['reason']}. Also odd: {second['column']}"


def test_a_wrong_cell_does_not_make_its_neighbours_look_wrong(example_result):
    cells = example_result.explain(803)
    assert cells["column"][0] == "weight_kg"
    assert cells["surprise"][0] > 10 > 2 * cells["surprise"][1]


def test_explain_has_a_line_for_each_cell_of_any_row(example_result):
    cells = example_result.explain([17, 540])
    assert cells.columns == ["row", "column", "value", "expected", "surprise", "reason"]
    assert cells["row"].to_list() == [17] * 12 + [540] * 12
    assert cells.row(12)[1:4] == ("currency", "JPY", "EUR")
    with pytest.raises(oddrow.OddrowError, match="positions from 0 to 2,999"):
        example_result.explain([3000])
