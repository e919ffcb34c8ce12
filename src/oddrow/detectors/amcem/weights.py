"""Column weights from Kullback-Leibler divergences: w_j = 2 / (1 + exp(D_j)), scaled to a mean of 1."""

from typing import Literal

import numpy as np

from oddrow.core.arrays import Floats
from oddrow.detectors.amcem.coding import Levels, Real
from oddrow.detectors.amcem.distributions import Data, take
from oddrow.detectors.mixture import Cells
from oddrow.detectors.scales import bulk, xlogx

Weighting = Literal["pair", "profile", "none"]

GRID, MAX_LEVELS = 16, 64
"""The points of a number, and the levels of a category. More would bias mutual information upward."""
MAX_ROWS, MAX_MEMBERSHIPS = 20_000, 20_000_000
"""They bound the time. A wide table gets fewer rows, since every pair of columns is compared."""


def column_weights(
    weighting: Weighting, codings: list[Levels | Real], data: Data, rng: np.random.Generator
) -> Floats:
    if weighting == "none" or len(data) == 1:
        return np.ones(len(data))
    most = min(MAX_ROWS, MAX_MEMBERSHIPS // sum(map(_width, codings)))
    if len(data[0]) > most:
        data = take(data, rng.choice(len(data[0]), most, replace=False))
    members = [memberships(*pair) for pair in zip(codings, data, strict=True)]
    divergences = mutual_information(members) if weighting == "pair" else profile_divergence(members)
    weights = 2 / (1 + np.exp(divergences.sum(axis=1) / (len(data) - 1)))
    return np.asarray(weights / weights.mean())


def memberships(coding: Levels | Real, cells: Cells) -> Floats:
    """Shape (levels, rows). A cell's column sums to 1, or to 0 if the cell is missing."""
    if isinstance(coding, Levels):
        observed = cells <= coding.own
        slots = np.minimum(cells, MAX_LEVELS - 1)
        return np.asarray((slots == np.unique([0, *slots[observed]])[:, None]) & observed, dtype=np.float64)
    observed, usual = ~np.isnan(cells), bulk(cells)
    if usual[0] == usual[-1]:
        return observed[None].astype(np.float64)
    grid, spacing = np.linspace(usual[0], usual[-1], GRID, retstep=True)
    bandwidth = max(1.06 * usual.std() * len(usual) ** -0.2, spacing / 2)  # Silverman's rule
    window = np.exp(-0.5 * ((cells.clip(usual[0], usual[-1]) - grid[:, None]) / bandwidth) ** 2)
    return np.where(observed, window / window.sum(axis=0), 0)


def mutual_information(members: list[Floats]) -> Floats:
    """KL(joint || product of its margins) for each pair of columns, and 0 on the diagonal."""
    stacked, edges = np.concatenate(members), np.cumsum([0, *map(len, members)])
    upper = np.zeros((len(members), len(members)))
    for j, member in enumerate(members[:-1]):
        joint, starts = member @ stacked[edges[j + 1] :].T, edges[j + 1 : -1] - edges[j + 1]
        own, other = np.add.reduceat(joint, starts, axis=1), joint.sum(axis=0)
        total = own.sum(axis=0)
        conditional = np.add.reduceat(xlogx(joint).sum(axis=0) - xlogx(other), starts)
        upper[j, j + 1 :] = (conditional - xlogx(own).sum(axis=0) + xlogx(total)) / total.clip(min=1)
    return upper + upper.T


def profile_divergence(members: list[Floats]) -> Floats:
    """KL between each pair of columns' sorted frequencies, padded to the longer of the two."""
    lengths = np.array([len(member) for member in members])
    counts = np.array([np.pad(np.sort(m.sum(axis=1))[::-1], (0, lengths.max() - len(m))) for m in members])
    divergences = []
    for own, length in zip(counts, lengths, strict=True):
        used = np.arange(lengths.max()) < np.maximum(length, lengths)[:, None]
        p, q = ((c + 0.5) / ((c + 0.5) * used).sum(axis=1, keepdims=True) for c in (own, counts))
        divergences.append((used * p * np.log(p / q)).sum(axis=1))
    return np.array(divergences)


def _width(coding: Levels | Real) -> int:
    return min(coding.own + 1, MAX_LEVELS) if isinstance(coding, Levels) else GRID
