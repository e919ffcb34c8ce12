"""A reconstruction of ODMAD, by Koufakou, Georgiopoulos and Anagnostopoulos. The constants are ours.

The original compares rows with running averages. This ranks them instead, so that row order plays no part.
"""

from itertools import combinations

import numpy as np

from benchmarks.papers.rivals.coded import Coded, matches

INFREQUENT = 0.1
RARE = 0.02
LONGEST = 3


def odmad(table: Coded) -> np.ndarray:
    parts = []
    if table.levels.size:
        parts.append(itemset_score(table))
    if table.reals.size:
        parts.append(1 - mean_cosine(table))
    return np.max([_mid_rank(part, table.learned) for part in parts], axis=0)


def itemset_score(table: Coded) -> np.ndarray:
    """The sum of 1 / (count * size) over a row's infrequent itemsets whose subsets are all frequent."""
    score, frequent = np.zeros(len(table)), {(): np.ones(len(table), dtype=bool)}
    for size in range(1, LONGEST + 1):
        for columns in combinations(range(table.levels.shape[1]), size):
            count = matches(table.levels[:, columns], table.learned)[0]
            frequent[columns] = count >= INFREQUENT * table.learned
            minimal = np.all([frequent[subset] for subset in combinations(columns, size - 1)], axis=0)
            score += (minimal & ~frequent[columns]) / (count.clip(min=1) * size)
    return score


def mean_cosine(table: Coded) -> np.ndarray:
    """Between a row's real cells and the average of the rows that share one of its items."""
    training = table.standardised()[: table.learned]
    span = np.ptp(training, axis=0)
    points = (table.standardised() - training.min(axis=0)) / np.where(span > 0, span, 1)
    levels = table.levels if table.levels.size else np.zeros((len(table), 1), dtype=np.int64)
    usual = np.arange(len(table)) < table.learned
    for column in levels.T:
        usual &= matches(column[:, None], table.learned)[0] >= RARE * table.learned
    cosines = []
    for column in levels.T:
        groups = [points[usual & (column == level)] for level in range(column.max() + 1)]
        centres = np.array([(g if len(g) else points[: table.learned]).mean(axis=0) for g in groups])
        cosines.append((_unit(points) * _unit(centres)[column]).sum(axis=1))
    return np.mean(cosines, axis=0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def _mid_rank(scores: np.ndarray, learned: int) -> np.ndarray:
    training = np.sort(scores[:learned])
    return (training.searchsorted(scores, "left") + training.searchsorted(scores, "right")) / (2 * learned)
