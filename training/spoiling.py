"""From one table to several with slips in them, each parsed and modelled as a scan would."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.random import Generator

from oddrow.checks.cells.scene import Scene
from oddrow.columns import inference
from oddrow.columns.cells import BatchCells
from oddrow.columns.schema import Schema
from oddrow.core.errors import OddrowError
from oddrow.detectors.auto.estimating import learn_conditionals
from oddrow.settings import Settings
from oddrow.tables import open_table
from training.planting import Planter, Truth
from training.simulated import Simulation
from training.slips import CONTRADICTIONS, STRANGERS, TYPING

REAL = (
    "untouched", "scattered", "habit", "scattered", "scattered", "habit", "habit", "dense", "careless",
    "minority", "minority", "credits", "new rows", "small", "habits", "habits", "habits", "habits",
    "minority",
)  # fmt: skip
SIMULATED = (
    "scattered", "contradictions", "bad join", "bad join", "strangers", "strangers", "strangers", "habit",
    "minority", "small", "habits", "credits", "habits", "habits",
)  # fmt: skip
"""What each table is made into. The mix is the judge's prior: how often cells are slips.
A habit is one example however many rows it has, so "habits" gives most columns one each."""
LOOSE = ("untouched", "scattered", "habit")
"""Of the simulated tables whose rules have true exceptions."""
WHOLE = 3
"""The first settings take all of a table. The others take parts, so that it is not learned by heart."""
_USUAL_ROWS, _LONG_ROWS = 3000, 50_000


class Invented(NamedTuple):
    """A table to simulate."""

    number: int
    loose: bool


INVENTED = [Invented(number, loose) for number, loose in enumerate([False] * 240 + [True] * 40)]
"""There are about as many real tables as exact ones, and as many long real tables as loose ones."""


@dataclass(frozen=True)
class Spoiled:
    table: str
    simulated: bool
    setting: str
    history: Scene
    """The rows that were learned from."""
    scene: Scene
    """The rows to judge."""
    truth: Truth


def spoiled(source: Path | Invented, seed: int) -> Iterator[Spoiled]:
    if isinstance(source, Path):
        name = source.name.removesuffix(".csv.gz")
        batches = [pl.DataFrame(batch.cells).cast(pl.String) for batch in open_table(source).batches()]
        table, settings = pl.concat(batches).fill_null(""), list(REAL)
    else:
        name, settings = f"simulated_{source.number}", list(LOOSE if source.loose else SIMULATED)
        table = Simulation(np.random.default_rng([seed, source.number]), source.loose).table()
    kinds = inference.infer(BatchCells(_batch(table.head(_LONG_ROWS))), len(table), Settings())
    for place, setting in enumerate(settings):
        rng = np.random.default_rng([seed, zlib.crc32(name.encode()), place])
        part = _part(table, setting, place, rng)
        planter = Planter(
            part.to_dict(as_series=False), Schema(tuple(map(kinds.__getitem__, part.columns))), rng
        )
        with suppress(OddrowError):  # A slip can leave a small table's notation open.
            if found := _modelled(planter, setting, rng):
                yield Spoiled(name, isinstance(source, Invented), setting, *found)


def _batch(frame: pl.DataFrame) -> pa.RecordBatch:
    return frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()).to_batches()[0]


def _part(table: pl.DataFrame, setting: str, place: int, rng: Generator) -> pl.DataFrame:
    """Tables of all lengths from 20 rows, and of all widths from one column."""
    rows, columns = (
        min(len(table), _LONG_ROWS if place < WHOLE or setting == "credits" else _USUAL_ROWS),
        table.width,
    )
    if place >= WHOLE:
        rows = round(rows * rng.uniform(0.4, 1))
        columns = rng.integers(1, 5) if rng.random() < 0.25 else round(columns * rng.uniform(0.5, 1))
    if setting == "small":
        rows = round(np.exp(rng.uniform(np.log(20), np.log(400))))
    table = table[np.sort(rng.permutation(len(table))[:rows])]
    return table[:, np.sort(rng.permutation(table.width)[:columns]).tolist()]


def _plant(planter: Planter, setting: str, rows: np.ndarray) -> None:
    def share(low: float, high: float) -> float:
        return float(np.exp(planter.rng.uniform(np.log(low), np.log(high))))

    if setting == "minority":
        planter.minority()
    elif setting == "credits":
        planter.credits(share(0.004, 0.06))
    if setting in ("dense", "careless"):
        planter.scatter(share(0.04, 0.4), rows, TYPING if setting == "careless" else ())
    elif setting == "strangers":
        planter.scatter(share(0.005, 0.04), rows, [slip for sort in STRANGERS.values() for slip in sort])
    elif setting == "contradictions":
        planter.scatter(share(0.003, 0.04), rows, CONTRADICTIONS)
    elif setting == "bad join":
        planter.contradict(share(0.002, 0.04), rows)
        planter.scatter(share(0.001, 0.02), rows, CONTRADICTIONS)
    elif setting == "habits":
        for column in planter.schema:
            if planter.rng.random() < 0.6:
                planter.habit(share(0.005, 0.08), rows, column)
    elif setting == "habit" or (setting in ("new rows", "small") and planter.rng.random() < 0.35):
        for _ in range(planter.rng.choice([1, 1, 2])):
            planter.habit(share(0.005, 0.08), rows)
        if planter.rng.random() < 0.5:
            planter.scatter(share(0.0005, 0.005), rows)
    elif setting != "untouched":
        planter.scatter(share(0.01, 0.05) if setting == "small" else share(0.001, 0.03), rows)


def _modelled(planter: Planter, setting: str, rng: Generator) -> tuple[Scene, Scene, Truth] | None:
    is_new = setting == "new rows" or (setting == "strangers" and rng.random() < 0.5)
    # New rows are the table's last ones or random ones, and their history has no planted slips.
    order = np.arange(len(planter)) if rng.random() < 0.5 else rng.permutation(len(planter))
    learned, judged = np.split(order, [len(order) * 2 // 3]) if is_new else [rng.permutation(order)] * 2
    _plant(planter, setting, np.sort(judged))
    table = planter.frame()

    cells = _batch(table[rng.permutation(learned) if is_new else learned])
    schema = inference.infer(BatchCells(cells), len(cells), Settings())
    if not schema.features:
        return None
    parsed = schema.parse(cells)
    history = scene = Scene(
        schema, learn_conditionals(replace(parsed.encoded, table_rows=len(cells))), parsed
    )
    if is_new:
        schema = inference.for_new_rows(schema, _batch(table[judged]), Settings())
        scene = Scene(schema, history.conditionals, schema.parse(_batch(table[judged])))
    places = {row: place for place, row in enumerate(judged.tolist())}
    truth = {(places[row], column): each for (row, column), each in planter.truth.items() if row in places}
    return history, scene, truth
