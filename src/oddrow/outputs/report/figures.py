"""The layout of one cell, drawn against what comparable rows hold. Places are shares of the width."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from oddrow.checks.wording import Wording, contrasted, percent
from oddrow.columns.number import Number
from oddrow.core.display import counted
from oddrow.engine.scoring import Described

_LEVELS_DRAWN = 5
_FARTHEST = 2.5
"""How many widths of the usual range away a value may be before the axis is broken."""
_SMALLEST_FACTOR, _LARGEST_FACTOR = 5, 1e9
"""Between these a value is also given as a multiple of the median. All these limits are for legibility."""


class Bar(NamedTuple):
    label: str
    rows: int
    note: str
    own: bool = False


@dataclass(frozen=True)
class Bars:
    form: ClassVar[str] = "bars"
    caption: str
    bars: list[Bar]


@dataclass(frozen=True)
class Box:
    form: ClassVar[str] = "box"
    caption: str
    quantiles: list[float]
    median: str
    value: float
    label: str
    gap: float | None
    """Where the axis is broken."""


@dataclass(frozen=True)
class Pair:
    """All there is to show for a misfit, or for a number when the method knows no comparable rows."""

    form: ClassVar[str] = "pair"
    found: str
    expected: str


Figure = Bars | Box | Pair


def figure(cell: Described, wording: Wording) -> Figure:
    if cell.finding.feature < 0:
        return Pair(cell.text, cell.statement.expected)
    drawing, peers = _Drawing(cell, wording), cell.statement.peers
    about = wording.schema.features[cell.finding.feature]
    if peers is None:
        if not about.discrete or math.isnan(cell.statement.value):
            measured = not math.isnan(cell.statement.value)
            return Pair(drawing.label if measured else cell.text, cell.statement.expected)
        levels = dict(enumerate([*about.counts, 0]))
        return drawing.shares("All the rows that were learned from", levels, sum(levels.values()), 0)
    caption = counted(peers.rows, "comparable row") + " in a sample" * wording.sampled
    if about.discrete:
        own = {} if peers.alike is None or math.isnan(drawing.value) else {int(drawing.value): peers.alike}
        levels = {int(code): rows for code, rows in peers.levels} | own
        return drawing.shares(caption, levels, peers.rows, peers.blanks)
    if peers.quantiles and not math.isnan(cell.statement.value) and 2 * peers.blanks <= peers.rows:
        return drawing.box("Predicted for this row from " * bool(peers.given) + caption, peers.quantiles)
    blank = math.isnan(cell.statement.value)
    parts = [("filled in", peers.rows - peers.blanks, not blank), ("blank", peers.blanks, blank)]
    return Bars(caption, [_share(label, rows, peers.rows, own) for label, rows, own in parts])


class _Drawing:
    def __init__(self, cell: Described, wording: Wording) -> None:
        feature = cell.finding.feature
        self.column, self.part = wording.schema.parts[feature]
        self.known = wording.schema.features[feature].levels
        self.value = cell.statement.value
        blank = math.isnan(cell.statement.value)
        self.label = "blank" if blank else self.column.show_cell(self.part, cell.statement.value, cell.text)

    def shares(self, caption: str, levels: dict[int, int], rows: int, blanks: int) -> Bars:
        """The commonest levels, and the cell's own even if no other row has it."""
        bars = [_share("blank", blanks, rows, math.isnan(self.value))] * (
            blanks > 0 or math.isnan(self.value)
        )
        for code in sorted(levels, key=lambda code: -levels[code])[:_LEVELS_DRAWN]:
            if levels[code] and code != self.value:
                name = self.column.show(self.part, code) if code < self.known else "other values"
                bars.append(_share(name, levels[code], rows))
        bars.sort(key=lambda bar: -bar.rows)
        if self.value in levels:
            bars.append(_share(self.label, levels[int(self.value)], rows, own=True))
        elif not math.isnan(self.value):
            most = min([rows - blanks - sum(levels.values()), *levels.values()])
            bars.append(Bar(self.label, 0, "at most " * (most > 0) + counted(most, "row"), own=True))
        usual = bars[0].label if bars else ""
        return Bars(
            caption, [b._replace(label=contrasted(b.label, usual if b.own else self.label)) for b in bars]
        )

    def box(self, caption: str, quantiles: tuple[float, ...]) -> Box:
        median = quantiles[2]
        # Quarters, so that no difference of two floats overflows.
        ranks, value = [quantile / 4 for quantile in quantiles], self.value / 4
        span, gap = ranks[-1] - ranks[0], None
        if max(value - ranks[-1], ranks[0] - value) / _FARTHEST > span:
            # The usual range gets 0.6 of the width at one end, and the value is at the other.
            start, own, gap = (0, 1.0, 0.8) if value > ranks[-1] else (0.4, 0.0, 0.2)
            places = [start + 0.6 * ((rank - ranks[0]) / span if span else 0.5) for rank in ranks]
        else:
            left, right = min(ranks[0], value), max(ranks[-1], value)
            *places, own = [(x - left) / (right - left) if right > left else 0.5 for x in (*ranks, value)]
        middle = self.column.show(self.part, self.column.rounded(self.part, median))
        return Box(caption, places, middle, own, self.label + self._multiple(median), gap)

    def _multiple(self, median: float) -> str:
        """A factor such as 100 or 1,000 points to a wrong unit or a lost decimal mark."""
        if not isinstance(self.column, Number) or min(self.value, median) <= 0:
            return ""
        factor = max(self.value / median, median / self.value)
        if not _SMALLEST_FACTOR <= factor < _LARGEST_FACTOR:
            return ""
        rounded = f"{float(f'{factor:.2g}'):,.0f}"
        return f" ({rounded} times the median)" if self.value > median else f" (1/{rounded} of the median)"


def _share(label: str, rows: int, among: int, own: bool = False) -> Bar:
    few = rows < max(10, among / 100)
    return Bar(label, rows, counted(rows, "row") if few else percent(rows, among), own)
