"""Giving a plan the verdicts of some files, or of some rows of a result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from oddrow.checks.verdicts import Examples, Review, no_verdicts
from oddrow.columns import inference
from oddrow.core.arrays import Bools
from oddrow.core.errors import OddrowError
from oddrow.engine.scoring import BatchScorer
from oddrow.engine.source import naming
from oddrow.engine.verdict_files import Marked
from oddrow.model.plan import Plan


def with_verdicts(plan: Plan, cells: pa.RecordBatch, real: Bools) -> Plan:
    """For rows of the table that the plan is set to score."""
    review = _review(plan)
    return _learned(plan, review.then(_examples(plan, cells, real, review)))


def with_verdict_files(plan: Plan, marked: Sequence[Marked]) -> Plan:
    if not marked:
        return plan
    review, parts = _review(plan), []
    for each in marked:
        # A spreadsheet may have saved the file with another decimal mark, or order of dates.
        with naming(each.table):
            schema = inference.for_new_rows(plan.schema, each.cells, plan.settings)
        parts.append(_examples(replace(plan, schema=schema), each.cells, each.real, review))
    examples = Examples.joined(parts)
    _refuse_conflicts(examples, [place for each in marked for place in each.places])
    return _learned(plan, review.then(examples))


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
