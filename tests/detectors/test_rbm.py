"""Training, and the choices that the RBM makes for a table."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oddrow
from oddrow.detectors import RBM
from oddrow.detectors.rbm.coding import Coding
from oddrow.detectors.rbm.thinning import without_floods
from oddrow.detectors.rbm.units import GAUSSIAN, LOG_POISSON, POISSON
from tests.detectors.encoding import encoded, like, shop, two_classes


def fit(rows, **settings):
    return RBM(**settings).fit(rows, np.random.default_rng(0))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"training": "cd", "gibbs_steps": 2},
        {"optimiser": "momentum", "batch_size": None, "centred": False, "rate": 0.05},
        {"hidden": 20},
    ],
    ids=str,
)
def test_every_way_of_training_learns_which_cells_go_together(settings):
    rows = two_classes(500, missing=0.05)
    scorer = fit(rows, steps=150, patience=None, **settings)
    assert scorer.curves.steps == list(range(0, 151, 25))
    assert scorer.curves.training[-1] < scorer.curves.training[0] - 1
    assert scorer.curves.held_out[-1] < scorer.curves.held_out[0] - 1
    new = like(rows, np.transpose([[0] * 6, [1] * 6, [1, np.nan, 1, 1, 1, 1], [0, 1, 0, 0, 0, 0]]))
    assert scorer.score(new).argmax() == 3
    blame = scorer.blame(new)
    assert (blame.surprise[:, 3].argmax(), blame.expected[1, 3], blame.expected[1, 2]) == (1, 0, 1)


def test_early_stopping_keeps_the_best_held_out_step():
    noise = encoded(np.random.default_rng(0).integers(4, size=(12, 60)))
    settings = {"held_out": 0.3, "check_every": 5}
    scorer = fit(noise, patience=3, **settings)
    curves = scorer.curves
    assert curves.kept == curves.steps[np.argmin(curves.held_out)] == curves.steps[-4]
    assert curves.steps[-1] < 300
    assert fit(noise, patience=None, steps=50, **settings).curves.kept == 50


def test_trimming_keeps_a_small_cluster_odd():
    rng = np.random.default_rng(0)
    odd = np.arange(1000) < 40
    rows = encoded(rng.random((12, 1000)) < np.where(odd, 0.95, 0.1), ["binary"] * 12)
    trimmed, plain = (fit(rows, trim=trim).score(rows) for trim in (0.07, 0))
    assert trimmed[odd].min() > trimmed[~odd].max()
    assert plain[odd].min() < plain[~odd].max()


def test_a_flood_of_one_row_is_thinned_only_among_unique_rows():
    flooded = encoded([[*range(1, 61), *[0] * 30, *[np.nan] * 10]], ["number"])
    assert_array_equal(without_floods(flooded, 2).values, [[*range(1, 61), 0, 0, np.nan, np.nan]])
    repetitive = encoded([[0] * 50 + [1] * 30 + [2]])
    assert without_floods(repetitive, 2) is repetitive


def test_counts_are_raw_compressed_or_numbers_by_their_spread():
    rng = np.random.default_rng(0)
    items, sizes, ages = rng.poisson(2, 500), np.rint(rng.lognormal(5, 2, 500)), rng.integers(30, 60, 500)
    assert Coding.learn(encoded([items, sizes, ages], ["count"] * 3)).kinds.tolist() == [
        POISSON,
        LOG_POISSON,
        GAUSSIAN,
    ]


@pytest.mark.parametrize("hidden", [3, 12])
@pytest.mark.parametrize("kind", ["number", "count"])
def test_a_gross_value_is_the_oddest_and_leaves_the_scale_alone(kind, hidden):
    values = np.random.default_rng(0).poisson(3, (2, 300)).astype(float)
    values[0, :2] = 1e308, 25
    rows = encoded(values, [kind] * 2)
    scores = fit(rows, hidden=hidden, steps=50).score(rows)
    assert np.isfinite(scores).all()
    assert np.argsort(-scores)[:2].tolist() == [0, 1]


def test_an_unseen_level_is_odder_than_the_rarest():
    rows = encoded([[0] * 60 + [1] * 30 + [2], [0, 1] * 45 + [0]])
    assert (np.diff(fit(rows).score(like(rows, [[0, 2, 3], [0, 0, 0]]))) > 0).all()


def test_a_scan_names_the_contradicting_cell_and_embeds_the_rows():
    frame = shop()
    result = oddrow.scan(frame, "rbm", top=2)
    assert result.rows.filter("is_outlier")["column"].to_list() == ["currency", "colour"]
    embedding = result.model.embed(frame)
    assert embedding.shape == (300, 5)
    assert ((embedding >= 0) & (embedding <= 1)).all()


@pytest.mark.parametrize(
    "settings",
    [{"hidden": 0}, {"rate": 0}, {"training": "pcd"}, {"hidden": 11, "training": "exact"}],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(oddrow.OddrowError, match=rf"RBM\({next(iter(settings))}="):
        RBM(**settings)
