"""The papers' protocols, which turn the UCI tables into tasks. Rows always come shuffled."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.papers.rivals.coded import Coded

TRAINING_SHARE = 0.7
"""The energy paper's split."""
_KINDS = {"continuous": "number", "count": "count", "binary": "binary", "nominal": "category"}


@dataclass(frozen=True)
class Problem:
    """All that a method is shown. The labels are not here."""

    frame: pl.DataFrame
    kinds: dict[str, str]
    learned: int
    """The first rows are the training rows."""
    share: float
    """Of outliers. The energy paper uses it for every threshold, and for PPCA's number of axes."""
    seed: int

    @cached_property
    def coded(self) -> Coded:
        return Coded.of(self.frame, self.kinds, self.learned)


Task = tuple[Problem, np.ndarray]
"""A problem, and whether each of its rows is an outlier."""


def shuffled(
    frame: pl.DataFrame, kinds: dict[str, str], labels: np.ndarray, training: float, seed: int
) -> Task:
    order = np.random.default_rng([seed, 1]).permutation(len(frame))
    problem = Problem(
        frame.select(list(kinds))[order], kinds, round(training * len(frame)), labels.mean(), seed
    )
    return problem, labels[order]


def with_altered_copies(folder: Path, name: str, seed: int) -> Task:
    """The energy paper's small tables: the complete rows, and copies of 10% with every cell changed."""
    frame, kinds = _read(folder, name)
    frame, rng = frame.select(list(kinds)).drop_nulls(), np.random.default_rng(seed)
    chosen = rng.choice(len(frame), round(0.1 * len(frame)), replace=False)
    columns = {}
    for column, kind in kinds.items():
        values = frame[column].to_numpy()
        if kind in ("number", "count"):
            shift = rng.choice([-1, 1], len(chosen)) * rng.uniform(2, 3, len(chosen)) * values.std()
            altered = (
                np.rint(values[chosen] + shift).clip(min=0) if kind == "count" else values[chosen] + shift
            )
        else:
            levels, codes = np.unique(values, return_inverse=True)
            altered = levels[(codes[chosen] + rng.integers(1, len(levels), len(chosen))) % len(levels)]
        columns[column] = np.concatenate([values, altered]).tolist()
    labels = np.arange(len(frame) + len(chosen)) >= len(frame)
    return shuffled(pl.DataFrame(columns), kinds, labels, TRAINING_SHARE, seed)


def kdd(folder: Path, seed: int) -> Task:
    """All normal connections, and random intrusions to make 10% of the rows."""
    frame, kinds = _read(folder, "kdd99_10")
    odd = frame["class"].to_numpy() != "normal"
    rows = _drawn(odd, (~odd).sum(), (~odd).sum() // 9, seed)
    return shuffled(frame[rows], kinds, odd[rows], TRAINING_SHARE, seed)


_CLASSES = {
    "breast_w": ("breast_w", ["4"], (450, 45)),
    "credit_a": ("credit_a", ["+"], (383, 30)),
    "diabetes": ("diabetes", ["1"], (500, 268)),
    "ecoli": ("ecoli", ["omL", "imL", "imS"], (327, 9)),
    "soybean D1": ("soybean_small", ["D1"], (37, 10)),
    "soybean D2": ("soybean_small", ["D2"], (37, 10)),
    "soybean D3": ("soybean_small", ["D3"], (37, 10)),
}
"""The file, the classes that count as outliers, and how many usual and odd rows are taken."""
RARE_CLASS_TASKS = tuple(_CLASSES)


def rare_class(folder: Path, name: str, seed: int) -> Task:
    """The AMCEM paper's tables, where a method learns from and scores the same rows."""
    file, classes, sizes = _CLASSES[name]
    frame, kinds = _read(folder, file)
    odd = frame["class"].cast(pl.String).is_in(classes).to_numpy()
    rows = _drawn(odd, *sizes, seed)
    return shuffled(frame[rows], kinds, odd[rows], 1.0, seed)


def _drawn(odd: np.ndarray, inliers: int, outliers: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    parts = (np.flatnonzero(~odd), inliers), (np.flatnonzero(odd), outliers)
    return np.concatenate([rng.choice(rows, size, replace=False) for rows, size in parts])


def _read(folder: Path, name: str) -> tuple[pl.DataFrame, dict[str, str]]:
    columns = json.loads((folder / f"{name}.schema.json").read_text())["columns"]
    parquet = folder / f"{name}.parquet"
    if parquet.exists():
        frame = pl.read_parquet(parquet)
    else:
        frame = pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)
    return frame, {column: _KINDS[kind] for column, kind in columns.items()}
