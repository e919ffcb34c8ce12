"""The rank that orders all rows. It flags none: only a check can put a score above the threshold."""

from collections.abc import Iterator, Sequence

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.core.batch_size import BATCH_ROWS
from oddrow.core.cached import cached_property
from oddrow.core.encoded import Encoded
from oddrow.core.threads import for_each
from oddrow.detectors.auto.baselines import Baseline
from oddrow.detectors.auto.blaming import Blamer
from oddrow.detectors.auto.comparing import Comparer
from oddrow.detectors.auto.conditionals import Conditionals
from oddrow.detectors.auto.relations import Scaled
from oddrow.detectors.auto.views import Views
from oddrow.detectors.auto.weighting import THRESHOLD, Weighting
from oddrow.detectors.base import MEDIAN, Blame, Peers, Scorer


class AutoScorer(Scorer, frozen=True, dict=True, eq=False):
    conditionals: Conditionals
    views: Views
    weighting: Weighting

    def __post_init__(self) -> None:
        self.conditionals.check(self.features)
        self.views.check(self.features, self.conditionals)
        self.weighting.check(len(self.views))

    def score(self, rows: Encoded) -> Floats:
        # A batch is not cut, so that the checks find its rows coded already.
        if 0 < len(rows) <= BATCH_ROWS:
            return self._score(rows)
        parts = (rows.take(slice(s, s + BATCH_ROWS)) for s in range(0, len(rows), BATCH_ROWS))
        return np.concatenate([[], *for_each(self._score, parts)])

    def score_features(self, rows: Encoded, features: Ints) -> Floats:
        coded = self.conditionals.code(rows)
        scaled = Scaled(rows.values, coded.moved)
        costs = dict(zip(features.tolist(), self.conditionals.costs(coded)[features], strict=True))
        # Where a baseline applies, it has closer peers for a number than the number's tree has.
        for baseline in self.views.baselines:
            for number in costs.keys() & baseline.numbers:
                surprise = baseline.surprise(scaled)
                costs[number] = np.where(surprise > 0, surprise, costs[number])
        return sum(costs.values(), np.zeros(len(rows)))

    def threshold(self) -> float:
        return THRESHOLD

    def blame(self, rows: Encoded) -> Blame:
        blame = self._blamer.blame(rows)
        for baseline, places in self._telling_baselines(rows):
            # A ratio cannot tell which of its numbers is wrong, so the trees choose.
            numbers = np.array(baseline.numbers)
            chosen = numbers[blame.surprise[numbers][:, places].argmax(axis=0)]
            for feature in baseline.numbers:
                own = places[chosen == feature]
                scaled = Scaled(rows.values[:, own])
                blame.surprise[feature, own] = np.maximum(
                    blame.surprise[feature, own], baseline.surprise(scaled)
                )
                blame.expected[feature, own] = baseline.quantiles(scaled, feature)[:, MEDIAN]
        return blame

    def peers(self, rows: Encoded, features: Ints) -> Sequence[Peers]:
        found = self._comparer.peers(rows, features)
        for baseline, places in self._telling_baselines(rows):
            for feature in baseline.numbers:
                own = places[features[places] == feature]
                for row, peers in zip(own, baseline.peers(Scaled(rows.values[:, own]), feature), strict=True):
                    found[row] = peers
        return found

    def _telling_baselines(self, rows: Encoded) -> Iterator[tuple[Baseline, Ints]]:
        """Each baseline, with the rows that it finds odd, and odder than the trees do."""
        if not self.views.baselines:
            return
        coded = self.conditionals.code(rows)
        costs = self.conditionals.costs(coded)
        for baseline in self.views.baselines:
            least = np.maximum(costs[[*baseline.numbers]].sum(axis=0), self.conditionals.chance)
            yield baseline, np.flatnonzero(baseline.surprise(Scaled(rows.values, coded.moved)) > least)

    def _score(self, rows: Encoded) -> Floats:
        return self.weighting.rank(self.views.of(rows, self.conditionals))

    @cached_property
    def _blamer(self) -> Blamer:
        return Blamer(self.conditionals)

    @cached_property
    def _comparer(self) -> Comparer:
        return Comparer(self.features, self.conditionals)
