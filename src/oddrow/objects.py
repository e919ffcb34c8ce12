"""The two objects that a Python program holds. A model gives results, and each result has its model."""

import html
import os
import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.loads.history import Replay
from oddrow.columns.schema import Schema
from oddrow.core.alerts import Alert
from oddrow.core.arrays import Floats, Ints
from oddrow.core.batches import pick
from oddrow.core.encoded import Encoded
from oddrow.core.errors import OddrowError, OddrowNotice, in_python
from oddrow.core.findings import Cause
from oddrow.detectors.base import Scorer
from oddrow.detectors.rbm import RBMScorer
from oddrow.engine.adapting import adapted
from oddrow.engine.explaining import every_cell
from oddrow.engine.local import LocalSource, Run, Sink
from oddrow.engine.passes import cells_at, numbered
from oddrow.engine.reviewing import with_verdicts
from oddrow.engine.scoring import ROWS, BatchScorer
from oddrow.engine.summary import Scored
from oddrow.model import file
from oddrow.model.plan import Plan
from oddrow.outputs.cleaning import NO_CHANGES, as_frame, cleaned
from oddrow.outputs.files import NO_FINDINGS
from oddrow.outputs.outcome import Outcome
from oddrow.outputs.rows import writing_rows
from oddrow.settings import SCORE, Settings

if TYPE_CHECKING:
    import pandas as pd

_EXPLANATION = {
    "row": pl.Int64,
    "column": pl.String,
    "value": pl.String,
    "expected": pl.String,
    "surprise": pl.Float64,
    "reason": pl.String,
}
_NOTHING = (pl.DataFrame(schema=ROWS), NO_FINDINGS, NO_CHANGES)


def warn(notices: Iterable[str], stacklevel: int) -> None:
    for notice in notices:
        warnings.warn(in_python(notice), OddrowNotice, stacklevel=stacklevel + 1)


def alerts_frame(alerts: list[Alert]) -> pl.DataFrame:
    schema = {"check": pl.String, "column": pl.String, "rows": pl.Int64, "message": pl.String}
    return pl.DataFrame([(alert.check.value, *alert[1:]) for alert in alerts], schema, orient="row")


def settings_like(settings: Settings, like: "Model | str | os.PathLike[str] | None") -> Settings:
    """The settings, filled in from those of a model or a model file."""
    if like is None:
        return settings
    if not isinstance(like, Model | str | os.PathLike):
        raise OddrowError(f"--like is a {type(like).__name__}, but must be a model or the path of one.")
    return settings.like((like.plan if isinstance(like, Model) else file.load(like)).settings)


class Model:
    """What `fit` and `load` return. Scoring never changes it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @property
    def method(self) -> str:
        return self.plan.method

    @property
    def schema(self) -> Schema:
        return self.plan.schema

    @property
    def scorer(self) -> Scorer:
        return self.plan.scorer

    @property
    def replay(self) -> Replay | None:
        """How many `periods` the history has, and how many of them would have `alerted`. None if too few."""
        return self.plan.history.replay if self.plan.history else None

    def score(
        self, table: object, top: int | None = None, contamination: float | None = None, **options: Any
    ) -> "Result":
        """Check new rows. Flags the `top` rows, a share `contamination`, or else those with findings."""
        settings = Settings.of(SCORE, top=top, contamination=contamination, **options)
        return Result(self, Run.score(self.plan, LocalSource.open(table, settings), settings), table)

    def encode(self, table: object, **options: Any) -> Encoded:
        """The rows as the detector sees them, for use with `scorer`."""
        settings = Settings.of(("Reading", "Notation"), **options)
        source = LocalSource.open(table, settings)
        schema = adapted(self.plan, source, settings).schema
        parts = [schema.parse(batch.cells).encoded.values for batch in source.table.batches(schema.names)]
        return Encoded(schema.features, np.hstack([np.empty((len(schema.features), 0)), *parts]))

    def embed(self, table: object, **options: Any) -> Floats:
        """Each row as the RBM's hidden posteriors. Shape (rows, hidden units)."""
        if not isinstance(self.scorer, RBMScorer):
            raise OddrowError(f'Only the RBM has an embedding. Fit with method="rbm", not "{self.method}".')
        return self.scorer.embed(self.encode(table, **options))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. It holds level names and summaries, but no training rows."""
        file.save(self.plan, path)

    def __repr__(self) -> str:
        return (
            f"<oddrow model: {self.method}, {self.plan.training.table_rows:,} rows, {self.schema.summary()}>"
        )


class Result:
    """What `scan` and `Model.score` return."""

    rows: pl.DataFrame
    """In input order: line (for a file), score, p_value, is_outlier, column, expected, reason."""
    findings: pl.DataFrame
    """Of the flagged rows: row, line, column, value, cause, confidence, suggestion, reason, group.

    Then come the rows of each set of repeats, flagged or not.
    """
    notices: list[str]
    """What was assumed, skipped or worth a warning. Each is also issued as an `OddrowNotice`."""

    def __init__(self, model: Model, run: Run, source: object) -> None:
        parts: list[tuple[pl.DataFrame, ...]] = []
        steps = run.steps([lambda each: parts.append((each.rows, each.findings, each.changes))])
        head = list(islice(steps, 2))
        # A lone row has no repeats, so the work across rows can wait until something needs it.
        lone = sum(len(step.scored.rows) for step in head) == 1 and not run.quota.given
        self._model, self._run, self._steps = model, run, head if lone else chain(head, steps)
        repeats = [] if lone else list(self._outcome.repeat_findings())
        rows, findings, self._changes = map(pl.concat, zip(*parts or [_NOTHING], strict=True))
        # Clones, since `concat` gives a single frame back as it is, and the caller may change these.
        self.rows, self.findings = rows.clone(), pl.concat([findings, *repeats]).clone()
        notices = run.source.table.notices if lone else self._outcome.notices
        self.notices = list(map(in_python, notices))
        self._source, pandas = source, sys.modules.get("pandas")
        self._index: Any = source.index if pandas and isinstance(source, pandas.DataFrame) else None
        warn(notices, stacklevel=3)

    @cached_property
    def _outcome(self) -> Outcome:
        return Outcome(self._run, self._run.summary_of(self._steps))

    @cached_property
    def model(self) -> Model:
        """The model, with this result's verdicts. After a scan, the scanned table is its history."""
        run, given = self._outcome.run, self._model.plan
        if not run.new_rows:
            return Model(self._outcome.summary.across.with_history())
        if (plan := run.scorer.plan).verdicts is given.verdicts:
            return self._model
        return Model(replace(given, verdicts=plan.verdicts, review=plan.review))

    @property
    def alerts(self) -> pl.DataFrame:
        """What is wrong with a column or the whole table: check, column, rows, message."""
        return alerts_frame(self._outcome.alerts)

    @property
    def entities(self) -> pl.DataFrame | None:
        """With `by`: that column, rows, flagged, score and reason, with the oddest first. Otherwise None."""
        return self._outcome.entities

    def explain(self, rows: int | Iterable[int]) -> pl.DataFrame:
        """One line for each cell of these rows, counted from 0, with each row's most blamed cell first."""
        if not len(places := self._positions(rows, "explain")):
            return pl.DataFrame(schema=_EXPLANATION)
        run = self._outcome.run
        lines = [
            (place, finding.column, text, statement.expected, finding.surprise, statement.reason)
            for place, row in zip(places.tolist(), every_cell(run.scorer, self._cells(places)), strict=True)
            for finding, text, statement in row
        ]
        return pl.DataFrame(lines, schema=_EXPLANATION, orient="row")

    def review(self, real: int | Iterable[int] = (), fine: int | Iterable[int] = ()) -> "Result":
        """A new result that has learned from verdicts on these rows, counted from 0, and earlier ones."""
        odd, usual = self._positions(real, "review"), self._positions(fine, "review")
        if len(both := np.intersect1d(odd, usual)):
            raise OddrowError(f"In review, row {both[0]} is both real and fine. Take it out of one list.")
        if not len(places := np.concatenate([odd, usual])):
            return self
        run = self._outcome.run
        plan = with_verdicts(run.scorer.plan, self._cells(places), np.isin(places, odd))
        return Result(self._model, replace(run, scorer=BatchScorer(plan)), self._source)

    def _positions(self, rows: int | Iterable[int], method: str) -> Ints:
        places = np.array(list(rows) if isinstance(rows, Iterable) else [rows])
        if len(places) and (
            places.dtype.kind not in "iu" or places.min() < 0 or places.max() >= len(self.rows)
        ):
            raise OddrowError(f"{method} takes row positions from 0 to {len(self.rows) - 1:,}.")
        return places.astype(np.int64)

    def _cells(self, places: Ints) -> pa.RecordBatch:
        run, (wanted, back) = self._outcome.run, np.unique(places, return_inverse=True)
        batches = run.source.table.batches(run.scorer.plan.schema.names)
        return pick(cells_at(batches, wanted, run.source.threads), back)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._outcome.as_dict()

    def write(self, path: str | os.PathLike[str], flagged_only: bool = False, *, raw: bool = False) -> None:
        """Write the table's rows with the columns of `rows`, in the format that the name's ending gives."""
        notices: list[str] = []
        outcome = self._outcome
        with writing_rows(path, outcome.run, lambda: outcome, notices.append, flagged_only, raw) as sink:
            self._replay(sink)
        warn(notices, stacklevel=2)

    def cleaned(self) -> pl.DataFrame:
        """The table with the sure suggestions applied, as `oddrow clean` writes it."""
        batches, schema = list[pa.RecordBatch](), self._outcome.plan.schema
        self._replay(lambda scored: batches.extend(cleaned(scored, schema).batches))
        return as_frame(batches, self._outcome.table)

    def report(self, path: str | os.PathLike[str], id: str | None = None) -> None:
        """Write the findings as one self-contained page. `id` is the column that names a row."""
        from oddrow.outputs.report import write_report

        write_report(self._outcome, path, id)

    def to_pandas(self) -> "pd.DataFrame":
        """`rows` as a pandas frame, with the index of the table if that was a pandas frame."""
        frame = self.rows.to_pandas()
        return frame if self._index is None else frame.set_axis(self._index)

    def _replay(self, sink: Sink) -> None:
        """Read the table again, and hand on each batch with what was found in it."""
        of_cells = self.findings.filter(pl.col("cause") != Cause.REPEAT.value)
        for first, batch in numbered(self._outcome.table.batches()):
            own = pl.col("row").is_between(first, first + len(batch), "left")
            sink(
                Scored(
                    batch,
                    first,
                    self.rows.slice(first, len(batch)),
                    of_cells.filter(own),
                    self._changes.filter(own),
                )
            )

    def _headline(self) -> list[str]:
        return [*self._outcome.headline(), *(f"alert: {alert.message}" for alert in self._outcome.alerts)]

    def __repr__(self) -> str:
        with self._display():
            return "\n".join([*self._headline(), str(self._outcome.highest().head(10))])

    def _repr_html_(self) -> str:
        with self._display():
            headline = "<br>".join(map(html.escape, self._headline()))
            return f"<p>{headline}</p>{self._outcome.highest().head(10)._repr_html_()}"

    @staticmethod
    def _display() -> pl.Config:
        return pl.Config(
            fmt_str_lengths=300,
            float_precision=1,
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=True,
        )
