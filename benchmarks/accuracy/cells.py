"""Finding the wrong cells of dirty tables whose clean versions are known."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import oddrow


def repairs(true: pl.DataFrame, dirty: pl.DataFrame, cleaned: pl.DataFrame) -> dict[str, float | None]:
    """The share of wrong cells that cleaning made true, and of the values that it wrote that are true."""
    truth, given, new = (table.fill_null("").to_numpy().ravel() for table in (true, dirty, cleaned))
    written = np.flatnonzero((new != given) & (new != ""))
    numbers = [
        pl.Series(cells[written].tolist(), dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()
        for cells in (new, truth)
    ]
    right = (new[written] == truth[written]) | (numbers[0] == numbers[1])
    undone = (right & (truth != given)[written]).sum() / (truth != given).sum()
    return {"undone": undone, "written values true": right.mean() if len(written) else None}


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    lines = []
    for path in sorted((folder / "cells").glob("*/dirty.csv")):
        dirty, clean = (
            pl.read_csv(file, infer_schema=False).fill_null("")
            for file in (path, path.with_name("clean.csv"))
        )
        wrong = {(row, name) for name in dirty.columns for row in (dirty[name] != clean[name]).arg_true()}
        result = oddrow.scan(path, seed=seed)
        found = set(result.findings.filter(pl.col("cause") != "repeat").select("row", "column").iter_rows())
        right = len(found & wrong)
        lines.append(
            {
                "table": path.parent.name,
                "wrong cells": len(wrong),
                "precision": right / max(len(found), 1),
                "recall": right / len(wrong),
                "F1": 2 * right / (len(found) + len(wrong)),
                **repairs(clean, dirty, result.cleaned()),
            }
        )
    yield "Wrong cells", pl.DataFrame(lines)
