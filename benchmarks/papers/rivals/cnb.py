"""A reconstruction of Li, Lee and Lang's CNB: rows are close if they have many neighbours in common."""

import numpy as np

from benchmarks.papers.rivals.coded import Coded

MOST_REFERENCE_ROWS = 1000
"""The cost is quadratic in the rows that can be neighbours."""
BATCH = 2000


def cnb(table: Coded, agreement: float = 0.5, nearest: int = 10) -> np.ndarray:
    """Neighbours agree in this share of their columns. Both defaults are ours."""
    levels = table.discretised()
    reference = levels[: min(table.learned, MOST_REFERENCE_ROWS)]

    def neighbours(rows: np.ndarray) -> np.ndarray:
        equal = np.zeros((len(rows), len(reference)), dtype=np.int16)
        for own, other in zip(rows.T, reference.T, strict=True):
            equal += own[:, None] == other
        return (equal >= agreement * levels.shape[1]).astype(np.float32)

    around_reference, scores = neighbours(reference), []
    for first in range(0, len(levels), BATCH):
        common = neighbours(levels[first : first + BATCH]) @ around_reference.T
        selves = np.arange(first, min(first + len(common), len(reference)))
        common[selves - first, selves] = 0
        most = np.partition(common, -nearest, axis=1)[:, -nearest:].astype(np.float64)
        scores.append((1 - np.log(most.clip(min=1)) / np.log(len(reference))).sum(axis=1))
    return np.concatenate(scores)
