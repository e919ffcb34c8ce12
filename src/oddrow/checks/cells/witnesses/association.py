"""Whether some rows fall at random among the values of the other columns, as slips do and groups do not."""

import numpy as np

from oddrow.checks.cells.scene import Scene
from oddrow.core.arrays import Bools, Ints
from oddrow.detectors.auto.grid import Bins

_PARTS = 8
"""A number's range is cut into so many parts of equal rows, which a group of a few dozen rows can fill."""


class Association:
    """Of some rows of a sample, by their levels and by the parts of the ranges that their numbers are in."""

    def __init__(self, sample: Scene, rows: Ints) -> None:
        labels, conditionals = [], sample.conditionals
        for feature in range(len(sample.schema.features)):
            codes, counts = sample.coded.codes[feature][rows], conditionals.trees[feature].counts[0]
            if isinstance(conditionals.grids[feature], Bins):
                parts = _PARTS * (counts.cumsum() - counts) // max(counts[:-1].sum(), 1)
                codes = np.append(parts[:-1], _PARTS + 1)[codes]
            labels.append(codes.astype(np.int64))
        sizes = np.array([own.max() + 1 for own in labels])
        self._starts = sizes.cumsum() - sizes
        self._labels = np.transpose(labels) + self._starts
        self._totals = np.bincount(self._labels.ravel())

    def of(self, chosen: Bools, own: slice) -> tuple[float, float]:
        """Chi-square's z, and phi squared, with the feature outside their `own` that foretells them best.

        Only pairs of different rows count, so that a label with one row foretells nothing.
        """
        rows, size, shared = len(chosen), int(chosen.sum()), self._totals > 1
        counts = np.bincount(self._labels[chosen].ravel(), minlength=len(self._totals))
        pairs = (counts - 1) / np.maximum(self._totals - 1, 1) * (rows - 1) / (size - 1)
        excess = np.add.reduceat(counts * (pairs - 1) * shared, self._starts) / (1 - size / rows)
        excess[own] = 0
        z = excess / np.sqrt(2 * np.add.reduceat(shared, self._starts, dtype=np.int64).clip(1))
        return max(float(z.max()), 0), max(float(excess[z.argmax()]) / rows, 0)
