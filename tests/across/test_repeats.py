"""Repeats and entities, in memory and when they are spilled to disk."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddrow
from oddrow.engine import store
from oddrow.tables import limits


@pytest.fixture(scope="module")
def ledger():
    rng, rows = np.random.default_rng(0), 6000
    cards, shops = rng.zipf(1.3, rows) % 150, rng.integers(12, size=rows)
    habits = rng.normal(0, 0.15, 150)
    # The card "buyer" keeps to the dearest shop, where it pays what others do.
    shops[cards == 9] = 11
    return pl.DataFrame(
        {
            "card": ["buyer" if card == 9 else f"card {card}" for card in cards],
            "shop": [f"shop {'abcdefghijkl'[shop]}" for shop in shops],
            "day": np.datetime64("2023-01-01") + rng.integers(300, size=rows),
            "paid": rng.choice(["online", "in person"], rows, p=[0.1, 0.9]),
            "amount": rng.lognormal(2 + shops / 3 + habits[cards], 0.6).round(2),
        }
    )


def repeats(result):
    return result.findings.filter(cause="repeat")


def test_repeats_are_grouped_ordered_by_their_stake_and_flag_nothing(ledger):
    table = pl.concat([ledger, ledger[[10, 20, 20]]])
    result = oddrow.scan(table, focus=["amount"])
    stakes = {10: ledger["amount"][10], 20: 2 * ledger["amount"][20]}
    sets = {10: [10, 6000], 20: [20, 6001, 6002]}
    found = repeats(result).group_by("group", maintain_order=True).agg("row")["row"].to_list()
    assert found == [sets[first] for first in sorted(sets, key=stakes.get, reverse=True)]
    [alert] = result.alerts.to_dicts()
    assert (alert["check"], alert["column"], alert["rows"]) == ("repeat", None, 3)
    assert f"{sum(stakes.values()):,.2f} of amount is at stake" in alert["message"]
    assert [own["at_stake"] for own in result.summary()["repeats"]] == pytest.approx(
        sorted(stakes.values())[::-1]
    )
    assert result.rows.equals(oddrow.scan(table, focus=["amount"], accept=["repeat"]).rows)


def test_rows_whose_cells_have_swapped_places_are_no_repeats():
    first, second = np.random.default_rng(0).normal(size=(2, 100))
    table = pl.DataFrame({"a": [*first, *second, first[0]], "b": [*second, *first, second[0]]})
    assert repeats(oddrow.scan(table, "holoentropy"))["row"].to_list() == [0, 200]


def test_rows_that_differ_only_in_an_identifier_are_repeats(ledger):
    table = pl.concat([ledger, ledger[[7]]]).with_columns(id=pl.format("P{}", pl.int_range(10_000, 16_001)))
    found = repeats(oddrow.scan(table))
    assert found["row"].to_list() == [7, 6000]
    assert found["reason"].str.contains("differ only in id").all()


@pytest.mark.parametrize("questions", [3, 8, 14])
@pytest.mark.parametrize("identified", [False, True])
def test_a_survey_has_no_repeats_however_its_answers_go_together(questions, identified):
    rng = np.random.default_rng(0)
    answers = np.where(rng.normal(size=(800, 1)) + rng.normal(size=(800, questions)) > 0, "yes", "no")
    survey = pl.DataFrame({f"q{place}": column for place, column in enumerate(answers.T)})
    result = oddrow.scan(survey.with_row_index("id") if identified else survey)
    assert result.alerts.is_empty()
    assert repeats(result).is_empty()


def test_a_key_shows_a_split_purchase_and_a_blank_key_equals_no_other():
    table = pl.DataFrame(
        {
            "vendor": [*(f"v{number % 7}" for number in range(40)), "v1", "v1", "v2", "v2"],
            "invoice": [*map(str, range(100, 140)), "101", " 101", None, None],
            "amount": [*map(float, range(40)), 2400, 2450, 5, 6],
        }
    )
    result = oddrow.scan(table, key="vendor,invoice", focus="amount", ignore=["invoice"])
    assert repeats(result)["row"].to_list() == [1, 40, 41]
    assert "3 rows share vendor and invoice; amount adds up to 4,851" in repeats(result)["reason"][0]


def test_a_load_lists_its_repeats_but_alerts_only_to_more_than_the_history_had(day):
    def with_repeats(number, count):
        return pl.concat([day(number), day(number).head(count)])

    model = oddrow.fit(pl.concat(with_repeats(number, 3) for number in range(30)), time="at")
    usual = model.score(with_repeats(31, 3))
    assert (len(repeats(usual)), len(usual.alerts)) == (6, 0)
    assert model.score(with_repeats(31, 150)).alerts["check"].to_list() == ["repeat"]
    assert model.score(with_repeats(31, 1), key=["order_id"]).alerts["column"].to_list() == ["order_id"]


def test_a_doubled_load_is_seen_where_many_rows_always_repeat(day):
    def with_repeats(number):
        return pl.concat([day(number), day(number).head(40 * (number % 5))])

    model = oddrow.fit(pl.concat(map(with_repeats, range(30))), time="at")
    assert model.score(with_repeats(31)).alerts.is_empty()
    assert "repeat" in model.score(pl.concat([with_repeats(31)] * 2)).alerts["check"]


def spent(ledger, card, factor):
    return ledger.with_columns(pl.col("amount") * pl.when(pl.col("card") == card).then(factor).otherwise(1))


@pytest.mark.parametrize("card", ["card 1", "card 15"])
def test_an_entity_that_spends_more_on_the_same_things_comes_first(ledger, card):
    """The first card has a quarter of all rows, and must not vouch for itself."""
    result = oddrow.scan(spent(ledger, card, 8), by="card")
    assert result.entities.columns == ["card", "rows", "flagged", "score", "reason"]
    first, own = result.entities.row(0, named=True), ledger["card"] == card
    assert (first["card"], first["rows"]) == (card, own.sum())
    assert first["flagged"] == result.rows["is_outlier"].filter(own).sum()
    assert float(first["reason"].split()[2]) == pytest.approx(8, rel=0.35)
    assert first["reason"].endswith(f"times that of others with the same shop ({own.sum():,} rows)")
    assert result.entities.filter(card="buyer")["score"].item() < 3


def test_few_rows_say_less_than_many(ledger):
    table = pl.concat(
        [spent(ledger, "card 5", 3), ledger[0].with_columns(card=pl.lit("once"), amount=pl.col("amount") * 4)]
    )
    ranked = oddrow.scan(table, by="card").entities["card"].to_list()
    assert ranked[0] == "card 5"
    assert "once" in ranked


def test_an_entity_can_be_odd_in_a_category_unless_the_focus_is_elsewhere(ledger):
    table = ledger.with_columns(
        paid=pl.when(pl.col("card") == "card 7").then(pl.lit("online")).otherwise("paid")
    )
    name, *_, reason = oddrow.scan(table, by="card").entities.row(0)
    assert name == "card 7"
    assert reason.startswith('paid is "online" in 100% of its rows')
    assert not oddrow.scan(table, by="card", focus="amount").entities["reason"].str.contains("paid").any()


def test_entities_change_no_score_and_any_table_can_be_ranked(ledger):
    model = oddrow.fit(ledger, by="card", time="day")
    plain = oddrow.fit(ledger, time="day").score(ledger)
    assert plain.entities is None
    assert model.score(ledger).rows.equals(plain.rows)
    for table, entities in (
        (ledger.clear(), 0),
        (ledger.head(1), 1),
        (ledger.head(9).with_columns(card=None), 0),
    ):
        assert len(model.score(table).entities) == entities


def test_spilling_to_disk_changes_nothing_and_leaves_nothing(ledger, tmp_path, monkeypatch):
    pl.concat([spent(ledger, "card 5", 8), ledger[100:150]]).write_csv(path := tmp_path / "t.csv")
    held = oddrow.scan(path, by="card", focus="amount")
    (scratch := tmp_path / "it's here").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    monkeypatch.setattr(store, "MOST_BYTES", 100_000)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 50_000)
    spilled = oddrow.scan(path, by="card", focus="amount")
    assert list(scratch.rglob("*.parquet"))
    for part in ("findings", "alerts", "entities"):
        assert_frame_equal(getattr(spilled, part), getattr(held, part))
    del spilled
    assert not list(scratch.iterdir())
