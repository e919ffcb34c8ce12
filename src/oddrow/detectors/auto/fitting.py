"""Learning the default method's parts, and putting their views on one scale."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddrow.core.arrays import Floats
from oddrow.core.encoded import Encoded
from oddrow.detectors.auto.conditionals import VIEWS
from oddrow.detectors.auto.estimating import learn_conditionals
from oddrow.detectors.auto.groups import RULERS, Groups
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.detectors.base import Scorer
from oddrow.detectors.rbm import RBM

_COARSE = RBM(steps=60, held_out=0, check_every=60)
_ROWS = 4000


@dataclass(frozen=True)
class Auto:
    """The default method. It has no settings."""

    scorer: ClassVar[type[Scorer]] = AutoScorer
    sample_rows: ClassVar[int] = 100_000

    def fit(self, rows: Encoded, rng: np.random.Generator) -> AutoScorer:
        rows = rows.take(rng.permutation(len(rows)))
        conditionals = learn_conditionals(rows)
        few = rows.take(slice(_ROWS))
        # A rich model would learn a dense cluster of outliers as a group. The RBM is too coarse for that.
        few = few.take(np.argsort(_COARSE.fit(few, rng).score(few), kind="stable"))
        codes = conditionals.code(few).codes
        groups = Groups.learn(conditionals.grids[: len(rows.features)], few.values, codes, rng)

        cells = np.zeros((len(VIEWS), len(few)))
        for target, tree in enumerate(conditionals.trees):
            cells += np.array(conditionals.views(target))[:, tree.branches.reached(codes), codes[target]]
        distances = groups.distances(codes)
        # The level contrast stays in nats, so that it counts for as much as the categories really agree.
        cell_weights = np.array([*VIEWS.values()]) / np.append(_spreads(cells[:-1]), 1)
        group_weights = np.array([weight for _, _, weight in RULERS]) / _spreads(distances)
        medians = float(np.median(cell_weights @ cells)), float(np.median(group_weights @ distances))
        return AutoScorer(rows.features, conditionals, groups, cell_weights, group_weights, *medians)


def _spreads(views: Floats) -> Floats:
    deviations = np.abs(views - np.median(views, axis=1, keepdims=True))
    return np.asarray(deviations.mean(axis=1)).clip(min=0.02)
