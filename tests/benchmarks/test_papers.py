"""The protocols and measures of the papers' experiments."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.papers import generated, metrics, tasks
from benchmarks.papers.methods import PAPER_RBM, PAPER_RBM_ON_KDD, RIVALS, quantile_flags, rbm


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    columns = {
        "size": rng.uniform(0, 0.01, 201),
        "visits": rng.poisson(1, 201),
        "kind": rng.integers(3, size=201),
    }
    frame = pl.DataFrame(columns | {"open": [None, *["yes", "no"] * 100], "class": "a"})
    frame.write_csv(tmp_path / "toy.csv")
    kinds = {"size": "continuous", "visits": "count", "kind": "nominal", "open": "binary"}
    (tmp_path / "toy.schema.json").write_text(json.dumps({"columns": kinds}))
    return tmp_path


def test_metrics():
    labels, flags = np.array([[1, 1, 1, 0, 0, 0, 0, 0], [1, 1, 0, 1, 1, 0, 0, 0]], dtype=bool)
    assert metrics.f_score(labels, flags) == 4 / 7
    assert metrics.detection_rate(labels, flags) == 2 / 3
    assert metrics.false_alarm_rate(labels, flags) == 2 / 5
    assert metrics.nrmse(labels, flags) == pytest.approx(np.sqrt(3 / 8) / np.sqrt(3 / 8 * 5 / 8))
    assert np.isnan(metrics.detection_rate(np.zeros(8, dtype=bool), flags))


def test_altered_copies_differ_from_some_row_in_every_cell(folder):
    problem, labels = tasks.with_altered_copies(folder, "toy", seed=0)
    assert (len(labels), labels.sum(), problem.learned) == (220, 20, 154)
    assert problem.frame.columns == ["size", "visits", "kind", "open"]
    assert problem.frame["visits"].min() == 0
    usual = problem.frame.filter(~labels)
    for size, _, kind, is_open in problem.frame.filter(labels).rows():
        moved = ((usual["size"] - size).abs() / usual["size"].std(ddof=0)).is_between(2, 3)
        assert (moved & (usual["kind"] != kind) & (usual["open"] != is_open)).any()


def test_every_method_scores_every_row_and_beats_chance(folder):
    problem, labels = tasks.with_altered_copies(folder, "toy", seed=0)
    for method in [*RIVALS.values(), rbm(PAPER_RBM), rbm(PAPER_RBM_ON_KDD)]:
        scores = method(problem)
        assert scores.shape == (220,)
        assert np.isfinite(scores).all()
        assert roc_auc_score(labels, scores) > 0.5
        flagged = scores[:154][quantile_flags(problem, scores)[:154]]
        assert (flagged > flagged.min()).sum() <= 14 <= len(flagged)


@pytest.mark.parametrize(
    ("training", "expected"),
    [([0, 1, 2, 3, 4, 5, 6, 7, 8, 9], [8, 9, 9]), ([0, 1, 2, 3, 4, 5, 7, 7, 7, 9], [7, 7, 7, 9, 7, 9])],
    ids=["between two rows", "on repeated rows"],
)
def test_rows_at_or_above_the_training_quantile_are_flagged(training, expected):
    scores = np.array([*training, 6.9, 7, 9])
    problem = tasks.Problem(pl.DataFrame(), {}, learned=10, share=0.2, seed=0)
    assert scores[quantile_flags(problem, scores)].tolist() == expected


def test_generated_tables_have_the_stated_shapes():
    problem, labels = generated.three_gaussians(seed=0)
    assert (problem.frame.shape, problem.learned, labels.sum()) == ((3000, 9), 2100, 150)
    assert sorted(problem.kinds.values()) == ["binary"] * 3 + ["category"] * 3 + ["number"] * 3
    table = generated.latent_classes(1000, 5, 0.02, seed=0)
    assert [f.counts for f in table.features] == [tuple(np.bincount(v.astype(int))) for v in table.values]
