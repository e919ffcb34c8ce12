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

Score = Callable[[pd.DataFrame], object]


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


def _quickest(scores: dict[str, Score], table: pd.DataFrame, rounds: int) -> dict[str, float]:
    with threadpool_limits(1):
        runs = [
            {name: timeit(partial(score, table), number=1) for name, score in scores.items()}
            for _ in range(rounds)
        ]
    return {name: min(run[name] for run in runs) for name in scores}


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
        scores = {m: partial(oddrow.fit(train, method=m).score, threads=1) for m in ("auto", "rbm")}
        scores |= _forests(train)
        each = {name: 1e6 * seconds / rows for name, seconds in _quickest(scores, table, 4).items()}
        one = {name: 1e3 * seconds for name, seconds in _quickest(scores, table[:1], 20).items()}
        fastest = min(each["scikit-learn"], each["isotree"])
        lines.append(
            {"table": label, **each, **{f"fastest forest / {m}": fastest / each[m] for m in ("auto", "rbm")}}
        )
        latencies.append({"table": label, **one})
    yield "Microseconds for each row of a frame, on one thread", pl.DataFrame(lines)
    yield "Milliseconds to score one row", pl.DataFrame(latencies)
