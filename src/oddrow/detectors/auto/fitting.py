"""Learning the default method's parts, and putting their views on one scale."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddrow.core.encoded import Encoded
from oddrow.detectors.auto.baselines import learn_baselines
from oddrow.detectors.auto.estimating import learn_conditionals
from oddrow.detectors.auto.groups import MIXTURES, Groups
from oddrow.detectors.auto.scorer import AutoScorer
from oddrow.detectors.auto.sums import SUMS, learn_sums
from oddrow.detectors.auto.views import Views
from oddrow.detectors.auto.weighting import Weighting, trained_weights
from oddrow.detectors.base import Scorer
from oddrow.detectors.rbm import RBM
from oddrow.detectors.rbm.thinning import without_floods

VIEWS = (*SUMS, *MIXTURES, "past the last bin", "free energy", "baseline")
"""In the order of `Views.of`."""
_COARSE = RBM(steps=60, held_out=0, check_every=60, max_copies=None)
"""A fifth of the usual steps. A well-fitted RBM would learn a dense cluster of outliers as normal."""
_COPIES = 5
"""The most of one row to learn from, as in the RBM's own default."""
_ROWS = 4000
"""For the RBM, the groups and the views' scales, which all have few parameters."""


@dataclass(frozen=True)
class Auto:
    """The default method. It has no settings."""

    scorer: ClassVar[type[Scorer]] = AutoScorer
    sample_rows: ClassVar[int] = 100_000

    def fit(self, rows: Encoded, rng: np.random.Generator) -> AutoScorer:
        rows = rows.take(rng.permutation(len(rows)))
        conditionals, baselines = learn_conditionals(rows), learn_baselines(rows)
        few = without_floods(rows.take(slice(_ROWS)), _COPIES)
        machine = _COARSE.fit(few, rng)
        few = few.take(np.argsort(machine.score(few), kind="stable"))
        codes = conditionals.code(few).codes
        # Where a value goes with a quantity, a row that is large in both is only a large order.
        in_ratios = {number for each in baselines if each.divisor >= 0 for number in each.numbers}
        groups = Groups.learn(conditionals.grids[: len(rows.features)], few.values, codes, in_ratios, rng)
        views = Views(learn_sums(conditionals, codes), groups, machine, baselines)
        weighting = Weighting.learn(VIEWS, views.of(few, conditionals), trained_weights())
        return AutoScorer(rows.features, conditionals, views, weighting)
