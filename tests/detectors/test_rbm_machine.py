"""The machine's mathematics, against brute force over a separately written energy."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln, logsumexp, softmax

from oddrow.core.encoded import Encoded, Feature
from oddrow.detectors import RBM
from oddrow.detectors.rbm import RBMScorer
from oddrow.detectors.rbm.coding import Coding
from oddrow.detectors.rbm.gradients import Centring, contrastive_divergence, exact_gradient
from oddrow.detectors.rbm.machine import Exact, Machine, MeanField
from oddrow.detectors.rbm.scorer import Curves
from oddrow.detectors.rbm.units import BERNOULLI, GAUSSIAN, POISSON, SOFTMAX
from tests.detectors.encoding import encoded

FEATURES = (Feature("number"), Feature("binary", (9, 9)), Feature("category", (9, 9, 9)), Feature("count"))
CODING = Coding(
    np.array([GAUSSIAN, BERNOULLI, SOFTMAX, POISSON]), np.array([1, 1, 3, 1]), np.zeros(4), np.ones(4)
)
STATES = np.array(list(product([0, 1], repeat=3)))
STEP = 0.25
SUPPORT = [np.arange(-10, 10, STEP), range(2), range(3), range(40)]
CELLS = np.array([[0.3, 1, 0, 2], [-1.2, 0, 1, 0], [2.0, 1, 1, 5], [0.0, 0, 0, 1]])
WITH_GAPS = np.where(np.eye(4) + np.eye(4, k=2), np.nan, CELLS)


@pytest.fixture(scope="module")
def scorer():
    rng = np.random.default_rng(0)
    parameters = rng.normal(0, 0.5, 6), rng.normal(0, 0.5, 3), rng.normal(0, 0.5, (6, 3))
    return RBMScorer(FEATURES, CODING, *parameters, 0.0, Curves([], [], [], 0))


def rows(cells):
    return Encoded(FEATURES, cells.T.copy())


def minus_energy(machine, cells):
    """Shape (rows, states)."""
    number, flag, level, count = cells.T
    x = np.column_stack([number, flag, np.eye(3)[level.astype(int)], count])
    own = number**2 / 2 + gammaln(count + 1) - x @ machine.visible_bias
    return (machine.hidden_bias + x @ machine.weights) @ STATES.T - own[:, None]


def completions(row):
    return np.array(list(product(*(SUPPORT[j] if np.isnan(x) else [x] for j, x in enumerate(row)))))


def summed_out(machine, row):
    """The logarithm of the sum over the missing cells, for each state."""
    return logsumexp(minus_energy(machine, completions(row)), axis=0) + np.isnan(row[0]) * np.log(STEP)


def log_likelihood(machine, cells):
    log_partition = logsumexp(summed_out(machine, np.full(4, np.nan)))
    return np.mean([logsumexp(summed_out(machine, row)) for row in cells]) - log_partition


def moved(machine, change):
    """`change` is laid out as the gradient is."""
    return replace(
        machine,
        weights=machine.weights + change[:-1, :-1],
        visible_bias=machine.visible_bias + change[:-1, -1],
        hidden_bias=machine.hidden_bias + change[-1, :-1],
    )


@pytest.mark.parametrize("cells", [CELLS, WITH_GAPS], ids=["complete", "with gaps"])
def test_free_energy_sums_out_hidden_units_and_missing_cells(scorer, cells):
    expected = [-logsumexp(summed_out(scorer.machine, row)) for row in cells]
    assert_allclose(scorer.free_energy(rows(cells)), expected)
    assert_allclose(scorer.machine.free_energy(*CODING.units.spread_out(cells)), expected)


@pytest.mark.parametrize("cells", [CELLS, WITH_GAPS], ids=["complete", "with gaps"])
def test_the_embedding_is_the_hidden_posterior(scorer, cells):
    expected = [softmax(summed_out(scorer.machine, row)) @ STATES for row in cells]
    assert_allclose(scorer.embed(rows(cells)), expected)


def test_the_partition_function_sums_over_every_row(scorer):
    expected = logsumexp(summed_out(scorer.machine, np.full(4, np.nan)))
    assert Exact.of(scorer.machine).log_partition == pytest.approx(expected)


def test_a_fitted_discrete_model_sums_to_one():
    rng = np.random.default_rng(0)
    table = encoded([rng.choice(2, 200), rng.choice(3, 200, p=[0.6, 0.3, 0.1])], ["binary", "category"])
    fitted = RBM(hidden=3, steps=30).fit(table, rng)
    # Level 3 stands for every unseen level.
    every_row = Encoded(table.features, np.array(list(product(range(2), range(4))), dtype=float).T.copy())
    assert np.exp(-fitted.score(every_row)).sum() == pytest.approx(1)


@pytest.mark.parametrize("cells", [CELLS, WITH_GAPS], ids=["complete", "with gaps"])
def test_the_exact_gradient_matches_finite_differences(scorer, cells):
    machine, numeric = scorer.machine, np.zeros((7, 4))
    for place in np.ndindex(numeric.shape):
        change = np.zeros(numeric.shape)
        change[place] = 1e-5
        up, down = (log_likelihood(moved(machine, sign * change), cells) for sign in (1, -1))
        numeric[place] = (up - down) / 2e-5
    assert_allclose(exact_gradient(machine, *CODING.units.spread_out(cells)), numeric, atol=1e-6)


def test_the_centred_gradient_follows_the_chain_rule():
    rng = np.random.default_rng(1)
    centring, (parameters, direction) = Centring(rng.random(6), 0.5), rng.normal(0, 0.3, (2, 7, 4))
    up, down, machine = (centring.machine(CODING.units, parameters + h * direction) for h in (1e-5, -1e-5, 0))
    gradient = centring.gradient(exact_gradient(machine, *CODING.units.spread_out(CELLS)))
    slope = (log_likelihood(up, CELLS) - log_likelihood(down, CELLS)) / 2e-5
    assert (gradient * direction).sum() == pytest.approx(slope, abs=1e-6)


def test_a_long_chain_gives_the_exact_gradient(scorer):
    batch = CODING.units.spread_out(np.tile(CELLS, (4000, 1)))
    sampled = contrastive_divergence(scorer.machine, *batch, 25, np.random.default_rng(0))
    assert_allclose(sampled, exact_gradient(scorer.machine, *batch), atol=0.04)


def test_mean_field_is_a_close_lower_bound(scorer):
    visible, missing = CODING.units.spread_out(np.vstack([CELLS, WITH_GAPS]))
    activation = scorer.machine.activation(visible)
    exact, bound = (way(scorer.machine).sum_out(activation, missing) for way in (Exact.of, MeanField))
    assert_allclose(bound[:4], exact[:4])
    assert (bound[4:] < exact[4:]).all()
    assert_allclose(bound, exact, atol=0.3)


def test_blame_comes_from_each_cell_given_the_rest_of_its_row(scorer):
    blame = scorer.blame(rows(CELLS))
    for i, row in enumerate(CELLS):
        for j in range(4):
            options = completions(np.where(np.arange(4) == j, np.nan, row))
            chances = softmax(logsumexp(minus_energy(scorer.machine, options), axis=1))
            mean = chances @ options[:, j]
            if j != 2:
                assert blame.expected[j, i] == pytest.approx(round(mean) if j else mean)
            repaired = np.where(np.arange(4) == j, blame.expected[j, i], row)
            own, better = scorer.score(rows(np.array([row, repaired])))
            assert blame.surprise[j, i] == pytest.approx(max(own - better, 0), abs=1e-9)


@pytest.mark.parametrize("training", ["exact", "cd"])
def test_training_recovers_the_density_of_a_known_model(training):
    weights = np.array([[0, 4, 2, -2, 0, 0], [0, 0, 0, 0, 2, 0.8], [0] * 6]).T
    truth = Machine(CODING.units, np.array([0, -2, -1, 1, -1, 0.0]), np.array([-2, -2, 0.0]), weights)
    every_row = completions(np.array([0, np.nan, np.nan, np.nan]))
    chances = softmax(logsumexp(minus_energy(truth, every_row), axis=1))
    rng = np.random.default_rng(0)
    sample = encoded(rng.choice(every_row, 5000, p=chances).T[1:], ["binary", "category", "count"])

    def divergence(steps):
        fitted = RBM(3, training, steps=steps, trim=0, patience=None).fit(sample, rng)
        return chances @ (np.log(chances) + fitted.score(Encoded(sample.features, every_row.T[1:].copy())))

    assert divergence(steps=1) > 0.1
    assert divergence(steps=500) < 0.01
