"""The EM loop, and the E-steps that plug into it."""

import math
from functools import partial
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import softmax

from oddrow.detectors import AMCEM
from oddrow.detectors.amcem.ascent import Ascent
from oddrow.detectors.amcem.coding import learn_coding
from oddrow.detectors.amcem.distributions import log_prior, objective
from oddrow.detectors.amcem.fitting import EXACT, random_start
from oddrow.detectors.amcem.samplers import chain, direct, importance
from oddrow.detectors.amcem.samples import AllRows, DrawnCompletions, DrawnRows
from tests.detectors.encoding import encoded, two_classes

SAMPLES = {
    "rows": DrawnRows,
    "direct": partial(DrawnCompletions, direct),
    "importance": partial(DrawnCompletions, partial(importance, np.linspace(0.5, 1.5, 6))),
    "chain": partial(DrawnCompletions, chain),
}


def started(rows, classes=2, steps=0):
    codings = [learn_coding(*pair) for pair in zip(rows.features, rows.values, strict=True)]
    data = [c.clipped(c.cells(values)) for c, values in zip(codings, rows.values, strict=True)]
    model = random_start(codings, data, classes, np.random.default_rng(0))
    for _ in range(steps):
        model = model.step(data)
    return model, data


def test_exact_em_raises_the_objective_by_at_least_the_rise_in_q():
    model, data = started(two_classes(200, missing=0.1), classes=3)
    for _ in range(40):
        sample = AllRows(model, data)
        new = model.m_step(sample.statistics)
        rise = sample.gain(new)[0] + (log_prior(new) - log_prior(model)) / 200
        assert objective(new, data) - objective(model, data) >= rise - 1e-10
        assert rise >= -1e-10
        model = new


def test_the_rise_in_q_is_a_sum_over_every_value_of_the_missing_data():
    model, data = started(encoded([[0, 0, 1, 1, np.nan], [0, 0, 0, 1, 1]]))
    new = model.step(data)

    def complete(mixture, classes, cell):
        cells = [[*data[0][:4], cell], data[1]]
        terms = (column.natural[x, classes] for column, x in zip(mixture.columns, cells, strict=True))
        return sum(terms, mixture.log_weights[classes]).sum()

    values = [(list(classes), cell) for classes in product(range(2), repeat=5) for cell in range(3)]
    before, after = (np.array([complete(m, *value) for value in values]) for m in (model, new))
    assert AllRows(model, data).gain(new)[0] == pytest.approx(softmax(before) @ (after - before) / 5)


@pytest.mark.parametrize(
    ("mode", "bias"), [("rows", 0.4), ("direct", 0.4), ("importance", 1.3), ("chain", 1.3)]
)
def test_standard_errors_are_the_spread_of_the_estimates(mode, bias):
    model, data = started(two_classes(500, missing=0.02), steps=2)
    new = model.step(data)
    gains, errors = np.transpose([SAMPLES[mode](model, data, 200, seed).gain(new) for seed in range(100)])
    z = (gains - AllRows(model, data).gain(new)[0]) / errors
    assert 0.75 <= z.std() <= 1.3
    assert abs(z.mean()) <= bias


@pytest.mark.parametrize("mode", ["direct", "importance", "chain"])
def test_monte_carlo_em_ends_where_exact_em_does(mode):
    model, data = started(two_classes(300, missing=0.05), steps=2)
    rng = np.random.default_rng(0)
    best = objective(EXACT.run(model, data, rng)[0], data)
    sampled, trace = Ascent(SAMPLES[mode], 100, 2000, 1e-3).run(model, data, rng)
    assert best - objective(model, data) > 0.1
    assert objective(sampled, data) == pytest.approx(best, abs=2e-3)
    assert trace.stop == "converged"


@pytest.mark.parametrize("sampler", [direct, partial(importance, np.ones(6)), chain])
def test_an_enlarged_sample_keeps_its_draws(sampler):
    model, data = started(two_classes(20), steps=1)
    few, more = (sampler(model, data, size, np.random.default_rng(0)).classes for size in (10, 15))
    assert more[: len(few)].tolist() == few.tolist()


def test_row_sampling_draws_as_many_rows_from_a_larger_table():
    def drawn(rows):
        table, detector = two_classes(rows), AMCEM(2, "none", "rows", starts=1)
        return sum(detector.fit(table, np.random.default_rng(seed)).traces[0].drawn for seed in range(8))

    assert 2 / 3 < drawn(40_000) / drawn(10_000) < 3 / 2


def test_the_trace_follows_the_ascent_rule():
    model, data = started(two_classes(5000), classes=3, steps=1)
    trace = Ascent(DrawnRows, 20, 3000, 1e-9).run(model, data, np.random.default_rng(0))[1]
    assert {step.decision for step in trace.passes} == {"accept", "enlarge", "reject"}
    assert (trace.stop, trace.passes[-1].size) == ("sample limit", 3000)
    start = 20
    for step, following in pairwise(trace.passes):
        assert step.low == pytest.approx(step.gain - 0.6745 * step.error)
        assert (step.decision == "accept") == (step.low > 0)
        if step.decision == "accept":
            start = size = max(start, math.ceil(step.size * (step.error * 2 * 0.6745 / step.gain) ** 2))
        else:
            size = math.ceil(1.5 * step.size)
        assert following.size == min(size, 3000)


def test_without_the_check_sample_noise_passes_for_a_gain():
    model, data = started(two_classes(5000), classes=4, steps=30)
    published = Ascent(DrawnRows, 200, 3000, 1e-3, check_sample=False, max_iterations=30)
    trace = published.run(model, data, np.random.default_rng(0))[1]
    assert trace.stop == "iteration limit"
    assert {(step.size, step.decision) for step in trace.passes} == {(200, "accept")}
