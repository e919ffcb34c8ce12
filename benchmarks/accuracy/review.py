"""The outliers that a person finds, ten rows at a time, when each verdict reorders the rest."""

from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

import oddrow
from benchmarks.accuracy.cases import cases
from benchmarks.accuracy.peers import coded, peer_scores
from benchmarks.accuracy.protocols import Task
from oddrow.detectors.auto import fitting
from training.ranking import cross_validated

AT_A_TIME, MOST_ROWS, PARTS = 10, 100, 5
"""The rows that a person is taken to review in a round and in all, but no more than a fifth of a table."""
Learner = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the newest rows and their labels to new scores."""


def found(labels: np.ndarray, scores: np.ndarray, learn: Learner | None = None) -> int:
    budget, seen = min(MOST_ROWS, len(labels) // PARTS), np.zeros(len(labels), dtype=bool)
    while left := budget - seen.sum():
        rows = np.argsort(np.where(seen, np.inf, -scores), kind="stable")[: min(AT_A_TIME, left)]
        seen[rows] = True
        if learn and left > len(rows):
            scores = learn(rows, labels[rows])
    return int(labels[seen].sum())


def with_oddrow(task: Task, seed: int) -> dict[str, int]:
    result = oddrow.scan(task.train, seed=seed)
    scores = result.rows["score"].to_numpy()

    def learn(rows: np.ndarray, real: np.ndarray) -> np.ndarray:
        nonlocal result
        result = result.review(real=rows[real], fine=rows[~real])
        return result.rows["score"].to_numpy()

    return {"oddrow": found(task.labels, scores), "oddrow, with verdicts": found(task.labels, scores, learn)}


def with_pine_forest(task: Task, seed: int) -> int:
    from coniferest.label import Label
    from coniferest.pineforest import PineForest

    rows, known, labels = np.ascontiguousarray(coded(task)[0]), [], []
    forest = PineForest(random_seed=seed, n_jobs=1).fit(rows)

    def learn(newest: np.ndarray, real: np.ndarray) -> np.ndarray:
        known.extend(newest)
        labels.extend(np.where(real, Label.ANOMALY, Label.REGULAR))
        return -forest.fit_known(rows, rows[known], np.array(labels)).score_samples(rows)

    return found(task.labels, -forest.score_samples(rows), learn)


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    lines, examples = [], cases(folder, seed, cache)
    for case, weights in zip(examples, cross_validated(examples, seed), strict=True):
        if case.cell == "mixed dirty":
            task = case.task
            with patch.object(fitting, "trained_weights", return_value=weights):
                ours = with_oddrow(task, seed)
            forest = found(task.labels, peer_scores(task, seed, cache)["scikit-learn IsolationForest"])
            peers = {"IsolationForest": forest, "PineForest, with verdicts": with_pine_forest(task, seed)}
            lines.append({"table": task.table, **ours, **peers})
    table = pl.DataFrame(lines)
    yield "Outliers found in a review", pl.concat([table, table.sum().with_columns(table=pl.lit("all"))])
