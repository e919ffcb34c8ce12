"""Reasons, in the user's own column names and units."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from oddrow.columns.base import Column, Complaint
from oddrow.columns.blanks import means_blank
from oddrow.columns.category import HIDDEN
from oddrow.columns.schema import Schema
from oddrow.columns.text import Text
from oddrow.core.findings import Cause, Finding
from oddrow.detectors.base import Condition, Peers

LABELS = {
    Cause.RULE: "breaks a rule",
    Cause.UNREADABLE: "cannot be read",
    Cause.IMPOSSIBLE: "an impossible count",
    Cause.SPELLING: "case or spaces",
    Cause.CUT: "cut short",
    Cause.ENCODING: "broken characters",
    Cause.FILLER: "a code for missing",
    Cause.SCALE: "off by a power of ten",
    Cause.SIGN: "the wrong sign",
    Cause.DIGITS: "mistyped digits",
    Cause.DATE: "a mistyped date",
    Cause.SWAP: "swapped cells",
    Cause.ORDER: "out of order",
    Cause.FORM: "malformed",
    Cause.NEW: "a new value",
    Cause.UNEXPECTED: "an unexpected value",
    Cause.HIGH: "too high",
    Cause.LOW: "too low",
    Cause.EARLY: "too early",
    Cause.LATE: "too late",
    Cause.COMBINATION: "odd as a whole",
}
"""What to call a cause before a person, where its own word will not do."""
_LONGEST_VALUE, _MOST_NAMES = 60, 4
"""The characters of a cell, and the other odd columns, that a reason has room for."""
_NEARLY_ALL, _RARE = 90, 5
"""Percent. Unless one level has nearly all the rows, a reason also says how few have a rare value."""
_SIGNS = {
    "9": "9 is any digit",
    "A": "A is any letter",
    "X": "X is a letter or digit",
    "\N{HORIZONTAL ELLIPSIS}": "\N{HORIZONTAL ELLIPSIS} means or more",
}

RowText = Callable[[str], str]
"""The cell that one row has in a column."""


class Statement(NamedTuple):
    """What is odd about one cell."""

    expected: str
    subject: str
    """Such as "amount is 11,346"."""
    grounds: str = ""
    value: float = math.nan
    """Of a finding about a feature: the encoded value, and what it was compared with."""
    peers: Peers | None = None
    remark: str = ""
    """What follows the subject if the kind of error is known."""

    @property
    def reason(self) -> str:
        return self.subject + self.remark + f"; {self.grounds}" * bool(self.grounds)


def label(cause: str) -> str:
    return LABELS.get(Cause(cause), cause)


def clipped(text: str, longest: int = _LONGEST_VALUE) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def contrasted(text: str, other: str, longest: int = _LONGEST_VALUE) -> str:
    """Like `clipped`, but it keeps the place where the text first differs from another."""
    same = Prefix.similarity(text, other)
    if len(text) <= longest or text == other or same < longest * 2 // 3:
        return clipped(text, longest)
    return "..." + clipped(text[same - longest // 3 :], longest - 3)


def shape_key(*shapes: str) -> str:
    """What the signs in the shapes of codes stand for, as an addition to a sentence."""
    signs = [words for sign, words in _SIGNS.items() if sign in "".join(shapes)]
    return f" ({', '.join(signs)})" * bool(signs)


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def percent(part: int, whole: int) -> str:
    """A share, rounded down so that only all rows are 100%."""
    return f"{1000 * part // whole / 10:g}%" if 10 * part >= 9 * whole else f"{100 * part // whole}%"


def _near(value: float, quantiles: tuple[float, ...]) -> bool:
    """Whether the range of these quantiles could hold the value once it is rounded outward."""
    if not quantiles:
        return False
    slack = quantiles[-1] / 10 - quantiles[0] / 10
    return quantiles[0] - slack <= value <= quantiles[-1] + slack


@dataclass(frozen=True)
class Wording:
    schema: Schema
    sampled: bool
    """The model counted comparable rows in a sample of its table, not in all of it."""
    _cache: dict[tuple[int, Peers], tuple[str, str]] = field(default_factory=dict)

    def misfit(self, column: Column, text: str, complaint: Complaint) -> Statement:
        shown = "blank" if complaint.cause is Cause.BLANK else f'"{clipped(text)}"'
        return Statement(complaint.expected, f"{column.name} is {shown}", complaint.words)

    def cell(self, finding: Finding, value: float, row: RowText, peers: Peers | None, odd: bool) -> Statement:
        column, part = self.schema.parts[finding.feature]
        about, text = self.schema.features[finding.feature], row(column.name)
        usual, comparison = self.comparison(finding, value, row, peers, odd)
        if math.isnan(value):
            shown = "blank" if means_blank(text) else clipped(text.strip())
        else:
            shown, level = column.show_cell(part, value, text), self._usual_level(finding, peers)
            # Two long levels may agree in all that there is room for.
            comparison = comparison.replace(clipped(level), contrasted(level, shown), 1)
            if isinstance(column, Text) and not column.free:
                comparison += shape_key(shown, level)
            shown = contrasted(shown, level) + ", a new value" * (about.discrete and value >= about.levels)
        return Statement(usual, f"{column.label(part)} is {shown}", comparison, value, peers)

    def comparison(
        self, finding: Finding, value: float, row: RowText, peers: Peers | None, odd: bool
    ) -> tuple[str, str]:
        """The expected value, and the whole clause about comparable rows."""
        feature, expected = finding.feature, finding.expected
        (column, part), discrete = self.schema.parts[feature], self.schema.features[feature].discrete
        if peers is None:
            usual = self._value(feature, expected if discrete else column.rounded(part, expected))
            return usual, f"expected {'' if discrete else 'about '}{usual}"
        if odd and _near(value, peers.quantiles) and not _near(value, peers.quantiles[1:-1]):
            # Among few rows, the odd ones themselves can stretch the usual range.
            usual = column.show_range(part, peers.quantiles[1], peers.quantiles[-2])
            return usual, f"the middle half is {usual} {self._scope(peers, row)}"
        if peers.given:
            return self._usual(feature, peers, row)
        if (feature, peers) not in self._cache:
            self._cache[feature, peers] = self._usual(feature, peers, row)
        return self._cache[feature, peers]

    def with_others(self, reason: str, names: list[str]) -> str:
        most = _MOST_NAMES - 1
        shown = names if len(names) <= _MOST_NAMES else [*names[:most], f"{len(names) - most} more"]
        return f"{reason}. Also odd: {listed(shown)}" if names else reason

    def whole_row(self, names: list[str], first: Statement) -> Statement:
        return first._replace(subject=f"odd as a whole, mainly in {listed(names)}: {first.subject}")

    def _usual_level(self, finding: Finding, peers: Peers | None) -> str:
        """The level that a cell is compared with, in full. Empty if it is not compared with one."""
        (column, part), about = self.schema.parts[finding.feature], self.schema.features[finding.feature]
        code = peers.levels[0][0] if peers and peers.levels else finding.expected
        return column.show(part, code) if about.discrete and 0 <= code < about.levels else ""

    def _scope(self, peers: Peers, row: RowText) -> str:
        """What makes the peers comparable, and how many they are."""
        count = f"({peers.rows:,} {'sampled ' * self.sampled}row{'s' * (peers.rows != 1)})"
        given = [column.label(part) for column, part in map(self.schema.parts.__getitem__, peers.given)]
        words = [f"given {listed(given)}"] if given else []
        if peers.where:
            words.append("where " + listed([self._condition(condition, row) for condition in peers.where]))
        return " ".join([*words, count])

    def _usual(self, feature: int, peers: Peers, row: RowText) -> tuple[str, str]:
        column, part = self.schema.parts[feature]
        if peers.quantiles and 2 * peers.blanks <= peers.rows:
            usual = column.show_range(part, peers.quantiles[0], peers.quantiles[-1])
            return usual, f"usually {usual} {self._scope(peers, row)}"
        code, rows = max([*peers.levels[:1], (math.nan, peers.blanks)], key=lambda level: level[1])
        usual = self._value(feature, code)
        words = f"{usual} in {percent(rows, peers.rows)} of rows {self._scope(peers, row)}"
        mixed = 100 * rows < _NEARLY_ALL * peers.rows
        if peers.alike is not None and mixed and 100 * peers.alike <= _RARE * peers.rows:
            words += f", and this value in {f'only {peers.alike:,}' if peers.alike else 'none'} of them"
        return usual, words

    def _value(self, feature: int, value: float) -> str:
        column, part = self.schema.parts[feature]
        about = self.schema.features[feature]
        if about.discrete and value >= about.levels:
            return "a new value"
        return column.show_missing() if math.isnan(value) else clipped(column.show(part, value))

    def _condition(self, condition: Condition, row: RowText) -> str:
        feature, low, high = condition
        column, part = self.schema.parts[feature]
        if low == high or math.isnan(low):
            # A row meets its own conditions, so its cell names a level that the model knows only by hash.
            value = self._value(feature, low)
            return (
                f"{column.label(part)} is {clipped(row(column.name).strip()) if value == HIDDEN else value}"
            )
        bounds = [f"at least {column.show(part, low)}"] if low > -math.inf else []
        bounds += [f"below {column.show(part, high)}"] if high < math.inf else []
        return f"{column.label(part)} is {' but '.join(bounds) or 'not ' + column.show_missing()}"
