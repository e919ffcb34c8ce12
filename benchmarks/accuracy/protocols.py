"""The ways in which a labelled table becomes a task. A task's frames never hold its labels."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.detectors.auto.baselines import FEWEST_ROWS
from oddrow.detectors.auto.grid import OPEN_ENDED

GROUPS = ("mixed", "numeric", "oddbench")
MOST_ROWS, FEWEST_OUTLIERS = 6000, 20
"""A larger table is sampled to save time, but keeps enough outliers to measure a ranking by."""
SWAPPED_SHARE = FLOOD_SHARE = 0.05
"""Of the rows: those that get cells of others, and the copies of one outlier. Our choice."""
_FAMILIES = {
    "network": "kdd|^http$|^smtp$|^Network",
    "thyroid": "[tT]hyroid",
    "bank": "^bank_marketing$|[cC]ampaign|^CustomerContact",
    "cardiotocography": "^cardio",
    "satellite": "^[sS]atellite|^satimage|^landsat$",
    "breast cancer": "^breastw$|^w[dp]?bc$|^Cancer",
    "digits": "digits$|^mnist$",
    "spam": "[sS]pam",
    "census": "^census|^Income",
    "credit": "^credit|^loans|Credit|^Loan",
    "sales": "[sS]ales",
    "wine": "^[wW]ine",
    "crime": "Crime",
    "software": "^Code|^Software",
}
"""Tables that come from one source, or may. Those of one name in two folders are related too."""


@dataclass(frozen=True, eq=False)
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


def tasks(folder: Path, seed: int, groups: Sequence[str] = GROUPS) -> Iterator[Task]:
    for group in groups:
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
            if group == "oddbench":  # Its categories are coded as numbers, so a swap has no clear size.
                continue
            yield _swapped_task(group, path.stem, rows.filter(~labels), rng)


def large_categories(folder: Path, seed: int) -> Iterator[Task]:
    """Swapped tasks from the `train` tables of everyday/ that have a number and a category of many levels.

    Only two labelled tables have such a category, which is too few to fit a weight on.
    """
    for name in pl.read_csv(folder / "everyday" / "sources.csv").filter(use="train")["name"]:
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        path = folder / "everyday" / f"{name}.csv.gz"
        rows = pl.read_csv(path, n_rows=MOST_ROWS, infer_schema_length=None, null_values="NA")
        levels = [column.n_unique() for column in rows if column.dtype == pl.String]
        many = any(OPEN_ENDED <= count <= len(rows) / FEWEST_ROWS for count in levels)
        if many and any(kind.is_float() for kind in rows.dtypes):
            yield _swapped_task("everyday", name, rows, rng)


def floods(folder: Path, seed: int) -> Iterator[Task]:
    """The dirty tasks of mixed/ and numeric/, with many copies of one of their outliers, as in KDD."""
    for task in tasks(folder, seed, ("mixed", "numeric")):
        if task.protocol == "dirty":
            rng = np.random.default_rng([seed, zlib.crc32(task.table.encode()), 1])
            copies = np.full(round(FLOOD_SHARE * len(task.labels)), rng.choice(np.flatnonzero(task.labels)))
            chosen = rng.permutation(np.append(np.arange(len(task.labels)), copies))[: MOST_ROWS // 2]
            rows = task.train[chosen]
            yield Task(task.group, task.table, "flooded", rows, rows, task.labels[chosen])


def family(table: str) -> str:
    """What related tables share. They are never on both sides of a cross-validation."""
    return next((name for name, tables in _FAMILIES.items() if re.search(tables, table)), None) or "".join(
        # OddBench's names begin with their subject, and everyday/'s with their source and subject.
        re.findall("^[A-Z]+[a-z]*|^[a-z]+_?[a-z]*", table)
    )


def kdd(folder: Path, seed: int) -> Task:
    """All normal connections of KDD Cup 1999, and random intrusions to make 10% of the rows."""
    table = pl.read_parquet(folder / "papers" / "kdd99_10.parquet")
    normal = table["class"].to_numpy() == "normal"
    rng = np.random.default_rng(seed)
    intrusions = rng.choice(np.flatnonzero(~normal), normal.sum() // 9, replace=False)
    chosen = rng.permutation(np.concatenate([np.flatnonzero(normal), intrusions]))
    rows = table.drop("class")[chosen]
    return Task("kdd", "kdd99_10", "dirty", rows, rows, ~normal[chosen])


def _swapped_task(group: str, table: str, rows: pl.DataFrame, rng: np.random.Generator) -> Task:
    swapped, changed = _swapped(rows, rng)
    return Task(
        group, table, "swapped", swapped, swapped, np.isin(np.arange(len(rows)), list(changed)), changed
    )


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
