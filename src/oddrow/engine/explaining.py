"""A line for every cell of some rows, odd or not."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from oddrow.checks.attribution import ODD, Attribution, describe_features
from oddrow.core.findings import Cause
from oddrow.engine.scoring import BatchScorer, Checked, Described

_JUST_BELOW_ODD = 0.99 * ODD
"""The cap for a cell that has no finding in a row that has some. Any value under ODD would do."""


def every_cell(
    scorer: BatchScorer, cells: pa.RecordBatch, most: int | None = None
) -> Iterator[list[Described]]:
    """For each row: its findings, then its other cells from the most surprising down, or `most` of them.

    Surprises are made to agree with the findings: a cell that has one gets ODD or more, and the other cells
    of its row get less. A row with no finding, or that is odd only as a whole, keeps the detector's own.
    """
    checked = scorer.score(cells)
    for row, (first, *others) in enumerate(_cells(scorer, checked, most)):
        if remark := checked.with_remark(row, ""):
            statement = first.statement._replace(
                subject=f"{first.statement.reason}. {remark}", remark="", grounds=""
            )
            first = first._replace(statement=statement)
        yield [first, *others]


def _cells(scorer: BatchScorer, checked: Checked, most: int | None) -> Iterator[list[Described]]:
    attribution = Attribution(checked.rows)
    ranking = attribution.ranking[:most]
    others = list(
        attribution.findings(ranking.T.ravel(), np.repeat(np.arange(len(checked.rows)), len(ranking)))
    )
    statements = describe_features(checked.rows, others)
    described = [Described(f, checked.rows.text(f.row, f.column), next(statements)) for f in others]
    flagged = np.unique(checked.findings["row"])
    findings = dict(zip(flagged.tolist(), scorer.describe(checked, flagged), strict=True))
    for row in range(len(checked.rows)):
        line = {
            each.finding.column: each for each in described[row * len(ranking) : (row + 1) * len(ranking)]
        }
        # Reversed, so that of several findings in one column the first is kept.
        found = {each.finding.column: each for each in reversed(findings.get(row, []))}
        found = {
            name: each
            for name, each in reversed(found.items())
            if each.finding.cause is not Cause.COMBINATION
        }
        if not found:
            yield list(line.values())
            continue
        worst = max(ODD, *(each.finding.surprise for each in line.values()))
        yield [
            *(
                _with_surprise(each, each.finding.surprise if each.finding.surprise >= ODD else worst)
                for each in found.values()
            ),
            *(
                _with_surprise(each, min(each.finding.surprise, _JUST_BELOW_ODD))
                for name, each in line.items()
                if name not in found
            ),
        ]


def _with_surprise(cell: Described, surprise: float) -> Described:
    return cell._replace(finding=cell.finding._replace(surprise=surprise))
