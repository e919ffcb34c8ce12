"""The ways of measuring how odd a row is. The rank is their weighted sum."""

import msgspec
import numpy as np

from oddrow.core.arrays import Floats
from oddrow.core.encoded import Encoded, Feature
from oddrow.detectors.auto.baselines import Baseline
from oddrow.detectors.auto.conditionals import Conditionals
from oddrow.detectors.auto.groups import Groups
from oddrow.detectors.auto.relations import Scaled
from oddrow.detectors.auto.sums import CellSum
from oddrow.detectors.rbm import RBMScorer


class Views(msgspec.Struct, frozen=True, eq=False):
    sums: list[CellSum]
    groups: Groups
    machine: RBMScorer | None
    """None in a model of format 1."""
    baselines: list[Baseline]

    def __len__(self) -> int:
        return len(self.sums) + len(self.groups.ends) + 3  # The last three of `of`.

    def check(self, features: tuple[Feature, ...], conditionals: Conditionals) -> None:
        for each in self.sums:
            each.check(conditionals.trees)
        self.groups.check(conditionals.grids[: len(features)])
        if self.machine is not None and self.machine.features != features:
            raise ValueError("the machine does not match the features")
        for baseline in self.baselines:
            baseline.check(features)

    def of(self, rows: Encoded, conditionals: Conditionals) -> Floats:
        """Shape (views, rows)."""
        coded = conditionals.code(rows)
        scaled = Scaled(rows.values, coded.moved)
        farthest = np.zeros(len(rows))
        for baseline in self.baselines:
            farthest = np.maximum(farthest, baseline.distances(scaled))
        return np.array(
            [
                *(each.of(coded.nodes, coded.codes) for each in self.sums),
                *self.groups.distances(coded.codes),
                coded.beyond,
                np.zeros(len(rows)) if self.machine is None else self.machine.score(rows),
                farthest,
            ]
        )
