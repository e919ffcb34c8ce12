"""Trying each candidate in its row, so that a judge can say which is the true value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA

from oddrow.checks.cells.candidates import SORTS, Proposer
from oddrow.checks.cells.judge import Judges
from oddrow.checks.cells.measuring import Measured, measure_quickly
from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import Witness
from oddrow.columns.base import Reading
from oddrow.columns.cells import Cells
from oddrow.columns.number import Number
from oddrow.columns.schema import Parsed, ParsedColumn
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.encoded import Encoded

_SWAPS = 2
"""The most cells of its row that a slip is tried as swapped with."""
_FINAL_ZEROS = re.compile(r"(?<=\d)(?:([.,]\d*[1-9])|[.,])0+$")


@dataclass(frozen=True)
class Trials:
    """Some slips, and candidates for each."""

    given: list[str]
    numbers: Floats
    """Of each slip in a column of numbers."""
    cells: Ints
    """For each candidate, the place of its slip."""
    texts: list[str]
    repaired_numbers: Floats
    sorts: list[list[str]]
    before: Measured
    after: Measured
    """Of each candidate: its slip as it is, and the candidate in its place."""


def try_repairs(witnesses: Sequence[Witness], scene: Scene, slips: Measured, suspects: Measured) -> Trials:
    """A slip may have changed places with one of the row's other `suspects`."""
    own = scene.take(slips.rows)
    columns, proposer = scene.schema.by_name, Proposer(own, witnesses)
    beside: dict[int, list[int]] = {}
    oddness = np.where(suspects["misfit"] > 0, np.inf, np.nan_to_num(suspects["marginal evidence"]))
    doubtful = np.flatnonzero(np.isin(suspects.rows, slips.rows))
    doubtful = doubtful[np.argsort(-oddness[doubtful], kind="stable")]
    for row, place in zip(suspects.rows[doubtful].tolist(), suspects.columns[doubtful].tolist(), strict=True):
        beside.setdefault(row, []).append(place)
    given, sizes, texts, sorts = [], [], [], []
    for cell, (row, place) in enumerate(zip(slips.rows.tolist(), slips.columns.tolist(), strict=True)):
        others = [other for other in beside.get(row, ()) if other != place][:_SWAPS]
        given.append(own.texts(columns[place])[cell])
        found = proposer.candidates(
            columns[place], cell, given[-1], [own.texts(columns[each])[cell] for each in others]
        )
        sizes.append(len(found))
        texts += list(found)
        sorts += list(found.values())
    cells = np.arange(len(slips)).repeat(sizes)
    repaired = _replaced(own, Selection(own, slips.columns[cells], cells), texts)
    numbers = _numbers(Selection(own, slips.columns, np.arange(len(slips))))
    return Trials(
        given,
        numbers,
        cells,
        texts,
        _numbers(repaired),
        sorts,
        slips.take(cells),
        measure_quickly(witnesses, repaired),
    )


def compared(trials: Trials, judges: Judges) -> Measured:
    """Each candidate's measurements, and how it fares against the others for its slip."""
    after, cells, doubt = trials.after, trials.cells, judges.screen.log_odds(trials.after)
    cost = np.nansum([after[name] for name in ("surprise", "relation surprise", "outvoted")], axis=0)
    cost -= np.nansum([after["as few decimals"], after["as many decimals"]], axis=0)
    blank = np.array([not text for text in trials.texts], dtype=bool)
    given = [_bare(text) for text in trials.given]
    undoes = np.zeros((len(SORTS), len(cells)), np.float32)
    for place, sorts in enumerate(trials.sorts):
        for sort in sorts:
            undoes[SORTS.index(sort), place] = 1
    return trials.before.beside(
        {f"repaired {name}": values for name, values in after.by_name().items()}
        | {f"undoes {sort}": line for sort, line in zip(SORTS, undoes, strict=True)}
        | {
            "edits": [
                OSA.distance(given[cell], _bare(text))
                for cell, text in zip(cells.tolist(), trials.texts, strict=True)
            ],
            "doubt left": doubt,
            "doubt share": _shares(np.where(blank, -np.inf, -doubt), cells),
            "likelihood share": _shares(np.where(blank | (after["misfit"] > 0), -np.inf, -cost), cells),
            "candidates": np.bincount(cells)[cells],
        }
    )


def _replaced(scene: Scene, cells: Selection, texts: list[str]) -> Selection:
    """In a scene with a copy of each cell's row, the cells with these texts in their place."""
    parsed = scene.parsed.take(cells.rows)
    values, ahead, columns = parsed.encoded.values, dict(parsed.encoded.ahead), dict(parsed.columns)
    for column, own in cells.by_column:
        new = Cells(pl.Series(texts[own], dtype=pl.String))
        reading, span = column.read(new), scene.schema.spans[column.name]
        for feature, out in zip(reading.features, values[span], strict=True):
            out[own] = feature
        if reading.ahead is not None or span.start in ahead:
            ahead.setdefault(span.start, np.zeros(len(cells)))[own] = (
                0 if reading.ahead is None else reading.ahead
            )
        index = cells.rows.copy()
        index[own] = len(scene) + np.arange(len(new.values))
        blank, misfit = (
            _joined(old[scene.place(column)], marked, len(new.values))
            for old, marked in ((scene.blank, reading.blank), (scene.misfit, reading.misfit))
        )
        spelled = pl.Series(scene.texts(column) + texts[own], dtype=pl.String)
        columns[column.name] = ParsedColumn(Cells(spelled, index), Reading([], blank, misfit))
    changed = Parsed(Encoded(scene.schema.features, values, ahead=ahead), columns)
    return Selection(Scene(scene.schema, scene.conditionals, changed), cells.columns, np.arange(len(cells)))


def _joined(marked: Bools, more: Bools | None, size: int) -> Bools:
    return np.append(marked, np.zeros(size, dtype=bool) if more is None else more)


def _numbers(cells: Selection) -> Floats:
    return np.where(cells.of_columns(lambda column: isinstance(column, Number)), cells.values, np.nan)


def _bare(text: str) -> str:
    """Without the final zeros that some formats write and others do not."""
    return _FINAL_ZEROS.sub(r"\1", text) if text.endswith("0") else text


def _shares(log_weights: Floats, cells: Ints) -> Floats:
    weights = np.exp(log_weights.astype(np.float64).clip(-200, 200))
    return np.asarray(weights / np.bincount(cells, weights)[cells])
