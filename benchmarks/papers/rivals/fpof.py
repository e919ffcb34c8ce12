"""FPOF of He, Xu, Huang and Deng, which the AMCEM paper calls FIB: odd rows hold few frequent itemsets."""

from itertools import combinations

import numpy as np

from benchmarks.papers.rivals.coded import Coded, matches


def fpof(table: Coded, support: float = 0.1, longest: int = 3) -> np.ndarray:
    """Frequent itemsets have this share of the rows, and at most so many items. Both defaults are ours."""
    levels, least = table.discretised(), support * table.learned - 1e-9
    shares, frequent = np.zeros(len(table)), 0
    for size in range(1, longest + 1):
        for columns in combinations(range(levels.shape[1]), size):
            own, counts = matches(levels[:, columns], table.learned)
            shares += np.where(own >= least, own / table.learned, 0)
            frequent += (counts >= least).sum()
    return 1 - shares / max(frequent, 1)
