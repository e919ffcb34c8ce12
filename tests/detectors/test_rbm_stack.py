"""A stack of RBMs, against brute force over every state of its upper machines."""

from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

import oddrow
from oddrow.detectors import RBM
from tests.detectors.encoding import shop, two_classes

STATES = np.array(list(product([0, 1], repeat=3)), dtype=float)


def fit(rows, **settings):
    return RBM(steps=100, **settings).fit(rows, np.random.default_rng(0))


def minus_energy(machine, visible):
    """Shape (rows, states)."""
    coupling = (machine.hidden_bias + visible @ machine.weights) @ STATES.T
    return (visible @ machine.visible_bias)[:, None] + coupling


def test_the_score_adds_each_machines_surprise_at_the_posteriors_below_it():
    rows = two_classes(300, missing=0.1)
    stack, single = fit(rows, hidden=3, depth=3), fit(rows, hidden=3)
    expected, visible = [single.score(rows)], single.embed(rows)
    for machine in (stack.above, stack.above.above):
        joint = minus_energy(machine, visible)
        expected.append(logsumexp(minus_energy(machine, STATES)) - logsumexp(joint, axis=1))
        visible = softmax(joint, axis=1) @ STATES
    assert_allclose(stack.scores_by_depth(rows), expected)
    assert_allclose(stack.score(rows), sum(expected))
    assert_allclose(stack.embed(rows), visible)


def test_an_upper_machine_learns_the_posteriors_below_it():
    curves = fit(two_classes(500), depth=2).above.curves
    assert min(curves.held_out) < curves.held_out[0] - 0.5


@pytest.mark.parametrize("hidden", [4, 12])
def test_a_stack_scores_a_row_the_same_in_any_batch(hidden):
    rows = two_classes(101, missing=0.1)
    stack = fit(rows, hidden=hidden, depth=3)
    alone = [stack.score(rows.take(np.array([row])))[0] for row in range(len(rows))]
    assert_array_equal(alone, stack.score(rows))


def test_a_stack_is_saved_and_explains_its_rows(tmp_path):
    result = oddrow.scan(shop(), RBM(depth=2), top=2)
    assert result.rows.filter("is_outlier")["column"].to_list() == ["currency", "colour"]
    result.model.save(tmp_path / "model")
    assert oddrow.load(tmp_path / "model").score(shop(), top=2).rows.equals(result.rows)


def test_machines_of_other_sizes_do_not_stack():
    rows = two_classes(100)
    with pytest.raises(ValueError, match="do not fit together"):
        replace(fit(rows, hidden=3), above=fit(rows, hidden=4, depth=2).above).__post_init__()
