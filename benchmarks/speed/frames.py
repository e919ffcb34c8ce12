"""Scoring a pandas frame in memory on one thread, encoding included."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd
import polars as pl
from threadpoolctl import threadpool_limits

import oddrow
from benchmarks.speed import tables
from benchmarks.speed.commands import Figures
from benchmarks.speed.rounds import ROUNDS, Rounds

Score = Callable[[pd.DataFrame], object]

_METHODS = ("auto", "rbm")
_LONE_ROWS = 50


def _forests(train: pd.DataFrame) -> dict[str, Score]:
    import isotree
    from sklearn.ensemble import IsolationForest

    dummies = pd.get_dummies(train)
    forest = IsolationForest(random_state=0).fit(dummies)
    levels = dict.fromkeys(train.select_dtypes("str"), "category")
    raw = isotree.IsolationForest(ntrees=100, sample_size=256, ndim=1, nthreads=1).fit(train.astype(levels))
    return {
        "scikit-learn": lambda rows: forest.score_samples(
            pd.get_dummies(rows).reindex(columns=dummies.columns, fill_value=False)
        ),
        "isotree": lambda rows: raw.predict(rows.astype(levels)),
    }


def _timed(scores: dict[str, Score], frames: list[pd.DataFrame], shares: list[float]) -> list[Rounds]:
    """For each share, a round's time is the one that this share of the frames stay within."""

    def seconds(score: Score) -> list[float]:
        return np.quantile([timeit(partial(score, frame), number=1) for frame in frames], shares).tolist()

    with threadpool_limits(1):
        rounds = [{name: seconds(score) for name, score in scores.items()} for _ in range(ROUNDS)]
    return [
        Rounds({name: [each[name][place] for each in rounds] for name in scores})
        for place in range(len(shares))
    ]


def _line(label: str, seconds: Rounds, unit: float) -> dict[str, object]:
    fastest = min(("scikit-learn", "isotree"), key=seconds.median)
    return {
        "table": label,
        **{name: seconds.median(name) / unit for name in seconds},
        **{f"fastest forest / {method}": seconds.ratio(fastest, method) for method in _METHODS},
    }


def frames(folder: Path, scratch: Path) -> Figures:
    cases = {
        "KDD, 41 columns": (tables.kdd(folder), 500_000),
        "categorical, 20 columns": (tables.categorical, 500_000),
        "wide, 500 columns": (tables.wide(500), 50_000),
    }
    lines, latencies = [], []
    for label, (make, rows) in cases.items():
        table = make(np.random.default_rng(0), rows).to_pandas()
        train = table[:100_000]
        scores = {method: partial(oddrow.fit(train, method=method).score, threads=1) for method in _METHODS}
        scores |= _forests(train)
        lines.append(_line(label, *_timed(scores, [table], [0.5]), 1e-6 * rows))
        # A row with a doubtful cell takes longer, so no one row would do.
        last = [table[row : row + 1] for row in range(rows - _LONE_ROWS, rows)]
        for name, seconds in zip(("median", "slowest tenth"), _timed(scores, last, [0.5, 0.9]), strict=True):
            latencies.append(_line(f"{label}, {name}", seconds, 1e-3))
    yield "Microseconds for each row of a frame, on one thread", pl.DataFrame(lines)
    yield "Milliseconds to score one row", pl.DataFrame(latencies)
