"""A functional dependency, such as that of a name on a code, which a large minority of the rows break."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from oddrow.checks.sampled import Sampled, SampledColumn, quoted
from oddrow.columns.category import Category
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.arrays import Bools, Ints

_MOST_COLUMNS = 30
"""All their pairs are tried, so the time grows with the square."""
_PREVIEW_ROWS, _PREVIEW_SLACK, _PREVIEW_JUDGED = 2000, 1.5, 1 / 4
"""A pair is first tried on few rows, with a looser bound. It is kept if too few of them can be judged."""
_MOST_BROKEN = 0.2
"""With more exceptions, two columns are merely associated."""
_FEWEST_ROWS = 8
"""A level with fewer rows does not show which value belongs to it."""
_FEWEST_VALUES = 3
"""Two yes-or-no columns often nearly agree without any rule."""
_ERROR_REDUCTION = 3
"""Guessing from the other column must be wrong three times less often than guessing the commonest value."""
_WIDESPREAD, _ERRORS, _SLACK = 0.75, 3, 0.3
"""Errors fall on all levels alike: three quarters of them must be at levels within 3 Poisson errors, plus
30%, of their share. Where they keep to a few levels, those really have several values."""


def broken_dependencies(sample: Sampled, fewest: float) -> Iterator[Alert]:
    columns = [
        c
        for c in sample.columns(Category)
        if c.column.features and c.column.features[0].levels >= _FEWEST_VALUES
    ]
    codes = {c.name: np.nan_to_num(c.encoded, nan=-1).astype(np.int64) for c in columns[:_MOST_COLUMNS]}
    step = len(sample) // _PREVIEW_ROWS + 1
    told: set[str] = set()
    for given, decided in permutations(codes, 2):
        if {given, decided} & told or not _may_decide(codes[given][::step], codes[decided][::step]):
            continue
        broken, usual = _broken(codes[given], codes[decided])
        if broken.sum() >= fewest and _are_slips(codes[given], codes[decided], broken, usual):
            told.add(decided)
            yield _alert(sample[given], sample[decided], broken, usual)


def _broken(given: Ints, decided: Ints) -> tuple[Bools, Ints]:
    """The rows that differ from their level's commonest value, and that value, or -1 where none is known."""
    filled, width = (given >= 0) & (decided >= 0), decided.max() + 2
    pairs, rows = np.unique(given[filled] * width + decided[filled], return_counts=True)
    pairs = pairs[np.argsort(rows, kind="stable")]
    commonest = np.full(given.max() + 2, -1)
    commonest[pairs // width] = pairs % width
    commonest[np.bincount(given[filled], minlength=len(commonest)) < _FEWEST_ROWS] = -1
    usual = np.where(filled, commonest[given], -1)
    return (usual >= 0) & (usual != decided), usual


def _may_decide(given: Ints, decided: Ints) -> bool:
    broken, usual = _broken(given, decided)
    judged = np.count_nonzero(usual >= 0)
    return bool(
        judged < len(given) * _PREVIEW_JUDGED or 0 < broken.sum() <= _PREVIEW_SLACK * _MOST_BROKEN * judged
    )


def _are_slips(given: Ints, decided: Ints, broken: Bools, usual: Ints) -> bool:
    judged = usual >= 0
    share, values = broken.sum() / judged.sum(), np.bincount(usual[judged])
    rows, slips = np.bincount(given[judged]), np.bincount(given[judged], broken[judged])
    alike = np.abs(slips - share * rows) <= _ERRORS * np.sqrt(share * rows) + _SLACK * share * rows
    return bool(
        share <= _MOST_BROKEN
        and 2 * judged.sum() >= len(given)
        and np.count_nonzero(values) >= _FEWEST_VALUES
        and 1 - values.max() / judged.sum() >= _ERROR_REDUCTION * share
        and slips[alike].sum() >= _WIDESPREAD * slips.sum()
        and rows[alike].sum() >= _WIDESPREAD * rows.sum()
        and np.isin(decided[broken], usual[judged]).mean() >= _WIDESPREAD
    )


def _alert(given: SampledColumn, decided: SampledColumn, broken: Bools, usual: Ints) -> Alert:
    row, rows = np.flatnonzero(broken)[:1], int(broken.sum())
    right = np.flatnonzero(decided.encoded == usual[row[0]])[:1]
    message = (
        f"{decided.name} follows from {given.name}, but not in {decided.rows_in_words(rows)}, such as "
        f"{quoted(decided.text(row)[0])} where {quoted(given.text(row)[0])} "
        f"usually has {quoted(decided.text(right)[0])}"
    )
    return Alert(AlertCheck.DEPENDENCY, decided.name, decided.in_table(rows), message)
