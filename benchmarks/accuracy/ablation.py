"""The default method's AUROC with each of its parts taken out. Cells that do not parse play no part here."""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from msgspec.structs import replace

import oddrow
from benchmarks.accuracy.protocols import kdd, tasks
from benchmarks.accuracy.ranking import by_cell, measured
from oddrow.detectors.auto import groups
from oddrow.detectors.auto.conditionals import VIEWS, Conditionals


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    lines = []
    for task in [*tasks(folder, seed), kdd(folder, seed)]:
        model = oddrow.fit(task.train, seed=seed)
        scorer, rows = model.scorer, model.encode(task.test)
        variants = {"all parts": scorer, "no groups": replace(scorer, group_weights=0 * scorer.group_weights)}
        with patch.object(groups, "CORE", 1.0):
            variants["groups from all rows, not the core"] = oddrow.fit(task.train, seed=seed).scorer
        for view in VIEWS:
            others = np.array([name != view for name in VIEWS])
            variants[f"no {view} view"] = replace(scorer, cell_weights=others * scorer.cell_weights)
        variants["none of the views"] = replace(scorer, cell_weights=0 * scorer.cell_weights)
        lines += [measured(task, name, variant.score(rows)) for name, variant in variants.items()]
        with patch.object(Conditionals, "MARGIN", np.inf):
            lines.append(measured(task, "no evidence (rank alone)", scorer.score(rows)))
    yield "Mean AUROC without each part", by_cell(pl.DataFrame(lines), "AUROC")
