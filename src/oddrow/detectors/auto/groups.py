"""The groups that ordinary rows fall into: a latent class mixture over binned cells."""

import math
from collections.abc import Collection

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.auto.grid import Bins, Codes, Grid
from oddrow.detectors.compiled import kernel
from oddrow.detectors.mixture import Mixture, weighted_counts
from oddrow.detectors.scales import HUGE, centre_and_spread

_ROWS, _STEPS = 1500, 2
"""The rows and EM steps of each fit. Distances need only rough centres, and more of either takes longer."""
_PRECISION = 3.0
"""The log-probability that a squared standard deviation costs. It is high, so a row has about one class."""
_FAR = 12.0
"""Standard deviations beyond which distance counts on a log scale, so that no one cell decides."""
_ORDINARY = 0.9
"""Outliers widen a column's spread and so hide in it. The ordinary spread leaves out the oddest tenth."""


def _by_spread(bins: Bins, values: Floats) -> Floats:
    centre, spread = centre_and_spread(values)
    with np.errstate(over="ignore"):
        scores = ((bins.middles / 2 - centre / 2) / (spread / 2)).clip(-HUGE, HUGE)
    return np.asarray(_FAR * np.arcsinh(scores / _FAR))


def _by_ordinary_spread(bins: Bins, values: Floats) -> Floats:
    return _by_spread(bins, values[: math.ceil(_ORDINARY * len(values))])


def _by_rank(bins: Bins, values: Floats) -> Floats:
    """Ranks with variance 1. They ignore how far out a value is, so that no long tail drowns the others."""
    filled = np.sort(values[~np.isnan(values)])
    below = np.concatenate([[0], np.searchsorted(filled, bins.edges), [len(filled)]]) / max(len(filled), 1)
    return np.asarray(math.sqrt(12) * ((below[1:] + below[:-1]) / 2 - 0.5))


MIXTURES = {
    "groups by spread": (_by_spread, 32, 0.7),
    "groups by ordinary spread": (_by_ordinary_spread, 24, 0.95),
    "groups by rank": (_by_rank, 16, 0.7),
}
"""For each: how a bin gets its standard score, the classes, and the share of the most ordinary rows that it
learns from. More classes and rows cover small legitimate groups, but also clusters of outliers."""


class Spherical(msgspec.Struct, frozen=True, eq=False):
    """In each class, a normal distribution of fixed variance. Levels are the corners of a simplex."""

    scores: Floats | None
    """Each bin's standard score, or None for levels."""
    distances: Floats
    """Squared, from each code to each class's centre. Shape (codes, classes)."""

    def log_prob(self, cells: Codes) -> Floats:
        return (-_PRECISION * self.distances).take(cells, axis=0)

    def statistics(self, cells: Codes, resp: Floats) -> Floats:
        return weighted_counts(cells, resp, len(self.distances))

    def updated(self, statistics: Floats) -> "Spherical":
        counts = statistics + 1e-6 * statistics.sum(axis=1, keepdims=True) / statistics.sum()
        shares = counts / counts.sum(axis=0)
        if self.scores is None:
            return Spherical(None, 1 - 2 * shares + (shares**2).sum(axis=0))
        blank = np.arange(len(shares)) == len(shares) - 1
        along = np.subtract.outer(self.scores, self.scores @ shares)
        return Spherical(self.scores, along**2 + np.subtract.outer(blank, shares[-1]) ** 2)


class Groups(msgspec.Struct, frozen=True, eq=False):
    """Several mixtures side by side, reduced to what scoring needs."""

    table: NDArray[np.float32]
    """Squared distances. Shape (codes of all features, classes of all mixtures)."""
    starts: NDArray[np.int64]
    """Each feature's first row in the table."""
    ends: NDArray[np.int64]
    """The column after each mixture's last."""

    @classmethod
    def learn(
        cls,
        grids: list[Grid],
        values: Floats,
        codes: Codes,
        ranked: Collection[int],
        rng: np.random.Generator,
    ) -> "Groups":
        """A mixture for each of MIXTURES. The rows come in order, the most ordinary first.

        All of them measure the `ranked` features in ranks.
        """
        tables = []
        for scaler, classes, share in MIXTURES.values():
            core = codes[: len(grids), : math.ceil(share * codes.shape[1])]
            scores = [
                np.append((_by_rank if j in ranked else scaler)(grid, own), 0)
                if isinstance(grid, Bins)
                else None
                for j, (grid, own) in enumerate(zip(grids, values, strict=True))
            ]
            tables.append(_fitted(scores, grids, core, classes, rng))
        sizes, ends = np.array([grid.size for grid in grids]), np.cumsum([table.shape[1] for table in tables])
        return cls(np.hstack(tables).astype(np.float32), np.cumsum(sizes) - sizes, ends)

    def check(self, grids: list[Grid]) -> None:
        bounds, ends = np.cumsum([0, *(grid.size for grid in grids)]), self.ends.tolist()
        if (
            self.starts.tolist() != bounds[:-1].tolist()
            or self.table.shape != (bounds[-1], ends[-1])
            or (np.diff([0, *ends]) < 2).any()
        ):
            raise ValueError("the groups do not match the features")

    def distances(self, codes: Codes) -> Floats:
        """From each row to the nearest two centres of each mixture, on average. Shape (mixtures, rows).

        Two, because a few outliers among the learned rows can take one centre for themselves.
        """
        squares, total = np.empty((2, len(self.ends), codes.shape[1])), np.zeros(self.ends[-1], np.float32)
        _nearest_two(codes, self.starts, self.table, self.ends, total, squares)
        least, second = np.sqrt(np.maximum(squares, 0))
        return np.asarray((least + second) / 2)


def _fitted(
    scores: list[Floats | None], grids: list[Grid], codes: Codes, classes: int, rng: np.random.Generator
) -> Floats:
    """Fit the mixture to these rows. Gives the distances of all features, one below the other."""
    codes = np.ascontiguousarray(codes[:, rng.permutation(codes.shape[1])[:_ROWS]])
    start = [Spherical(s, np.zeros((grid.size, classes))) for s, grid in zip(scores, grids, strict=True)]
    seeds = np.ascontiguousarray(codes[:, np.arange(classes) % codes.shape[1]])
    mixture = Mixture(np.zeros(classes), start).step(seeds, np.eye(classes))
    for _ in range(_STEPS):
        mixture = mixture.step(codes)
    return np.vstack([column.distances for column in mixture.columns])


@kernel
def _nearest_two(
    codes: Codes,
    starts: Ints,
    table: NDArray[np.float32],
    ends: Ints,
    total: NDArray[np.float32],
    out: Floats,
) -> None:
    for i in range(codes.shape[1]):
        # Four features at a time, which saves three of four loads and stores of the total.
        for j in range(0, len(starts) - 3, 4):
            a, b = np.uint32(starts[j] + codes[j, i]), np.uint32(starts[j + 1] + codes[j + 1, i])
            c, d = np.uint32(starts[j + 2] + codes[j + 2, i]), np.uint32(starts[j + 3] + codes[j + 3, i])
            for k in range(len(total)):
                total[k] = total[k] + table[a, k] + table[b, k] + table[c, k] + table[d, k]
        for j in range(len(starts) - len(starts) % 4, len(starts)):
            row = np.uint32(starts[j] + codes[j, i])
            for k in range(len(total)):
                total[k] += table[row, k]
        column = np.uint32(0)
        for mixture in range(len(ends)):
            least = second = np.float32(np.inf)
            while column < ends[mixture]:
                own, total[column], column = total[column], 0, np.uint32(column + 1)
                larger = own if own > least else least
                least, second = own if own < least else least, larger if larger < second else second
            out[0, mixture, i], out[1, mixture, i] = least, second
