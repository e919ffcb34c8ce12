"""From a table with slips in it to examples for the judges: cells, their measurements, and what is true."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl

from oddrow.checks.cells.check import ROWS_FOR_RATES
from oddrow.checks.cells.measuring import Measured, measure
from oddrow.checks.cells.repairs import Trials, try_repairs
from oddrow.checks.cells.screening import suspects
from oddrow.checks.cells.witnesses import AnyWitness
from oddrow.columns.base import Column, Measure
from oddrow.columns.cells import Cells
from training.slips import FILLERS
from training.spoiling import Invented, Spoiled, spoiled

_MOST_REPAIRS = 12
"""Of one table, so that a habit does not outweigh the other slips."""
_FILLERS = {slip.__name__ for slip in FILLERS}


@dataclass(frozen=True)
class Examples:
    """Of one table in one setting."""

    table: str
    simulated: bool
    setting: str
    rows: int
    width: int
    cells: Measured
    """The suspects."""
    is_slip: np.ndarray
    history: tuple[Measured, int] | None
    """If the rates of slips come from other or fewer rows: their suspects, and how many rows they are."""
    trials: Trials | None = None
    right: np.ndarray | None = None
    """Whether each candidate of `trials` is the true value."""


def examples_of(source: Path | Invented, seed: int) -> list[Examples]:
    return [examined(each, seed) for each in spoiled(source, seed)]


def examined(table: Spoiled, seed: int) -> Examples:
    witnesses = [kind.learn(table.history) for kind in get_args(AnyWitness) if kind.taught]
    scene, history = table.scene, None
    if scene is not table.history or len(scene) > ROWS_FOR_RATES:
        few = table.history.take(np.arange(min(len(table.history), ROWS_FOR_RATES)))
        history = measure(witnesses, suspects(witnesses, few)), len(few)
    cells = measure(witnesses, suspects(witnesses, scene))
    columns = [scene.schema.by_name[place] for place in cells.columns]
    truths = [
        table.truth.get((row, column.name)) for row, column in zip(cells.rows.tolist(), columns, strict=True)
    ]
    is_slip = np.array([truth is not None for truth in truths], dtype=bool)
    examples = Examples(
        table.table,
        table.simulated,
        table.setting,
        len(scene),
        len(scene.schema.columns),
        cells,
        is_slip,
        history,
    )
    if not is_slip.any():
        return examples
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(is_slip))
    # Few tables have dates, so their slips go first.
    repaired = np.sort(sorted(shuffled, key=lambda cell: columns[cell].kind() != "datetime")[:_MOST_REPAIRS])
    trials = try_repairs(witnesses, scene, cells.take(repaired), cells)
    pairs = zip(repaired[trials.cells], trials.texts, strict=True)
    right = np.array([_is_true(columns[cell], text, *truths[cell]) for cell, text in pairs])
    return replace(examples, trials=trials, right=right | _decoded(trials, right))


def _decoded(trials: Trials, right: np.ndarray) -> np.ndarray:
    """Few real cells have accents, so most wrong decodings are of one that the true cell lacks."""
    unsolved = np.bincount(trials.cells, right)[trials.cells] == 0
    return unsolved & np.array(["encoding" in sorts for sorts in trials.sorts])


def _is_true(column: Column, candidate: str, truth: str, slip: str) -> bool:
    if not candidate:
        return slip in _FILLERS
    if candidate == truth or not isinstance(column, Measure):
        return candidate == truth
    try:
        first, second = float(candidate), float(truth)
    except ValueError:
        first, second = column.parse(Cells(pl.Series([candidate, truth])))
    return math.isclose(first, second, rel_tol=1e-9)
