"""Finding the wrong cells of dirty tables whose clean versions are known."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import oddrow
from oddrow.checks.attribution import ODD


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    """A cell is found if its row is flagged, and it is the most blamed or odd in its own right."""
    lines = []
    for path in sorted((folder / "cells").glob("*/dirty.csv")):
        dirty, clean = (
            pl.read_csv(file, infer_schema=False).fill_null("")
            for file in (path, path.with_name("clean.csv"))
        )
        wrong = {(row, name) for name in dirty.columns for row in (dirty[name] != clean[name]).arg_true()}
        result = oddrow.scan(path, seed=seed)
        cells = result.explain(np.flatnonzero(result.rows["is_outlier"]))
        cells = cells.filter(pl.col("row").is_first_distinct() | (pl.col("surprise") >= ODD))
        found = set(cells.select("row", "column").iter_rows())
        right = len(found & wrong)
        lines.append(
            {
                "table": path.parent.name,
                "wrong cells": len(wrong),
                "precision": right / max(len(found), 1),
                "recall": right / len(wrong),
                "F1": 2 * right / (len(found) + len(wrong)),
            }
        )
    yield "Wrong cells", pl.DataFrame(lines)
