"""From one real table to examples for the judges: cells with their measurements, and what is true of each."""

import math
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.random import Generator

from oddrow.checks.cells.hearing import measure, suspects
from oddrow.checks.cells.repairs import Trials, try_repairs
from oddrow.checks.cells.scene import Scene
from oddrow.checks.cells.witnesses import AnyWitness
from oddrow.columns import inference
from oddrow.columns.base import Column, Measure
from oddrow.columns.cells import Cells
from oddrow.columns.schema import Schema
from oddrow.core.errors import OddrowError
from oddrow.detectors.auto.estimating import learn_conditionals
from oddrow.settings import Settings
from oddrow.tables import open_table
from training.planting import Planter
from training.simulated import Simulation
from training.slips import CONTRADICTIONS, FILLERS, TYPING

REAL = (
    "untouched", "scattered", "scattered", "scattered", "habit", "habit", "habit", "dense", "careless",
    "minority", "new rows", "small",
)  # fmt: skip
SIMULATED = (
    "scattered",
    "contradictions",
    "contradictions",
    "contradictions",
    "habit",
    "careless",
    "minority",
    "small",
)
"""What each table is made into. The mix is the judge's prior: how often cells are slips."""
_USUAL_ROWS, _LONG_ROWS = 3000, 20_000
_MOST_NEGATIVES, _MOST_POSITIVES, _MOST_REPAIRS = 250, 120, 20
_FILLERS = {slip.__name__ for slip in FILLERS}


@dataclass(frozen=True)
class Examples:
    """Of one table in one setting."""

    table: str
    setting: str
    rows: int
    planted: int
    cells: pl.DataFrame
    """The suspects' measurements, with their `row`, `column`, `slip` (its name, or null) and `weight`."""
    trials: Trials | None
    right: np.ndarray
    """Whether each candidate of `trials` is the true value."""


def examples_of(source: Path | int, seed: int) -> list[Examples]:
    """From a table's file, or from the simulated table with this number."""
    if isinstance(source, Path):
        name = source.name.removesuffix(".csv.gz")
        batches = [pl.DataFrame(batch.cells).cast(pl.String) for batch in open_table(source).batches()]
        table = pl.concat(batches).fill_null("")
    else:
        name, table = f"simulated_{source}", Simulation(np.random.default_rng([seed, source])).table()
    kinds, found = inference.infer(_batch(table.head(_LONG_ROWS)), len(table), Settings()), []
    for place, setting in enumerate(REAL if isinstance(source, Path) else SIMULATED):
        rng = np.random.default_rng([seed, zlib.crc32(name.encode()), place])
        part = _part(table, setting, place, rng)
        planter = Planter(
            part.to_dict(as_series=False), Schema(tuple(map(kinds.__getitem__, part.columns))), rng
        )
        with suppress(OddrowError):  # A slip can leave a small table's notation open.
            found.append(_examples(name, planter, setting, rng))
    return [each for each in found if each]


def _batch(frame: pl.DataFrame) -> pa.RecordBatch:
    return frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()).to_batches()[0]


def _part(table: pl.DataFrame, setting: str, place: int, rng: Generator) -> pl.DataFrame:
    """Tables of all lengths from 20 rows, and of all widths from one column."""
    rows = _LONG_ROWS if place == 1 else _USUAL_ROWS
    if setting == "small":
        rows = round(np.exp(rng.uniform(np.log(20), np.log(400))))
    table = table[np.sort(rng.permutation(len(table))[:rows])]
    if setting != "untouched" and rng.random() < 0.3:
        table = table[:, np.sort(rng.permutation(table.width)[: rng.integers(1, 5)]).tolist()]
    return table


def _plant(planter: Planter, setting: str, rows: np.ndarray) -> None:
    def share(low: float, high: float) -> float:
        return float(np.exp(planter.rng.uniform(np.log(low), np.log(high))))

    if setting == "minority":
        planter.minority()
    if setting in ("dense", "careless"):
        planter.scatter(share(0.04, 0.4), rows, TYPING if setting == "careless" else ())
    elif setting == "contradictions":
        planter.scatter(share(0.003, 0.04), rows, CONTRADICTIONS)
    elif setting == "habit" or (setting in ("new rows", "small") and planter.rng.random() < 0.35):
        for _ in range(planter.rng.integers(1, 3)):
            planter.habit(share(0.005, 0.08), rows)
        planter.scatter(share(0.0005, 0.005), rows)
    elif setting != "untouched":
        planter.scatter(share(0.01, 0.05) if setting == "small" else share(0.001, 0.03), rows)


def _examples(name: str, planter: Planter, setting: str, rng: Generator) -> Examples | None:
    table = planter.frame()
    # New rows are the table's last ones or random ones, and their history has no planted slips.
    order = np.arange(len(table)) if rng.random() < 0.5 else rng.permutation(len(table))
    learned, judged = (
        np.split(order, [len(order) * 2 // 3]) if setting == "new rows" else (order, np.arange(len(table)))
    )
    _plant(planter, setting, judged)
    table = planter.frame()

    history = _batch(table[rng.permutation(learned)])
    schema = inference.infer(history, len(history), Settings())
    parsed = schema.parse(history)
    if not schema.features:
        return None
    conditionals = learn_conditionals(replace(parsed.encoded, table_rows=len(history)))
    witnesses = [kind.learn(Scene(schema, conditionals, parsed)) for kind in get_args(AnyWitness)]
    if setting == "new rows":
        schema = inference.for_new_rows(schema, _batch(table[judged]), Settings())
    scene = Scene(schema, conditionals, schema.parse(_batch(table[judged])))
    cells = measure(witnesses, scene, *suspects(witnesses, scene, schema.kinds))

    columns = [schema.by_name[place] for place in cells.columns]
    truths = [
        planter.truth.get((int(judged[row]), column.name))
        for row, column in zip(cells.rows, columns, strict=True)
    ]
    is_slip = np.array([truth is not None for truth in truths], dtype=bool)
    frame = pl.DataFrame(cells.measurements).with_columns(
        row=cells.rows,
        column=cells.columns,
        slip=pl.Series([truth and truth[1] for truth in truths], dtype=pl.String),
        weight=_thinned(is_slip, cells["blame"], rng),
    )
    trials, right = None, np.zeros(0, dtype=bool)
    if len(repaired := np.sort(rng.permutation(np.flatnonzero(is_slip))[:_MOST_REPAIRS])):
        trials = try_repairs(witnesses, scene, cells.take(repaired), cells)
        pairs = zip(repaired[trials.cells], trials.texts, strict=True)
        right = np.array([_is_true(columns[cell], text, *truths[cell]) for cell, text in pairs], dtype=bool)
    return Examples(
        name, setting, len(judged), len(planter.truth), frame.filter(pl.col("weight") > 0), trials, right
    )


def _thinned(is_slip: np.ndarray, blame: np.ndarray, rng: Generator) -> np.ndarray:
    """How many cells each stands for, or 0 if it is left out. Easy negatives are the first to go."""
    hardness = np.where(is_slip, 0, 1 + np.minimum(blame, 15) ** 2 / 10)
    chance = np.where(
        is_slip, _MOST_POSITIVES / max(is_slip.sum(), 1), _MOST_NEGATIVES * hardness / max(hardness.sum(), 1)
    )
    return np.where(rng.random(len(chance)) < chance, 1 / np.minimum(chance, 1), 0)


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
