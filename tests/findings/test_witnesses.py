"""The witnesses' and the judge's arithmetic, against brute force."""

import re
from collections import Counter
from importlib.resources import files

import lightgbm
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from oddrow.checks.cells import forms
from oddrow.checks.cells.witnesses.dependencies import _strengths
from oddrow.checks.cells.witnesses.numbers import Tail, decimals, filler_likeness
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


def test_the_strength_of_a_dependency_is_lambda_with_a_row_of_each_group_left_out():
    rng = np.random.default_rng(0)
    determinant = rng.integers(60, size=200)
    target = np.where(rng.random(200) < 0.8, determinant % 4, rng.integers(4, size=200))
    groups = [target[determinant == key] for key in set(determinant) if (determinant == key).sum() > 1]
    agreeing = sum(max(Counter(group).values()) - 1 for group in groups) / sum(
        len(group) - 1 for group in groups
    )
    guessed = max(Counter(np.concatenate(groups)).values()) / sum(map(len, groups))
    assert _strengths(np.array([determinant, target]))[0][0, 1] == pytest.approx(
        (agreeing - guessed) / (1 - guessed)
    )


def test_a_gap_measures_the_same_whether_or_not_the_value_beyond_it_was_learned():
    values = np.sort(np.random.default_rng(0).exponential(size=300))
    far = np.array([values[-1] + 20])
    learned, new = (Tail.of(each, np.ones(len(each), np.int64)) for each in (np.r_[values, far], values))
    usual = (np.diff(values)[-20:] * np.arange(20, 0, -1)).mean()
    assert_allclose(new.widest_before(far)[0], 20 / usual)
    assert_allclose(learned.widest_before(far)[0], 20 / usual, rtol=0.3)


def test_digits():
    assert decimals(np.array([12.0, 0.1, 113.46, -0.001, 1 / 3])).tolist() == [0, 1, 2, 3, 7]
    assert filler_likeness(np.array([999, -99.9, 998, -9, 0, 9.9, 97.5, 100]), False).tolist() == [
        3,
        3,
        2,
        2,
        1,
        3,
        0,
        0,
    ]


def test_a_judge_gives_the_log_odds_of_the_trees_that_it_was_made_from():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 3)).astype(np.float32)
    labels = values[:, 0] * values[:, 1] > 0.2
    values[rng.random(values.shape) < 0.1] = np.nan
    model = lightgbm.train({"objective": "binary", "verbosity": -1}, lightgbm.Dataset(values, labels), 15)
    found = boosting.as_data(model, list("abc")).log_odds(dict(zip("abc", values.T, strict=True)), 500)
    assert_allclose(found, model.predict(values, raw_score=True), atol=1e-5)


def test_training_examples_are_seeded_and_mark_the_planted_slips(example, tmp_path):
    pl.read_csv(example, infer_schema=False).head(200).write_csv(path := tmp_path / "orders.csv")
    first, second = examples_of(path, 0), examples_of(path, 0)
    assert all(a.cells.equals(b.cells) for a, b in zip(first, second, strict=True))
    assert {each.setting for each in first if each.cells["slip"].count()} >= {
        "scattered",
        "habit",
        "dense",
        "careless",
    }
    assert first[0].cells["slip"].count() == first[0].planted == 0


def test_the_judges_are_small():
    assert len((files("oddrow.checks.cells") / "judges.msgpack").read_bytes()) < 1_000_000
