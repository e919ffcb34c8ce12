"""The witnesses' and the judge's arithmetic, against brute force."""

import re
from collections import Counter
from importlib.resources import files

import lightgbm
import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import oddrow
from oddrow.checks.cells import forms
from oddrow.checks.cells.judge import Judge
from oddrow.checks.cells.measuring import Measured
from oddrow.checks.cells.rates import Rates
from oddrow.checks.cells.scene import Scene
from oddrow.checks.cells.witnesses import cliffs
from oddrow.checks.cells.witnesses.association import Association
from oddrow.checks.cells.witnesses.digits import decimals, filler_likeness, finer
from oddrow.checks.cells.witnesses.nodes import fill_apart
from oddrow.checks.cells.witnesses.numbers import widest_before
from oddrow.checks.cells.witnesses.spread import Spread, widest_gaps
from oddrow.checks.cells.witnesses.strengths import strengths
from oddrow.checks.cells.witnesses.tallies import Shelves
from oddrow.detectors.auto.grid import Bins
from training import boosting
from training.examples import examples_of


@given(st.lists(st.text("abXY09 -é", max_size=6), min_size=1, max_size=12))
def test_texts_share_a_form_exactly_if_their_patterns_are_equal(texts):
    shapes = [re.sub("[0-9]", "9", re.sub("[A-Z]", "A", re.sub("[a-zé]", "a", text))) for text in texts]
    runs = [re.sub(r"([Aa9])\1+", r"\1", shape) for shape in shapes]
    found = forms.forms_of(pl.Series(texts))
    assert found[forms.LENGTH].tolist() == list(map(len, texts))
    for form, patterns in ((forms.SHAPE, shapes), (forms.RUNS, runs)):
        assert (found[form][:, None] == found[form]).tolist() == [
            [a == b for a in patterns] for b in patterns
        ]
    assert (found[forms.CLASSES] & forms.PADDED > 0).tolist() == [text != text.strip() for text in texts]


@given(st.lists(st.text("09xX1a- ", max_size=7), min_size=1, max_size=12))
@example(["000-00", "xxxxx", "9999", "99990"])
def test_a_dummy_is_one_of_a_few_signs_over_and_over(texts):
    expected = [bool(re.fullmatch(r"([09xX])\1{4,}", re.sub(r"\W", "", text))) for text in texts]
    assert (forms.forms_of(pl.Series(texts))[forms.CLASSES] & forms.DUMMY > 0).tolist() == expected


def test_every_latin_letter_is_broken_if_it_is_decoded_wrongly_and_none_is_otherwise():
    words = [f"A{chr(code)}o" for code in (*range(0xA1, 0x100), 0x2013, 0x2019, 0x201C, 0x2026)]
    garbled = [word.encode().decode("cp1252", "replace") for word in words]
    broken = forms.forms_of(pl.Series(words + garbled))[forms.CLASSES] & forms.BROKEN > 0
    assert broken.tolist() == [False] * len(words) + [True] * len(words)


def test_the_strength_of_a_dependency_is_lambda_with_a_row_of_each_group_left_out():
    rng = np.random.default_rng(0)
    determinant = rng.integers(60, size=200)
    target = np.where(rng.random(200) < 0.8, determinant % 4, rng.integers(4, size=200))
    groups = [target[determinant == key] for key in set(determinant) if (determinant == key).sum() > 1]
    agreeing = sum(max(Counter(group).values()) - 1 for group in groups) / sum(
        len(group) - 1 for group in groups
    )
    guessed = max(Counter(np.concatenate(groups)).values()) / sum(map(len, groups))
    expected, codes = (agreeing - guessed) / (1 - guessed), np.array([determinant, target])
    assert strengths(codes, expected)[0][0, 1] == pytest.approx(expected)
    assert strengths(codes, 0.99)[0][0, 1] == 0


def test_a_gap_measures_the_same_whether_or_not_the_value_beyond_it_was_learned():
    values = np.sort(np.random.default_rng(0).exponential(size=300))
    far = np.array([values[-1] + 20])
    learned, new = (
        widest_before(widest_gaps(each, np.ones(len(each), np.int64), 600)[None], np.zeros(1, np.int64), far)[
            0
        ]
        for each in (np.r_[values, far], values)
    )
    usual = (np.diff(values)[-20:] * np.arange(20, 0, -1)).mean()
    assert_allclose(new, 20 / usual)
    assert_allclose(learned, 20 / usual, rtol=0.3)


def test_negatives_mirror_the_other_values_only_if_their_sizes_are_alike():
    sizes = np.random.default_rng(0).lognormal(3, 0.5, 4000)
    (shift, mismatch), (_, unlike) = (
        Spread.of(np.sort(np.r_[-factor * sizes[:400], sizes[400:]]), False).mirror for factor in (100, 3)
    )
    assert shift == pytest.approx(2, abs=0.05)
    assert mismatch < 0.1 < 0.5 < unlike


def test_the_gap_before_a_cell_in_its_node():
    rng = np.random.default_rng(0)
    grid = Bins.learn(rng.normal(size=500))
    counts = (rng.integers(9, size=(1, grid.size)) * (rng.random(grid.size) < 0.3)).astype(np.int32)
    rows, codes = np.arange(grid.size - 1).repeat(counts[0, :-1]), np.arange(grid.size, dtype=np.uint16)
    low, median, high = np.quantile(rows, [0.15, 0.5, 0.85], method="inverted_cdf")
    spread = grid.places[high] - grid.places[low] + grid.blurs[median]
    found, zeros = np.empty((3, grid.size)), np.zeros(grid.size, np.int64)
    fill_apart(
        counts[0], grid.places[None], grid.blurs[None], np.array([grid.size]), zeros, zeros, codes, found
    )
    for code in set(range(grid.size - 1)) - {median}:
        path = sorted({code, *rows[(rows - median) * (code - rows) >= 0]}, reverse=bool(code < median))
        gaps = np.abs(np.diff(grid.places[path]))
        beyond = np.count_nonzero((rows - path[gaps.argmax() + 1]) * (code - median) >= 0)
        expected = 1 + gaps.max() / spread, max(beyond - 0.5, 0.5) / len(rows), 1 + gaps.sum() / spread
        assert_allclose(found[:, code], expected)
    assert np.isnan(found[:, -1]).all()


def test_each_value_is_sought_among_its_own_owners_keys():
    rng = np.random.default_rng(0)
    keys = [np.unique(rng.integers(20, size=size)).astype(float) for size in (0, 1, 2, 7, 0, 30)]
    shelves, (owners, wanted) = Shelves(keys), np.mgrid[: len(keys), -1:21].reshape(2, -1)
    pairs = [(keys[owner], value) for owner, value in zip(owners, wanted, strict=True)]
    below = [own.searchsorted(value, "right") for own, value in pairs]
    assert (shelves.above(owners, wanted) - shelves.starts[owners]).tolist() == below
    found = [value if value in own else np.nan for own, value in pairs]
    assert_allclose(shelves.keys[shelves.find(owners, wanted)], found)


def test_the_screen_for_decimals_agrees_with_their_count():
    rng = np.random.default_rng(0)
    values = np.r_[*(rng.lognormal(2, 3, 200).round(places) for places in range(-1, 9)), np.nan, 1e300]
    usual = np.arange(6)
    assert (finer(values[None], 0 * usual, usual) == (decimals(values) > usual[:, None])).all()


def test_digits():
    assert decimals(np.array([12.0, 0.1, 113.46, -0.001, 1 / 3, 1200, 0])).tolist() == [0, 1, 2, 3, 7, -2, 0]
    likeness = {999: 3, -99.9: 3, 998: 2, 777: 2, -9: 2, 0: 1, 9.9: 3, 97.5: 0, 100: 0}
    assert filler_likeness(np.array([*likeness]), False).tolist() == [*likeness.values()]


def test_the_association_of_rows_is_chi_square_over_pairs_of_different_rows():
    rng = np.random.default_rng(0)
    shop, chosen = rng.integers(12, size=400), np.arange(400) < 40
    shop[:20] = 3
    table = pl.DataFrame({"shop": [f"shop {'abcdefghijkl'[s]}" for s in shop], "total": rng.normal(size=400)})
    model = oddrow.fit(table)
    scene = Scene(
        model.schema, model.scorer.conditionals, model.schema.parse(table.to_arrow().to_batches()[0])
    )
    z, strength = Association(scene, np.arange(400)).of(chosen, model.schema.spans["total"])
    lifts = [(chosen[shop == s].sum() - 1) / ((shop == s).sum() - 1) / (39 / 399) for s in shop[chosen]]
    excess = (sum(lifts) - 40) / 0.9
    assert (z, strength) == pytest.approx((excess / np.sqrt(24), excess / 400))


def measured(columns, **measurements):
    empty = np.full((1, len(columns)), np.nan, np.float32)
    return Measured(np.arange(len(columns)), np.asarray(columns), {}, empty).beside(measurements)


def test_a_cell_has_no_part_in_the_rates_that_it_is_judged_by():
    rng = np.random.default_rng(0)
    columns, log_odds = rng.integers(4, size=60), rng.normal(size=60)
    cells, chances = measured(columns), 1 / (1 + np.exp(-log_odds))
    found = Rates.of(cells, log_odds, 500, 4).measure(cells, log_odds)
    for cell in range(60):
        others = chances[(columns == columns[cell]) & (np.arange(60) != cell)]
        assert found["chance in column"][cell] == pytest.approx((others.sum() + 0.01) / (len(others) + 1))
        slips = sorted((chances[columns == other] ** 2).sum() for other in {*columns} - {columns[cell]})
        assert found["table slips"][cell] == pytest.approx(np.log(sum(slips[:-1]) / 600 + 0.01))


def test_the_mean_of_judges_gives_the_mean_of_their_log_odds():
    values = np.random.default_rng(0).normal(size=(3, 500))
    cells = measured([0] * 500, **dict(zip("abc", values, strict=True)))
    judges = [
        boosting.boosted(cells, labels, num_trees=5, feature_fraction=1)
        for labels in (values[2] > 0.5, values[0] + values[1] > 0, values[1] * values[2] > 0)
    ]
    mean = np.mean([judge.log_odds(cells) for judge in judges], axis=0)
    assert_allclose(boosting.mean_of(judges).log_odds(cells), mean, atol=1e-5)


def test_a_judge_gives_the_log_odds_of_the_trees_that_it_was_made_from():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 3)).astype(np.float32)
    labels = values[:, 0] * values[:, 1] > 0.2
    values[rng.random(values.shape) < 0.1] = np.nan
    model = lightgbm.train({"objective": "binary", "verbosity": -1}, lightgbm.Dataset(values, labels), 15)
    found = boosting.as_data(model, list("abc")).log_odds(
        measured([0] * 500, **dict(zip("abc", values.T, strict=True)))
    )
    assert_allclose(found, model.predict(values, raw_score=True), atol=1e-5)


@given(st.lists(st.integers(0, 40), min_size=2, max_size=12).filter(any))
def test_the_steepest_cliff_is_the_bin_with_most_rows_for_each_one_beyond_it(counts):
    bins = np.arange(len(counts), dtype=float)
    found = cliffs.steepest_before(np.array(counts, float), bins, np.ones(len(counts)))
    found = dict(zip(cliffs.NAMES, found, strict=True))
    median = next(b for b in range(len(counts)) if 2 * sum(counts[: b + 1]) >= sum(counts))
    ratios = [rows / max(sum(counts[b + 1 :]), 1) for b, rows in enumerate(counts)]
    assert np.isnan(found["cliff"][: median + 1]).all()
    for own in range(median + 1, len(counts)):
        at = max(range(median, own), key=ratios.__getitem__)
        assert found["cliff"][own] == pytest.approx(np.log(ratios[at]))
        assert found["steps past cliff"][own] == pytest.approx(np.log1p(own - at))
        assert found["bins before cliff"][own] == pytest.approx(np.log(np.count_nonzero(counts[: at + 1])))
        inner = next((ratio for ratio in ratios[:at][::-1] if ratio), np.nan)
        assert found["cliff steepening"][own] == pytest.approx(np.log(ratios[at] / inner), nan_ok=True)


def random_judge(rng, sizes):
    nodes = []

    def add(leaves):
        nodes.append([-1, 0, 0, 0])
        place = len(nodes) - 1
        if leaves > 1:
            first = rng.integers(1, leaves)
            branches = rng.permutation([add(first), add(leaves - first)])
            nodes[place] = [rng.integers(3), *branches, rng.choice(branches)]
        return place

    roots = [add(leaves) for leaves in sizes]
    values = rng.integers(-3, 4, len(nodes)).astype(np.float32)
    return Judge(tuple("abc"), np.array(roots, np.int32), np.array(nodes, np.int32), values)


def test_ruling_out_leaves_finds_the_leaf_that_a_walk_reaches():
    rng = np.random.default_rng(0)
    judge = random_judge(rng, [1, 32, 2, 31, 1, 7, 32])
    values = rng.choice([np.nan, -np.inf, np.inf, *range(-3, 4)], (1100, 3))

    def walk(node, cell):
        name, left, right, missing = judge.nodes[node]
        if name < 0:
            return judge.values[node]
        value = cell[name]
        return walk(missing if np.isnan(value) else left if value <= judge.values[node] else right, cell)

    found = judge.log_odds(measured([0] * len(values), **dict(zip("abc", values.T, strict=True))))
    assert found.tolist() == [sum(walk(root, cell) for root in judge.roots) for cell in values]


def test_trees_that_are_too_large_or_share_a_node_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="lead nowhere"):
        random_judge(rng, [33])
    judge = random_judge(rng, [4, 4])
    shared = judge.nodes.copy()
    shared[0, 1:] = shared[0, 1]
    with pytest.raises(ValueError, match="lead nowhere"):
        Judge(judge.names, judge.roots, shared, judge.values)


def test_training_examples_are_seeded_and_mark_the_planted_slips(example, tmp_path):
    pl.read_csv(example, infer_schema=False).head(200).write_csv(path := tmp_path / "orders.csv")
    first, second = examples_of(path, 0), examples_of(path, 0)
    for a, b in zip(first, second, strict=True):
        np.testing.assert_array_equal(a.cells.table, b.cells.table)
    assert {each.setting for each in first if each.is_slip.any()} >= {
        "scattered",
        "habit",
        "dense",
        "careless",
    }
    assert not first[0].is_slip.any()


def test_the_judges_are_small():
    assert len((files("oddrow.checks.cells") / "judges.msgpack.gz").read_bytes()) < 1_000_000
