"""The six common detectors that oddrow is compared with. Each gives a score for the test rows of a task."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from benchmarks.accuracy.protocols import Task

Floats = NDArray[np.float64]
_DUMMIES = 50
"""The commonest levels of a category. More would swamp the numbers in a distance."""


@lru_cache(1)
def coded(task: Task) -> tuple[Floats, Floats]:
    """Standardised numbers with the median and an indicator for a blank, and dummies for common levels."""
    columns = []
    for column in task.train:
        cell = pl.col(column.name)
        if column.dtype == pl.String:
            levels = (
                column.fill_null("").alias("level").value_counts().sort("count", "level", descending=True)
            )
            columns += [cell.fill_null("") == level for level in levels["level"].head(_DUMMIES)]
        elif column.count():
            numbers = column.to_physical().cast(pl.Float64)
            filled = numbers.fill_null(numbers.median())
            columns.append(
                (cell.to_physical().fill_null(numbers.median()) - filled.mean()) / (filled.std() or 1)
            )
            columns += [cell.is_null()] * column.has_nulls()
    named = [column.cast(pl.Float64).alias(str(place)) for place, column in enumerate(columns)]
    return task.train.select(named).to_numpy(), task.test.select(named).to_numpy()


def isolation_forest(task: Task, seed: int) -> Floats:
    train, test = coded(task)
    return -IsolationForest(random_state=seed).fit(train).score_samples(test)


def isotree_forest(task: Task, seed: int) -> Floats:
    import isotree

    train, test = (
        rows.with_columns(pl.col(pl.Datetime).to_physical()).to_pandas().pipe(_with_object_text)
        for rows in (task.train, task.test)
    )
    forest = isotree.IsolationForest(
        ntrees=100, sample_size=min(256, len(train)), ndim=1, random_seed=seed, nthreads=1
    )
    return forest.fit(train).predict(test)


def ecod(task: Task, seed: int) -> Floats:
    from pyod.models.ecod import ECOD

    train, test = coded(task)
    fitted = ECOD().fit(train)
    return fitted.decision_scores_ if task.test is task.train else fitted.decision_function(test)


@lru_cache(1)
def _distances(task: Task) -> Floats:
    """To the 50 nearest rows."""
    train, test = coded(task)
    search = NearestNeighbors(n_neighbors=min(50, len(train) - 1), algorithm="brute").fit(train)
    return search.kneighbors(None if task.test is task.train else test)[0]


def local_outlier_factor(task: Task, seed: int) -> Floats:
    train, test = coded(task)
    fitted = LocalOutlierFactor(n_neighbors=20, algorithm="brute", novelty=task.test is not task.train).fit(
        train
    )
    return -(fitted.negative_outlier_factor_ if task.test is task.train else fitted.score_samples(test))


def _with_object_text(frame: pd.DataFrame) -> pd.DataFrame:
    """isotree does not know the string type of pandas 3."""
    return frame.astype(dict.fromkeys(frame.select_dtypes("str"), object))


PEERS: dict[str, Callable[[Task, int], Floats]] = {
    "scikit-learn IsolationForest": isolation_forest,
    "isotree": isotree_forest,
    "PyOD ECOD": ecod,
    "distance to the 5th neighbour": lambda task, seed: _distances(task)[:, 4],
    "mean distance to 50 neighbours": lambda task, seed: _distances(task).mean(axis=1),
    "LOF, 20 neighbours": local_outlier_factor,
}


def peer_scores(task: Task, seed: int, cache: Path) -> dict[str, Floats]:
    """Each peer's scores, kept under a digest of the very rows that it was given."""
    # Neighbours among a hundred thousand rows take too long, and isotree is slow to install.
    peers = list(PEERS)[: 3 if task.group == "kdd" else None]
    peers = [peer for peer in peers if peer != "isotree" or find_spec("isotree")]
    rows, scores = hashlib.sha256((task.train.write_csv() + task.test.write_csv()).encode()).hexdigest(), {}
    for peer in peers:
        path = cache / f"{hashlib.sha256(f'{peer} {seed} {rows}'.encode()).hexdigest()[:24]}.npy"
        if not path.exists():
            cache.mkdir(parents=True, exist_ok=True)
            np.save(path, PEERS[peer](task, seed))
        scores[peer] = np.load(path)
    return scores
