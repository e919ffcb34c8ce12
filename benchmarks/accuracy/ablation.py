"""The cross-validated AUROC of the rank alone, when its weights are fitted without each of its views."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.accuracy.cases import cases
from benchmarks.accuracy.ranking import by_cell, measured
from oddrow.detectors.auto.fitting import VIEWS
from training.ranking import cross_validated, fit_views


def run(folder: Path, seed: int, cache: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    lines, examples = [], cases(folder, seed, cache)
    for name, without in {"all views": [], **{f"no {view}": [view] for view in VIEWS}}.items():
        fitted = cross_validated(examples, seed, partial(fit_views, without=without))
        lines += [measured(c, name, c.total(weights)) for c, weights in zip(examples, fitted, strict=True)]
    yield "Mean AUROC of the rank without each view", by_cell(pl.DataFrame(lines), "AUROC")
