"""Flags and p-values on synthetic tables, where what is clean is known for certain."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import f1_score

import oddrow
from benchmarks.accuracy.synthetic import DESIGNS

ROWS = 5000
NIGHTLY_ROWS = 1000


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    rng, lines = np.random.default_rng(seed), []
    for name, design in DESIGNS.items():
        scan = oddrow.scan(design.clean(rng, ROWS), seed=seed)
        line = {"table": name, "% flagged when clean": 100 * scan.rows["is_outlier"].mean()}
        for share in (0.01, 0.03):
            table, faulty = design.spoiled(rng, ROWS, share)
            line[f"F1, {share:.0%} faults"] = f1_score(
                faulty, oddrow.scan(table, seed=seed).rows["is_outlier"]
            )
        nights = [scan.model.score(design.clean(rng, NIGHTLY_ROWS)).rows for _ in range(20)]
        line["% of new rows with p <= 0.01"] = 100 * (pl.concat(nights)["p_value"] <= 0.01).mean()
        line["% flagged, worst of 20 nights"] = 100 * max(night["is_outlier"].mean() for night in nights)
        broken = scan.model.score(design.spoiled(rng, NIGHTLY_ROWS, 0.05)[0])
        lines.append(line | {"% flagged, 5% faults": 100 * broken.rows["is_outlier"].mean()})
    yield f"Synthetic tables of {ROWS:,} rows", pl.DataFrame(lines)
