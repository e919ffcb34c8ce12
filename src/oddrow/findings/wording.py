"""Reasons, in the user's own column names and units."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from oddrow.columns.blanks import means_blank
from oddrow.columns.schema import Schema
from oddrow.detectors.base import Condition, Peers

AS_A_WHOLE = "odd as a whole"
_LONGEST_VALUE = 60


class Statement(NamedTuple):
    """What is odd about one cell."""

    expected: str
    reason: str
    cause: str
    """The sort of fault, the same for all the cells of a column that share it."""


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."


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
    _said: dict[tuple[int, Peers], tuple[str, str]] = field(default_factory=dict)

    def misfit(self, name: str, text: str) -> Statement:
        if self.schema[name].required and (means_blank(text) or text.strip() == "[]"):
            return Statement("a value", f"{name} is blank; it is almost never blank in other rows", "blank")
        expected, words, cause = self.schema[name].complain(text)
        return Statement(expected, f'{name} is "{clipped(text)}"; {words}', cause)

    def cell(
        self, feature: int, value: float, text: str, expected: float, peers: Peers | None, odd: bool
    ) -> Statement:
        column, part = self.schema.parts[feature]
        about = self.schema.features[feature]
        shown = (
            (clipped(text.strip()) if not means_blank(text) else "blank")
            if math.isnan(value)
            else clipped(column.show_cell(part, value, text))
        )
        if math.isnan(value):
            cause = "blank"
        elif about.discrete:
            cause = "a new value" if value >= about.levels else "an unexpected value"
            shown += ", a new value" * (value >= about.levels)
        else:
            middle = peers.quantiles[2] if peers and peers.quantiles else expected
            cause = column.too(value > middle)
        if peers is None:
            usual = self._value(feature, expected if about.discrete else column.rounded(part, expected))
            comparison = f"expected {'' if about.discrete else 'about '}{usual}"
        elif odd and _near(value, peers.quantiles) and not _near(value, peers.quantiles[1:-1]):
            # Among few rows, the odd ones themselves can stretch the usual range.
            usual = column.show_range(part, peers.quantiles[1], peers.quantiles[-2])
            comparison = f"the middle half is {usual} {self.scope(peers)}"
        elif peers.given:
            usual, comparison = self._comparison(feature, peers)
        else:
            if (feature, peers) not in self._said:
                self._said[feature, peers] = self._comparison(feature, peers)
            usual, comparison = self._said[feature, peers]
        return Statement(usual, f"{column.label(part)} is {shown}; {comparison}", cause)

    def with_others(self, first: Statement, names: list[str]) -> Statement:
        shown = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
        return first._replace(reason=f"{first.reason}. Also odd: {listed(shown)}")

    def whole_row(self, names: list[str], first: Statement) -> Statement:
        reason = f"{AS_A_WHOLE}, mainly in {listed(names)}: {first.reason}"
        return Statement(first.expected, reason, AS_A_WHOLE)

    def scope(self, peers: Peers) -> str:
        """What makes the peers comparable, and how many they are."""
        count = f"({peers.rows:,} {'sampled ' * self.sampled}row{'s' * (peers.rows != 1)})"
        given = [
            self.schema.parts[feature][0].label(self.schema.parts[feature][1]) for feature in peers.given
        ]
        words = [f"given {listed(given)}"] if given else []
        if peers.where:
            words.append("where " + listed([self._condition(condition) for condition in peers.where]))
        return " ".join([*words, count])

    def _comparison(self, feature: int, peers: Peers) -> tuple[str, str]:
        """The expected value, and the whole clause about comparable rows."""
        column, part = self.schema.parts[feature]
        if peers.quantiles and 2 * peers.blanks <= peers.rows:
            usual = column.show_range(part, peers.quantiles[0], peers.quantiles[-1])
            return usual, f"usually {usual} {self.scope(peers)}"
        code, rows = max([*peers.levels[:1], (math.nan, peers.blanks)], key=lambda level: level[1])
        usual = self._value(feature, code)
        words = f"{usual} in {percent(rows, peers.rows)} of rows {self.scope(peers)}"
        # Unless one level has nearly all the rows, its share does not show that another is rare.
        if peers.alike is not None and 10 * rows < 9 * peers.rows and 20 * peers.alike <= peers.rows:
            words += f", of which {peers.alike or 'none'} {'have' if peers.alike > 1 else 'has'} this value"
        return usual, words

    def _value(self, feature: int, value: float) -> str:
        column, part = self.schema.parts[feature]
        about = self.schema.features[feature]
        if about.discrete and value >= about.levels:
            return "a new value"
        return column.show_missing() if math.isnan(value) else clipped(column.show(part, value))

    def _condition(self, condition: Condition) -> str:
        feature, low, high = condition
        column, part = self.schema.parts[feature]
        if low == high or math.isnan(low):
            return f"{column.label(part)} is {self._value(feature, low)}"
        bounds = [f"at least {column.show(part, low)}"] if low > -math.inf else []
        bounds += [f"below {column.show(part, high)}"] if high < math.inf else []
        return f"{column.label(part)} is {' but '.join(bounds) or 'not blank'}"
