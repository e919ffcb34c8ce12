"""The three ways in which a labelled table becomes a task. Labels never leave this module in a frame."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

GROUPS = ("mixed", "numeric")
PROTOCOLS = ("dirty", "clean", "swapped")
MOST_ROWS = 6000
FEWEST_OUTLIERS = 20
SWAPPED_SHARE = 0.05


@dataclass(frozen=True)
class Task:
    group: str
    table: str
    protocol: str
    train: pl.DataFrame
    test: pl.DataFrame
    """The same object as `train` where a table is scanned."""
    labels: NDArray[np.bool_]
    changed: dict[int, set[str]] = field(default_factory=dict)
    """For swapped rows, the columns that were changed."""


def tasks(folder: Path, seed: int) -> Iterator[Task]:
    for group in GROUPS:
        for path in sorted((folder / group).glob("*.parquet")):
            rng = np.random.default_rng([seed, zlib.crc32(path.stem.encode())])
            table = _capped(pl.read_parquet(path), rng)
            labels, rows = table["is_outlier"].to_numpy() == 1, table.drop("is_outlier")
            yield Task(group, path.stem, "dirty", rows, rows, labels)
            learned = np.zeros(len(rows), dtype=bool)
            learned[rng.permutation(np.flatnonzero(~labels))[: (~labels).sum() // 2]] = True
            yield Task(
                group, path.stem, "clean", rows.filter(learned), rows.filter(~learned), labels[~learned]
            )
            swapped, changed = _swapped(rows.filter(~labels), rng)
            is_changed = np.isin(np.arange(len(swapped)), list(changed))
            yield Task(group, path.stem, "swapped", swapped, swapped, is_changed, changed)


def kdd(folder: Path, seed: int) -> Task:
    """All normal connections of KDD Cup 1999, and random intrusions to make 10% of the rows."""
    table = pl.read_parquet(folder / "papers" / "kdd99_10.parquet")
    normal = table["class"].to_numpy() == "normal"
    rng = np.random.default_rng(seed)
    intrusions = rng.choice(np.flatnonzero(~normal), normal.sum() // 9, replace=False)
    chosen = rng.permutation(np.concatenate([np.flatnonzero(normal), intrusions]))
    rows = table.drop("class")[chosen]
    return Task("kdd", "kdd99_10", "dirty", rows, rows, ~normal[chosen])


def _capped(table: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    if len(table) <= MOST_ROWS:
        return table
    labels = table["is_outlier"].to_numpy() == 1
    outliers = min(labels.sum(), max(FEWEST_OUTLIERS, round(labels.mean() * MOST_ROWS)))
    odd = rng.choice(np.flatnonzero(labels), outliers, replace=False)
    usual = rng.choice(np.flatnonzero(~labels), MOST_ROWS - outliers, replace=False)
    return table[np.sort(np.concatenate([odd, usual]))]


def _swapped(rows: pl.DataFrame, rng: np.random.Generator) -> tuple[pl.DataFrame, dict[int, set[str]]]:
    """Give 5% of the rows one or two cells from other rows: different, filled and, if numbers, far."""
    columns = [column for column in rows if column.count()]
    as_numbers = [c.rank("dense") if c.dtype == pl.String else c.to_physical() for c in columns]
    cells = np.array([column.cast(pl.Float64).to_numpy() for column in as_numbers])
    is_text = np.array([column.dtype == pl.String for column in columns])
    far = np.where(is_text, 0, np.nanstd(cells, axis=1)).clip(min=1e-12)[:, None]
    source = {name: np.arange(len(rows)) for name in rows.columns}
    changed: dict[int, set[str]] = {}
    for row in rng.choice(len(rows), round(SWAPPED_SHARE * len(rows)), replace=False).tolist():
        # The same as drawing a column and another row until they make a real change.
        eligible = np.abs(cells - cells[:, [row]]) >= far
        for _ in range(rng.integers(1, 3)):
            if eligible.any():
                place, donor = divmod(int(rng.choice(np.flatnonzero(eligible))), len(rows))
                source[columns[place].name][row], eligible[place] = donor, False
                changed.setdefault(row, set()).add(columns[place].name)
    return pl.DataFrame([column.gather(source[column.name]) for column in rows]), changed
