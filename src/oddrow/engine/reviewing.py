"""Giving a plan the verdicts of some files, or of some rows of a result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.verdicts import Examples, Review, no_verdicts
from oddrow.columns import inference
from oddrow.columns.number import Number
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools
from oddrow.core.errors import OddrowError
from oddrow.engine.scoring import BatchScorer
from oddrow.engine.verdict_files import VerdictRows
from oddrow.model.plan import Plan
from oddrow.tables import arrays

_DURATION = r"^PT(-?[\d.]+)S$"
"""An ISO 8601 duration, as our outputs write it. The model has durations in seconds."""


def with_verdicts(plan: Plan, cells: pa.RecordBatch, real: Bools) -> Plan:
    """For rows of the table that the plan is set to score."""
    review = _review(plan)
    return _learned(plan, review.then(_examples(plan, cells, real, review)))


def with_verdict_files(plan: Plan, marked: Sequence[VerdictRows]) -> Plan:
    if not marked:
        return plan
    review = _review(plan)
    examples = Examples.joined(
        [_examples(plan, _in_notation(plan, each), each.real, review) for each in marked]
    )
    _refuse_conflicts(examples, [place for each in marked for place in each.places])
    return _learned(plan, review.then(examples))


def _in_notation(plan: Plan, marked: VerdictRows) -> pa.RecordBatch:
    """The cells as the table itself writes them."""
    cells = marked.cells
    for place, name in enumerate(cells.schema.names):
        if isinstance(column := plan.schema[name], Number) and arrays.is_text(cells[name].type):
            text = pl.Series(cells[name]).str.replace(_DURATION, "${1}")
            if column.decimal == "," and name in marked.as_numbers:
                text = text.str.replace(".", ",", literal=True).zip_with(
                    pl.Series(marked.as_numbers[name]), text
                )
            cells = cells.set_column(place, name, arrays.texts(text.to_list()))
        try:
            inference.for_new_rows(Schema((column,)), cells, plan.settings)
        except OddrowError:  # No error, since such cells may be just what was marked.
            marked.note(
                f"{marked.table}: most marked rows write {name} in another notation than the table's. If a "
                "spreadsheet changed it on saving, their verdicts match no row. Save as xlsx instead."
            )
    return cells


def _review(plan: Plan) -> Review:
    seed = plan.settings.seed or 0
    return plan.review or Review(plan.verdicts or no_verdicts(plan.scorer, plan.calibration, seed), None)


def _examples(plan: Plan, cells: pa.RecordBatch, real: Bools, review: Review) -> Examples:
    scorer = BatchScorer(plan)
    rows = scorer.rows(cells)
    return Examples.of(rows, scorer.find(rows), scorer.ranks(rows), real, review.earlier.salt)


def _learned(plan: Plan, review: Review) -> Plan:
    return replace(plan, verdicts=review.verdicts(plan.scorer), review=review)


def _refuse_conflicts(examples: Examples, places: list[str]) -> None:
    _, first, own = np.unique(examples.keys, return_index=True, return_inverse=True)
    for row in np.flatnonzero(examples.real != examples.real[first[own]])[:1]:
        here, there = ("real", "fine") if examples.real[row] else ("fine", "real")
        raise OddrowError(
            f"{places[row]}: this row is marked {here}, but {places[first[own[row]]]} has the same cells "
            f"and is marked {there}. Change or clear one of the two verdicts."
        )
