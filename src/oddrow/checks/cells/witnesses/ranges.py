"""Screens that a number passes if it lies in a range, ends included."""

from typing import NamedTuple, Self

import numpy as np

from oddrow.checks.cells.scene import Scene
from oddrow.checks.cells.witnesses.base import Screens
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.compiled import kernel


class Ranges(NamedTuple):
    features: Ints
    ends: Floats
    """Shape (screens, 2)."""
    names: list[str]

    @classmethod
    def of(cls, screens: list[tuple[int, float, float, str]]) -> Self:
        """From the feature, the ends and the name of each."""
        ends = np.array([each[1:3] for each in screens], np.float64).reshape(-1, 2)
        return cls(np.array([each[0] for each in screens], np.int64), ends, [each[3] for each in screens])

    def screens(self, scene: Scene, which: list[int] | slice, names: list[str]) -> Screens:
        features = self.features[which]
        passed = np.empty((len(features), len(scene)), bool)
        _within(scene.parsed.encoded.values, features, self.ends[which], passed)
        return Screens(scene.schema.owners[features], passed, names)


@kernel
def _within(values: Floats, features: Ints, ends: Floats, passed: Bools) -> None:
    for screen in range(len(features)):
        given, own, low, high = values[features[screen]], passed[screen], ends[screen, 0], ends[screen, 1]
        for i in range(len(own)):
            own[i] = (given[i] >= low) & (given[i] <= high)
