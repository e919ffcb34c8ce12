"""Telling rows of totals at the foot from rows of data.

A label alone proves nothing, since a company may be called Total. A row must also add up, or lack
cells that the rows above it have.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oddrow.tables import arrays, limits
from oddrow.tables.figures import is_blank, is_figure, number_columns, numbers

_WORDS = {
    "sum": r"(?:grand |sub-? ?|sous-)?tota(?:l|ls|le|les|li|is|ux|al|lt)|(?:gesamt|zwischen|end)?summe"
    r"|(?:ins)?gesamt(?:ergebnis|betrag)?|eindtotaal|sum|summa|somme|suma|soma|somma|razem|ogółem|celkem"
    r"|yhteensä|i alt|összesen|toplam|итого|всего|σύνολο|合計|合计|总计|總計|総計|합계|المجموع",
    "mean": r"average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|média|gemiddelde|среднее|平均",
    "other": r"min|max|minimum|maximum|median|count|anzahl|sd|std|st\.? ?dev|standard deviation",
}
_LABELS = {kind: re.compile(rf"\b(?:{words})\b", re.IGNORECASE) for kind, words in _WORDS.items()}
_QUALIFIERS = re.compile(
    r"\(.*\)|\b(?:all|overall|of|rows|records|amount|g[eé]n[eé]rale?|geral)\b|[\W\d]", re.I
)

# These numbers are judgements. None is fitted. Laxer ones set aside more totals, and more rows of data.
_LONGEST_LABEL = 40
"""A longer cell is a sentence that happens to hold such a word."""
# Relative tolerances, wider the more else marks a row as a total. Rows are often rounded after their total
# was taken, or some hold typos.
_UNLABELLED = 0.001
_LABELLED = 0.01
_LABELLED_WITH_GAP = 0.1
_CHANCE_TERMS, _CHANCE_TERMS_WITH_GAP = 5, 3
"""With fewer rows than this, small numbers such as 1, 2, 3 and 6 add up by chance."""


@dataclass(frozen=True)
class _Candidate:
    kind: str | None
    """What its label calls it, if it has one."""
    plain: bool
    """Whether the label says no more than that, unlike "Total Energies"."""
    figures: dict[int, str]
    gaps: int
    """In how many columns it lacks the sort of cell that all rows above it have."""


class _Sums:
    """Statistics under both decimal marks, each of shape (2, columns). `terms` counts nonzero cells."""

    def __init__(self, positions: Sequence[int], batches: Iterable[pa.Array]) -> None:
        """Each batch holds its cells as text, column after column."""
        self._positions = positions
        self.total, self.count, self.terms, self.largest = np.zeros((4, 2, len(positions)))
        for cells in batches:
            values = numbers(cells).reshape(2, len(positions), -1)
            self.count += np.isfinite(values).sum(axis=2)
            values = np.nan_to_num(values)
            self.total += values.sum(axis=2)
            self.terms += np.count_nonzero(values, axis=2)
            self.largest = np.maximum(self.largest, np.abs(values).max(axis=2))

    def read(self, row: _Candidate) -> NDArray[np.float64]:
        return numbers(arrays.texts([row.figures.get(position) for position in self._positions]))

    def is_total(self, row: _Candidate) -> bool:
        if row.kind is None:
            return self.adds_up_unlabelled(row)
        if not row.figures:
            return row.plain and row.gaps > 1
        if row.kind == "mean":
            return bool(row.plain and row.gaps) or (bool(row.plain or row.gaps) and self.averages(row))
        return row.kind == "sum" and self.adds_up(row)

    def adds_up(self, row: _Candidate) -> bool:
        values = self.read(row)
        large = (np.abs(values) >= self.largest) & (np.abs(values) > 0)
        # Formulas that were never computed are stored as zero.
        if row.gaps > 1 and (large.any() or (row.plain and not np.nan_to_num(values).any())):
            return True
        if len(row.figures) == 1 and row.gaps:  # A short row may have its figure under any column.
            values = numbers(arrays.texts(list(row.figures.values())))
            large = (np.abs(values) >= self.largest) & (np.abs(values) > 0)
        near = large & _close(values, self.total, _LABELLED_WITH_GAP if row.gaps else _LABELLED)
        equal = _close(values, self.total, _UNLABELLED)
        return bool(((near | equal) & (self.terms > (0 if row.gaps else 1))).any())

    def adds_up_unlabelled(self, row: _Candidate) -> bool:
        values = self.read(row)
        equal = _close(values, self.total, _UNLABELLED) & (np.abs(values) > self.largest)
        if row.gaps:
            return bool(
                2 * (equal & (self.terms >= _CHANCE_TERMS_WITH_GAP)).any(axis=0).sum() >= len(row.figures)
            )
        # In a series that doubles, every value is the sum of those before it.
        equal &= (self.terms >= _CHANCE_TERMS) & ~_close(np.abs(values), 2 * self.largest, _LABELLED)
        return bool(2 * equal.any(axis=0).sum() > len(row.figures))

    def averages(self, row: _Candidate) -> bool:
        equal = _close(self.read(row), self.total / np.maximum(self.count, 1), _LABELLED)
        return bool(2 * (equal & (self.terms >= _CHANCE_TERMS)).any(axis=0).sum() > len(row.figures))


@np.errstate(over="ignore", invalid="ignore")  # A sum past the largest float is close to no total.
def count_totals(
    tail: Sequence[Sequence[str]], read: Callable[[Sequence[int], int], Iterable[pa.Array]]
) -> int:
    """How many of a table's last rows, `tail`, are totals.

    `read` gives the columns at some positions, without a number of last rows. Few tables need it.
    """
    foot: list[_Candidate] = []  # From the last row up.
    for count in range(1, min(limits.FOOT_ROWS + 1, len(tail))):
        if not (row := _candidate(tail[-count], tail[:-count])):
            break
        foot.append(row)
        # A full row of numbers can only be the topmost total.
        if len(row.figures) == len(tail[-count]):
            break
    while foot:
        body, top = tail[: -len(foot)], foot[-1]
        positions = sorted(number_columns(body))
        if positions and (top.kind or _is_large(top, body, positions)):
            sums, others = _Sums(positions, read(positions, len(foot))), foot[:-1]
            leads = top.kind == "other" and top.plain and top.gaps and any(row.kind for row in others)
            if (leads or sums.is_total(top)) and all(row.kind or sums.averages(row) for row in others):
                return len(foot)
        foot.pop()
    return 0


def _close(values: NDArray[np.float64], wanted: NDArray[np.float64], tolerance: float) -> NDArray[np.bool_]:
    return np.isclose(values, wanted, rtol=tolerance, atol=0)


def _kind(cell: str) -> str | None:
    labels = _LABELS.items() if len(cell) <= _LONGEST_LABEL else ()
    return next((kind for kind, label in labels if label.search(cell)), None)


def _candidate(row: Sequence[str], above: Sequence[Sequence[str]]) -> _Candidate | None:
    """None unless the row holds only numbers and labels."""
    figures = {position: cell for position, cell in enumerate(row) if is_figure(cell)}
    labels = {
        position: cell for position, cell in enumerate(row) if position not in figures and not is_blank(cell)
    }
    kinds = [_kind(cell) for cell in labels.values()]
    # A label that comes again in its column is a level, as in Female, Male, Total.
    if not all(kinds) or any(other[i] == cell for other in above for i, cell in labels.items()):
        return None
    blanks = (position for position, cell in enumerate(row) if is_blank(cell))
    gaps = sum(not any(is_blank(other[position]) for other in above) for position in blanks)
    gaps += sum(all(other[position][:1].isdigit() for other in above) for position in labels)
    kind = next(iter(kinds), None)
    plain = bool(kind and not _QUALIFIERS.sub("", _LABELS[kind].sub("", " ".join(labels.values()))))
    return _Candidate(kind, plain, figures, gaps) if labels or figures else None


def _is_large(row: _Candidate, body: Sequence[Sequence[str]], positions: Sequence[int]) -> bool:
    """Whether half of its figures could be sums, going by the last rows alone."""
    sums = _Sums(positions, [arrays.texts([other[position] for position in positions for other in body])])
    values = np.abs(sums.read(row))
    large = (values > sums.largest) & (values >= (1 - _UNLABELLED) * np.abs(sums.total))
    return bool(2 * large.any(axis=0).sum() >= len(row.figures))
