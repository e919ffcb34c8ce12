"""Learning a plan from a table of any size: a bounded sample, plus level counts from all of it."""

import math
from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple, cast

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from oddrow.checks import CHECKS
from oddrow.checks.base import Rows
from oddrow.checks.rules import Rules, columns_read
from oddrow.checks.sampled import Sampled
from oddrow.checks.wording import Wording
from oddrow.columns import inference
from oddrow.columns.cells import BatchCells
from oddrow.columns.movement import moving_columns
from oddrow.columns.schema import Schema
from oddrow.columns.timeline import time_column
from oddrow.core.arrays import Floats
from oddrow.core.display import counted
from oddrow.core.errors import OddrowError
from oddrow.core.threads import allowing, thread_count
from oddrow.detectors import DEFAULT, DETECTORS, Detector
from oddrow.detectors.calibration import at_same_rank, fit_calibrated
from oddrow.engine.reviewing import with_verdict_files
from oddrow.engine.scoring import BatchScorer
from oddrow.engine.source import FEWEST_SAMPLED, FITTING, Source, naming
from oddrow.engine.verdict_files import read_verdicts
from oddrow.model.plan import Plan, Training
from oddrow.settings import Settings

FEWEST_ROWS = 10
"""A judgement, set low so that toy tables run. A quarter of them leaves two rows for calibration."""
_MOST_SAMPLE_CELLS = 8_000_000
"""At 8 bytes each, they take 64 MB once encoded."""
_ROWS_TO_TRY = 10_000
"""The sampled rows that are checked to estimate the flagged share. Near 1%, its standard error is 0.1%."""
_CELLS_TO_TRY = 1_000_000
"""Fewer rows are checked in a wide table. A judgement, which trades that precision for time."""


class Survey(NamedTuple):
    schema: Schema
    sample: BatchCells
    table_rows: int


class Learned(NamedTuple):
    plan: Plan
    scores: tuple[Floats, float] | None
    """The detector's scores of the table and their floor, if it learned from every row."""
    sample: Sampled


def survey(source: Source, settings: Settings) -> Survey:
    with naming(source.name):
        modelled = inference.modelled(source.columns, settings.for_columns(source.columns))
    if not modelled:
        raise OddrowError(
            f"{source.name} has no column to learn from{': all are ignored' * bool(settings.ignore)}."
        )
    needed = {*modelled} | ({*columns_read(settings), settings.time} & {*settings.ignore})
    size = min(_detector(settings).sample_rows, max(FEWEST_SAMPLED, _MOST_SAMPLE_CELLS // len(modelled)))
    sample, rows = source.sample(
        [name for name in source.columns if name in needed], size, settings.seed or 0
    )
    if sample is None:
        raise OddrowError(f"{source.name} has no rows, so there is nothing to learn from.")
    cells = BatchCells(sample)
    with naming(source.name):
        schema = inference.infer(cells, rows, settings)
        Rules.of(schema, settings)  # A bad rule is refused before the slow work.
    if len(sample) < rows and (categories := inference.to_count(schema)):
        schema = inference.counted(schema, cells, source.tally(categories), settings)
    return Survey(schema, cells, rows)


def learn(source: Source, settings: Settings) -> Learned:
    with allowing(thread_count(settings.threads)):
        return _learn(source, settings)


def _learn(source: Source, settings: Settings) -> Learned:
    detector, settings = _detector(settings), settings.for_columns(source.columns)
    schema, sample, table_rows = survey(source, settings)
    if table_rows < FEWEST_ROWS:
        raise OddrowError(
            f"{source.name} has only {counted(table_rows, 'row')}: too few to learn what is "
            f"usual. At least {FEWEST_ROWS} are needed, and 100 or more are better."
        )
    marked = read_verdicts(settings.verdicts, schema.names, source.note)
    parsed = schema.parse_cells(sample)
    with naming(source.name):
        schema = replace(schema, time=time_column(schema, parsed.columns, settings.time))
    schema = replace(schema, moving=moving_columns(schema, parsed.columns))
    encoded = replace(parsed.encoded, table_rows=table_rows)
    if not any(np.fmin.reduce(values) < np.fmax.reduce(values) for values in encoded.values):
        raise OddrowError(
            f"{source.name} has no usable column: each is blank, constant, an identifier or ignored. "
            "`oddrow schema` shows how they were read, and --type overrides it."
        )
    # BLAS rounds differently with more threads, and they only slow down matrices this small.
    with threadpool_limits(1, "blas"):
        rng = np.random.default_rng([settings.seed or 0, FITTING])
        scorer, calibration, learned_rows = fit_calibrated(detector, encoded, rng)
    whole = scorer.score_learned(encoded) if learned_rows == table_rows else None
    scores = whole[0] if whole else scorer.score(encoded)
    rows = Rows(schema, scorer, calibration, Wording(schema, whole is None), parsed, scores, settings.focus)
    checks = tuple(check for kind in CHECKS if (check := kind.learn(rows, settings)) is not None)

    [method] = (name for name, kind in DETECTORS.items() if kind is type(detector))
    kept = Settings(**settings.given("Learning", "Checking", "Notation"), id=settings.id)
    kept = structs.replace(kept, method=detector, verdicts=())
    plan = Plan(
        method, kept, schema, scorer, calibration, checks, Training(table_rows, learned_rows, 0.0, "")
    )
    most = min(_ROWS_TO_TRY, _CELLS_TO_TRY // len(schema.columns))
    tried = BatchScorer(plan).check(rows.take(np.arange(0, len(rows), math.ceil(len(rows) / most))))
    if settings.focus or scorer.threshold() is not None:
        # Findings and the focus change the scores, so the reference for p-values is mapped to match, by rank.
        reference = at_same_rank(calibration.reference, np.sort(tried.rows.scores), np.sort(tried.scores))
        plan = replace(plan, calibration=structs.replace(calibration, reference=reference))
    odd_share = float(np.mean(tried.scores > calibration.threshold))
    plan = replace(plan, training=Training(table_rows, learned_rows, odd_share, version("oddrow")))
    return Learned(
        with_verdict_files(plan, marked),
        whole,
        Sampled.of(schema, replace(parsed, encoded=replace(parsed.encoded, derived=None)), table_rows),
    )


def _detector(settings: Settings) -> Detector:
    method = DEFAULT if settings.method is None else settings.method
    if isinstance(method, str) and method in DETECTORS:
        return DETECTORS[method]()
    if type(method) not in DETECTORS.values():
        raise OddrowError(f"{method!r} is not a method. Use {', '.join(DETECTORS)}.")
    return cast(Detector, method)
