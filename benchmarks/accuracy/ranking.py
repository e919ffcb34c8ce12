"""How well the default method ranks the labelled tables, flags them and blames their swapped cells."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

import oddrow
from benchmarks.accuracy.peers import PEERS, cached_scores
from benchmarks.accuracy.protocols import SWAPPED_SHARE, Task, kdd, tasks


def result_of(task: Task, seed: int) -> oddrow.Result:
    if task.test is task.train:
        return oddrow.scan(task.train, seed=seed)
    return oddrow.fit(task.train, seed=seed).score(task.test)


def measured(task: Task, method: str, scores: NDArray[np.float64]) -> dict[str, object]:
    return {
        "cell": f"{task.group} {task.protocol}",
        "method": method,
        "AUROC": roc_auc_score(task.labels, scores),
        "AP": average_precision_score(task.labels, scores),
    }


def by_cell(lines: pl.DataFrame, figure: str) -> pl.DataFrame:
    return lines.pivot("cell", index="method", values=figure, aggregate_function="mean")


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    ranks, flags, blames = [], [], []
    for task in [*tasks(folder, seed), kdd(folder, seed)]:
        result = result_of(task, seed)
        ranks.append(measured(task, "oddrow", result.rows["score"].to_numpy()))
        # Neighbours among a hundred thousand rows take too long.
        peers = list(PEERS)[: 3 if task.group == "kdd" else None]
        ranks += [measured(task, peer, cached_scores(peer, task, seed, cache)) for peer in peers]
        flags.append(_flags(task, result.rows["is_outlier"].to_numpy()))
        if task.changed:
            blames += [{"tables": task.group, "right": right} for right in _blames(task, result)]

    auroc = by_cell(pl.DataFrame(ranks), "AUROC")
    cells = pl.exclude("method")
    lead = auroc.select(
        pl.lit("lead over the best peer").alias("method"), cells.first() - cells.slice(1).max()
    )
    yield "Mean AUROC", pl.concat([auroc, lead])
    yield "Mean average precision", by_cell(pl.DataFrame(ranks), "AP")
    yield "Default flags, mean over tables", pl.DataFrame(flags).group_by("cell", maintain_order=True).mean()
    both = pl.concat([pl.DataFrame(blames), pl.DataFrame(blames).with_columns(tables=pl.lit("all"))])
    shares = both.group_by("tables", maintain_order=True).agg(pl.len().alias("rows"), pl.mean("right"))
    yield "Swapped rows in the top 5% whose first blamed cell was changed", shares


def _flags(task: Task, flagged: NDArray[np.bool_]) -> dict[str, object]:
    return {
        "cell": f"{task.group} {task.protocol}",
        "precision": task.labels[flagged].mean() if flagged.any() else None,
        "recall": flagged[task.labels].mean(),
        "normal rows flagged": flagged[~task.labels].mean(),
    }


def _blames(task: Task, result: oddrow.Result) -> list[bool]:
    top = np.argsort(-result.rows["score"].to_numpy(), kind="stable")[: round(SWAPPED_SHARE * len(task.test))]
    first = result.explain(top[task.labels[top]]).unique("row", keep="first")
    return [column in task.changed[row] for row, column in first.select("row", "column").iter_rows()]
