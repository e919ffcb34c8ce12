"""A model: a schema, what a detector learned, and what its scores mean."""

import operator
import os
from dataclasses import dataclass
from functools import reduce
from typing import Any, Unpack

import msgspec
import numpy as np

from oddrow import modelfile
from oddrow.batches import thread_count
from oddrow.check import Check
from oddrow.columns.base import DateOrder, DecimalMark, Notation
from oddrow.columns.schema import KINDS, Schema, naming
from oddrow.detectors import DETECTORS
from oddrow.detectors.base import Encoded, Floats, Scorer
from oddrow.detectors.rbm import RBMScorer
from oddrow.errors import OddrowError
from oddrow.findings.calibration import Calibration
from oddrow.findings.flags import Quota
from oddrow.findings.judge import Judge
from oddrow.passes import Progress, quiet
from oddrow.result import Result
from oddrow.tables import ReadOptions, Table, open_table

_HEAD_ROWS = 20_000


class Training(msgspec.Struct, frozen=True):
    """Facts about the table that a model came from."""

    table_rows: int
    learned_rows: int
    odd_share: float
    """The share of its rows that are above the threshold."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` and `load` return. Scoring never changes it."""

    method: str
    schema: Schema
    scorer: Scorer
    calibration: Calibration
    training: Training

    def score(
        self,
        table: object,
        top: int | None = None,
        contamination: float | None = None,
        *,
        threads: int | None = None,
        decimal: DecimalMark | None = None,
        date_order: DateOrder | None = None,
        **read: Unpack[ReadOptions],
    ) -> Result:
        """Check new rows. Flags the `top` rows, a share `contamination` or, with neither, by the evidence."""
        quota, notation = Quota(top, contamination), Notation(decimal, date_order)
        return Result(self, self.check(open_table(table, **read), quota, notation, threads), table)

    def check(
        self, table: Table, quota: Quota, notation: Notation, threads: int | None, progress: Progress = quiet
    ) -> Check:
        """`score`, as a stream."""
        judge = self.judge(self.schema_for(table, notation))
        return Check(
            table, judge, quota, thread_count(threads), progress, usual_share=self.training.odd_share
        )

    def judge(self, schema: Schema) -> Judge:
        return Judge(
            schema, self.scorer, self.calibration, self.training.learned_rows < self.training.table_rows
        )

    def schema_for(self, table: Table, notation: Notation) -> Schema:
        """The schema, set to read `table`, which must have all its columns."""
        names = list(self.schema.kinds)
        if missing := [name for name in names if name not in table.schema.names]:
            raise OddrowError(
                f"{table.name} lacks {', '.join(map(repr, missing))}, which the model learned from. "
                "Add that, or fit again with --ignore."
            )
        for batch in table.batches(names):
            with naming(table.name):
                return self.schema.for_new_rows(batch.cells.slice(0, _HEAD_ROWS), notation)
        return self.schema

    def encode(self, table: object, **read: Unpack[ReadOptions]) -> Encoded:
        """The rows as the detector sees them, for use with `scorer`."""
        opened = open_table(table, **read)
        schema = self.schema_for(opened, Notation())
        parts = [schema.encode(batch.cells).encoded.values for batch in opened.batches(list(schema.kinds))]
        return Encoded(schema.features, np.hstack([np.empty((len(schema.features), 0)), *parts]))

    def embed(self, table: object, **read: Unpack[ReadOptions]) -> Floats:
        """Each row as the RBM's hidden posteriors. Shape (rows, hidden units)."""
        if not isinstance(self.scorer, RBMScorer):
            raise OddrowError(f'Only the RBM has an embedding. Fit with method="rbm", not "{self.method}".')
        return self.scorer.embed(self.encode(table, **read))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. It holds level names and summaries, but no training rows."""
        content = {
            "method": self.method,
            "columns": [column.for_saving() for column in self.schema],
            "scorer": self.scorer,
            "calibration": self.calibration,
            "training": self.training,
        }
        modelfile.write(path, content)

    def __repr__(self) -> str:
        return f"<oddrow model: {self.method}, {self.training.table_rows:,} rows, {self.schema.summary()}>"


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. Nothing in it is ever executed."""
    saved, arrays = modelfile.read(path)
    any_column: Any = reduce(operator.or_, KINDS.values())
    try:
        model = Model(
            saved["method"],
            Schema(modelfile.restore(saved["columns"], tuple[any_column, ...], arrays)),
            modelfile.restore(saved["scorer"], DETECTORS[saved["method"]].scorer, arrays),
            modelfile.restore(saved["calibration"], Calibration, arrays),
            modelfile.restore(saved["training"], Training, arrays),
        )
    except (msgspec.ValidationError, LookupError, TypeError) as error:
        raise modelfile.damaged(path) from error
    if model.schema.features != model.scorer.features:
        raise modelfile.damaged(path)
    return model
