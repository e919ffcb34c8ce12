"""Learning the default method's parts, and putting their views on one scale."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddrow.detectors.auto.conditionals import Conditionals
from oddrow.detectors.auto.groups import Groups
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.detectors.base import Encoded, Floats, Scorer
from oddrow.detectors.rbm import RBM

CELL_WEIGHTS = {"marginal": 0.18, "conditional": 0.22, "contrast": 0.19, "relation": 0.08}
CORES = [(0.55, 16, 0.35), (0.7, 32, 1.0), (0.9, 16, 0.15)]
"""For each mixture: the share of the rows that it learns from, its classes, and its weight."""

_COARSE = RBM(steps=60, held_out=0, check_every=60)
_ROWS = 4000


@dataclass(frozen=True)
class Auto:
    """The default method. It has no settings."""

    scorer: ClassVar[type[Scorer]] = AutoScorer
    sample_rows: ClassVar[int] = 100_000

    def fit(self, rows: Encoded, rng: np.random.Generator) -> AutoScorer:
        rows = rows.take(rng.permutation(len(rows)))
        conditionals = Conditionals.learn(rows)
        few = rows.take(slice(_ROWS))
        codes = conditionals.code(few.values).codes
        # A rich model would learn a dense cluster of outliers as a group. The RBM is too coarse for that.
        ordinary_first = np.argsort(_COARSE.fit(few, rng).score(few), kind="stable")
        cores = [(ordinary_first[: max(int(share * len(few)), 1)], classes) for share, classes, _ in CORES]
        groups = Groups.learn(conditionals.grids[: len(rows.features)], few.values, codes, cores, rng)

        cells = np.zeros((len(CELL_WEIGHTS), len(few)))
        for target, tree in enumerate(conditionals.trees):
            cells += np.array(conditionals.views(target))[:, tree.branches.reached(codes), codes[target]]
        distances = groups.distances(codes)
        cell_weights = np.array([*CELL_WEIGHTS.values()]) / _spreads(cells)
        group_weights = np.array([weight for _, _, weight in CORES]) / _spreads(distances)
        centre = float(np.median(cell_weights @ cells + group_weights @ distances))
        return AutoScorer(rows.features, conditionals, groups, cell_weights, group_weights, centre)


def _spreads(views: Floats) -> Floats:
    deviations = np.abs(views - np.median(views, axis=1, keepdims=True))
    return np.asarray(deviations.mean(axis=1)).clip(min=0.02)
