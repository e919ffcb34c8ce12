"""The Gaussian process of the verdicts, against its textbook form."""

import numpy as np
import pytest
from msgspec.structs import replace
from numpy.testing import assert_allclose, assert_array_equal

from oddrow.detectors.auto.estimating import learn_conditionals
from oddrow.detectors.auto.likeness import NOISE, VARIANCE, Likeness, inputs_of
from tests.detectors.encoding import encoded


@pytest.fixture(scope="module")
def drawn():
    rng = np.random.default_rng(0)
    rows = encoded(
        [*rng.integers(5, size=(2, 2500)), *rng.normal(size=(20, 2500))], ["category"] * 2 + ["number"] * 20
    )
    conditionals = learn_conditionals(rows)
    return Likeness.draw(conditionals, rng), inputs_of(rows, conditionals), conditionals


def answers(likeness, inputs):
    """Shape (partitions, questions, rows)."""
    return (
        inputs[likeness.inputs].astype(np.int64) * likeness.multipliers[..., None] % 2**32
        >= likeness.cuts[..., None]
    )


def test_a_leaf_is_the_answers_to_its_partitions_questions(drawn):
    likeness, inputs, _ = drawn
    said = answers(likeness, inputs[:, :50])
    assert_array_equal(
        likeness.leaves(inputs)[:, :50], (said << np.arange(said.shape[1])[:, None]).sum(axis=1)
    )


def test_the_leaves_values_give_the_posterior_mean(drawn):
    likeness, inputs, _ = drawn
    said, targets = answers(likeness, inputs[:, :90]), np.random.default_rng(1).normal(size=40)
    kernel = VARIANCE * (said[..., None] == said[..., None, :40]).all(axis=1).mean(axis=0)
    expected = kernel @ np.linalg.solve(kernel[:40] + NOISE * np.eye(40), targets)
    fitted = replace(likeness, values=likeness.posterior(inputs[:, :40].copy(), targets))
    assert_allclose(fitted.predict(inputs)[:90], expected, atol=1e-3)


def test_an_update_leaves_the_average_row_where_it_was(drawn):
    likeness, inputs, conditionals = drawn
    examples, targets = inputs[:, :10].copy(), np.full(10, -0.4)
    assert replace(likeness, values=likeness.posterior(examples, targets)).predict(inputs).mean() < -0.2
    shifts = likeness.updated(examples, targets, conditionals).predict(inputs)
    assert abs(shifts.mean()) < 0.04
    assert (shifts[:10] < shifts.mean()).all()
