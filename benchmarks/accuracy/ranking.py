"""How well the default method ranks the labelled tables, flags them and blames their swapped cells.

Each table is ranked with weights that were fitted without it.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

import oddrow
from benchmarks.accuracy.cases import Case, cases
from benchmarks.accuracy.peers import peer_scores
from benchmarks.accuracy.protocols import SWAPPED_SHARE, Task, tasks
from oddrow.detectors.auto.weighting import THRESHOLD
from training.ranking import auroc_and_precision, cross_validated

TOP = 0.02
"""The share of rows that a person is taken to look at."""


def measured(case: Case, method: str, scores: NDArray[np.float64]) -> dict[str, object]:
    labels = case.task.labels
    auroc, precision = auroc_and_precision(labels, scores)
    found = labels[np.argsort(-scores, kind="stable")[: max(1, round(TOP * len(scores)))]].sum()
    return {"cell": case.cell, "method": method, "AUROC": auroc, "AP": precision, "found": int(found)}


def by_cell(lines: pl.DataFrame, figure: str) -> pl.DataFrame:
    return lines.pivot("cell", index="method", values=figure, aggregate_function="mean")


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    ranks, flags, examples = [], [], cases(folder, seed, cache)
    for case, weights in zip(examples, cross_validated(examples, seed), strict=True):
        if case.task.group != "everyday" and case.task.protocol != "flooded":
            methods = {"oddrow": case.scores(weights), **peer_scores(case.task, seed, cache)}
            ranks += [measured(case, method, scores) for method, scores in methods.items()]
            flags.append(_flags(case))

    lines, cells = pl.DataFrame(ranks), pl.exclude("method")
    for title, figure in (("Mean AUROC", "AUROC"), ("Mean average precision", "AP")):
        means = by_cell(lines, figure)
        lead = means.select(
            pl.lit("lead over the best peer").alias("method"), cells.first() - cells.slice(1).max()
        )
        yield title, pl.concat([means, lead])
    dirty = lines.filter(pl.col("cell").str.ends_with("dirty"))
    yield (
        "Outliers in the top 2%",
        dirty.pivot("cell", index="method", values="found", aggregate_function="sum"),
    )
    yield "Default flags, mean over tables", pl.DataFrame(flags).group_by("cell", maintain_order=True).mean()


def blame(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    swapped = (task for task in tasks(folder, seed) if task.changed)
    blames = pl.DataFrame(
        [{"tables": task.group, "right": right} for task in swapped for right in _blames(task, seed)]
    )
    both = pl.concat([blames, blames.with_columns(tables=pl.lit("all"))])
    shares = both.group_by("tables", maintain_order=True).agg(pl.len().alias("rows"), pl.mean("right"))
    yield "Swapped rows in the top 5% whose first blamed cell was changed", shares


def _flags(case: Case) -> dict[str, object]:
    labels, flagged = case.task.labels, case.judged > THRESHOLD
    return {
        "cell": case.cell,
        "precision": labels[flagged].mean() if flagged.any() else None,
        "recall": flagged[labels].mean(),
        "normal rows flagged": flagged[~labels].mean(),
    }


def _blames(task: Task, seed: int) -> list[bool]:
    result = oddrow.scan(task.train, seed=seed)
    top = np.argsort(-result.rows["score"].to_numpy(), kind="stable")[: round(SWAPPED_SHARE * len(task.test))]
    first = result.explain(top[task.labels[top]]).unique("row", keep="first")
    return [column in task.changed[row] for row, column in first.select("row", "column").iter_rows()]
