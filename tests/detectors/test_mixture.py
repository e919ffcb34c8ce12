import numpy as np
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from oddrow.detectors.amcem.distributions import Categorical, Gaussian
from oddrow.detectors.mixture import Mixture, normalise

PI = np.array([0.3, 0.7])
THETA = np.array([[0.7, 0.1], [0.2, 0.3], [0.1, 0.6]])
MEAN, VARIANCE = np.array([-1.0, 1.0]), np.array([0.5, 0.2])
MODEL = Mixture(np.log(PI), [Categorical(np.log(THETA)), Gaussian(MEAN, VARIANCE)])
MISSING = 3


def draw(rows, seed=0):
    rng = np.random.default_rng(seed)
    classes = rng.choice(2, rows, p=PI)
    return [column.draw(classes, rng) for column in MODEL.columns]


def test_e_step_is_bayes_rule():
    levels, numbers = data = draw(20)
    joint = PI * THETA[levels] * norm.pdf(numbers[:, None], MEAN, np.sqrt(VARIANCE))
    log_density, resp = MODEL.e_step(data)
    assert_allclose(log_density, np.log(joint.sum(axis=1)))
    assert_allclose(resp, joint / joint.sum(axis=1, keepdims=True))


def test_a_missing_cell_is_summed_out():
    each = MODEL.e_step([np.arange(3), np.full(3, 0.4)])[0]
    assert_allclose(MODEL.e_step([np.array([MISSING]), np.array([0.4])])[0], logsumexp(each))
    assert_allclose(MODEL.e_step([np.array([MISSING]), np.array([np.nan])])[1], [PI])


def test_m_step_has_its_closed_form():
    levels, numbers = data = draw(30)
    levels[0], numbers[1] = MISSING, np.nan
    resp = MODEL.e_step(data)[1]
    totals, new = resp.sum(axis=0), MODEL.step(data)
    counts = np.eye(4)[levels, :3].T @ resp + THETA * resp[0]
    mean = (np.nan_to_num(numbers) @ resp + resp[1] * MEAN) / (totals + 1)
    squares = np.nan_to_num(numbers) ** 2 @ resp + resp[1] * (VARIANCE + MEAN**2)
    assert_allclose(np.exp(new.log_weights), (totals + 1) / 32)
    assert_allclose(np.exp(new.columns[0].natural), (counts + 0.5) / (totals + 1.5))
    assert_allclose(new.columns[1].mean, mean)
    assert_allclose(new.columns[1].variance, (squares + 1) / (totals + 1) - mean**2)


def test_statistics_add_across_batches():
    data = draw(50)
    parts = [[cells[span] for cells in data] for span in (slice(None), slice(20), slice(20, None))]
    for whole, first, second in zip(*(MODEL.statistics(p, MODEL.e_step(p)[1]) for p in parts), strict=True):
        assert_allclose(whole, first + second)


def test_em_recovers_the_mixture_that_made_the_rows():
    data = draw(10_000)
    model = MODEL.step(data, np.eye(2)[(data[0] > 0).astype(int)])
    for _ in range(100):
        model = model.step(data)
    assert_allclose(np.exp(model.log_weights), PI, atol=0.02)
    assert_allclose(np.exp(model.columns[0].natural), THETA, atol=0.02)
    assert_allclose([model.columns[1].mean, model.columns[1].variance], [MEAN, VARIANCE], atol=0.05)


def test_normalise_survives_extreme_logarithms():
    log_joint = np.array([[-1e5, -1e5 - 1], [800.0, -800.0]])
    log_total, resp = normalise(log_joint)
    assert_allclose(log_total, logsumexp(log_joint, axis=1))
    assert_allclose(resp, softmax(log_joint, axis=1))
