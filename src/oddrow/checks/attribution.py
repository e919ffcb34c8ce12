"""How much each cell of a row adds to the detector's score."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from oddrow.checks.base import Rows
from oddrow.checks.wording import Statement
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Ints
from oddrow.core.findings import Cause, Finding, Findings

ODD = 10.0
"""The surprise from which a cell is odd in its own right: about one chance in 20,000."""
_NOTABLE = ODD / 2
"""From this surprise, one chance in 150, a reason avoids quoting a range that holds the cell."""


class Attribution:
    """Arrays have shape (columns, rows), with the columns in the order of their names."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._blame = rows, rows.scorer.blame(rows.parsed.encoded)
        self.surprise = np.zeros((len(rows.schema.columns), len(rows)))
        self._features = np.full(self.surprise.shape, -1)
        for place, span in enumerate(rows.schema.spans.values()):
            if len(own := self._blame.surprise[span]):
                self.surprise[place], self._features[place] = own.max(axis=0), span.start + own.argmax(axis=0)
        self.ranking = np.argsort(np.where(self._features < 0, np.inf, -self.surprise), axis=0, kind="stable")
        """Each row's columns, the most blamed first."""

    def findings(self, columns: Ints, rows: Ints) -> Findings:
        """What would be found in these cells, odd or not."""
        schema, features = self._rows.schema, self._features[columns, rows]
        values, expected = (
            table[features, rows] for table in (self._rows.parsed.encoded.values, self._blame.expected)
        )
        return Findings.of(
            rows,
            column=[schema.by_name[place].name for place in columns],
            cause=list(
                map(partial(deviation, schema), features.tolist(), values.tolist(), expected.tolist())
            ),
            confidence=0.0,
            score=self._rows.scores[rows],
            surprise=self.surprise[columns, rows],
            feature=features,
            expected=expected,
        )


def deviation(schema: Schema, feature: int, value: float, expected: float) -> Cause:
    """How a feature's value differs from the expected one."""
    if feature < 0:
        return Cause.FORM
    column, part = schema.parts[feature]
    about = schema.features[feature]
    if math.isnan(value):
        return Cause.BLANK
    if about.discrete:
        return column.unusual(value >= about.levels)
    return Cause.UNEXPECTED if math.isnan(expected) else column.too(part, value > expected)


def describe_features(rows: Rows, findings: list[Finding]) -> Iterator[Statement]:
    """Each cell beside what comparable rows hold."""
    places, features = (
        np.array([(f.row, f.feature) for f in findings if f.feature >= 0], np.int64).reshape(-1, 2).T
    )
    encoded = rows.parsed.encoded
    peers = iter(rows.scorer.peers(encoded.take(places), features))
    for finding in findings:
        if finding.feature < 0:
            yield Statement("", f"{finding.column} has nothing odd")
        else:
            value = float(encoded.values[finding.feature, finding.row])
            odd = finding.surprise >= _NOTABLE
            yield rows.wording.cell(finding, value, partial(rows.text, finding.row), next(peers), odd)
