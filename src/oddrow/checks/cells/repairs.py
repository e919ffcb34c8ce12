"""Trying each candidate in its row, so that a judge can say which is the true value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import OSA

from oddrow.checks.cells.candidates import SORTS, Proposer
from oddrow.checks.cells.hearing import Measured, measure
from oddrow.checks.cells.judge import Judge
from oddrow.checks.cells.scene import Scene, Witness
from oddrow.columns.cells import Cells
from oddrow.core.arrays import Floats, Ints

_SWAPS = 2


@dataclass(frozen=True)
class Trials:
    """Candidates for some cells."""

    cells: Ints
    """For each candidate, the place of its cell."""
    texts: list[str]
    sorts: list[list[str]]
    measurements: dict[str, NDArray[np.float32]]
    """Of the cell as it is, and with "repaired" before the name, of the candidate in its place."""


def try_repairs(witnesses: Sequence[Witness], scene: Scene, slips: Measured, suspects: Measured) -> Trials:
    """A slip may have changed places with one of the row's other `suspects`."""
    own = scene.take(slips.rows)
    columns, proposer = scene.schema.by_name, Proposer(own, {type(witness): witness for witness in witnesses})
    beside: dict[int, list[int]] = {}
    oddness = np.where(suspects["misfit"] > 0, np.inf, np.nan_to_num(suspects["marginal evidence"]))
    doubtful = np.flatnonzero(np.isin(suspects.rows, slips.rows))
    doubtful = doubtful[np.argsort(-oddness[doubtful], kind="stable")]
    for row, place in zip(suspects.rows[doubtful].tolist(), suspects.columns[doubtful].tolist(), strict=True):
        beside.setdefault(row, []).append(place)
    found = []
    for cell, (row, place) in enumerate(zip(slips.rows.tolist(), slips.columns.tolist(), strict=True)):
        others = [own.text(columns[other], cell) for other in beside.get(row, ()) if other != place][:_SWAPS]
        candidates = proposer.candidates(columns[place], cell, own.text(columns[place], cell), others)
        found += [(cell, text, sorts) for text, sorts in candidates.items()]
    cells, texts, sorts = (
        np.array([each[0] for each in found], np.int64),
        [each[1] for each in found],
        [each[2] for each in found],
    )

    places, parsed = slips.columns[cells], own.parsed.take(cells)
    for place in np.unique(places).tolist():
        rows = np.flatnonzero(places == place)
        written = Cells(pl.Series([texts[row] for row in rows], dtype=pl.String))
        parsed = scene.schema.replaced(parsed, columns[place].name, rows, written)
    after = measure(witnesses, Scene(scene.schema, scene.conditionals, parsed), places, np.arange(len(cells)))
    measurements = {name: values[cells] for name, values in slips.measurements.items()}
    measurements |= {f"repaired {name}": values for name, values in after.measurements.items()}
    measurements |= {
        f"undoes {sort}": np.array([sort in each for each in sorts], np.float32) for sort in SORTS
    }
    given = [
        own.text(columns[place], cell) for place, cell in zip(places.tolist(), cells.tolist(), strict=True)
    ]
    measurements["edits"] = np.array(
        list(map(OSA.distance, map(_bare, given), map(_bare, texts))), np.float32
    )
    return Trials(cells, texts, sorts, measurements)


def compared(trials: Trials, slip: Judge) -> dict[str, NDArray[np.float32]]:
    """The measurements, and how each candidate fares against the others for its cell."""
    measurements, cells = trials.measurements, trials.cells
    repaired = {
        name.removeprefix("repaired "): values
        for name, values in measurements.items()
        if name.startswith("repaired ")
    }
    nothing = np.zeros(len(cells), np.float32)
    cost = sum(
        np.nan_to_num(repaired.get(name, nothing)) for name in ("surprise", "relation surprise", "outvoted")
    )
    cost = (
        cost
        - np.nan_to_num(repaired.get("as few decimals", nothing))
        - np.nan_to_num(repaired.get("as many decimals", nothing))
    )
    doubt = slip.log_odds(repaired, len(cells))
    blank = np.array([not text for text in trials.texts], dtype=bool)
    added = {
        "doubt left": doubt,
        "doubt share": _shares(np.where(blank, -np.inf, -doubt), cells),
        "likelihood share": _shares(
            np.where(blank | (repaired.get("misfit", nothing) > 0), -np.inf, -cost), cells
        ),
        "candidates": np.bincount(cells)[cells],
    }
    return measurements | {name: values.astype(np.float32) for name, values in added.items()}


def _bare(text: str) -> str:
    """Without the final zeros that some formats write and others do not."""
    return re.sub(r"(?<=\d)(?:([.,]\d*[1-9])|[.,])0+$", r"\1", text)


def _shares(log_weights: Floats, cells: Ints) -> Floats:
    weights = np.exp(log_weights.astype(np.float64).clip(-200, 200))
    return np.asarray(weights / np.bincount(cells, weights)[cells])
