"""What a cell may have been meant to be: each sort of slip, undone."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import cast

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from oddrow.checks.cells.scene import Scene, is_quantity
from oddrow.checks.cells.witnesses.base import Witness, one_of
from oddrow.checks.cells.witnesses.dependencies import BLANK, Dependencies
from oddrow.checks.cells.witnesses.neighbours import Neighbours
from oddrow.checks.cells.witnesses.numbers import Numbers
from oddrow.checks.cells.witnesses.spread import Spread
from oddrow.columns import privacy
from oddrow.columns.base import Column, Measure
from oddrow.columns.category import Category
from oddrow.columns.datetime import Datetime
from oddrow.columns.number import Number
from oddrow.columns.numerals import times_ten
from oddrow.core.arrays import Floats
from oddrow.core.findings import Cause
from oddrow.detectors.auto.blaming import Blamer
from oddrow.detectors.auto.grid import Bins

SORTS = (
    "filler", "scale", "sign", "year", "day and month", "case or spaces", "encoding", "typo", "cut", "swap",
    "transposed", "doubled", "stray marks", "dependency", "relation", "commonest",
)  # fmt: skip
CAUSES = {
    "filler": Cause.FILLER,
    "scale": Cause.SCALE,
    "sign": Cause.SIGN,
    "year": Cause.DATE,
    "day and month": Cause.DATE,
    "case or spaces": Cause.SPELLING,
    "encoding": Cause.ENCODING,
    "typo": Cause.TYPO,
    "cut": Cause.CUT,
    "swap": Cause.SWAP,
    "transposed": Cause.DIGITS,
    "doubled": Cause.DIGITS,
}
"""The other sorts find the true value from the rest of the row, and name no slip."""

_LOOKALIKES = str.maketrans("OoIl|SB", "0011158")
_NEAR_LEVELS = _NUMBERS = 3
"""The nearest levels, and the numbers likeliest among comparable rows, that are tried. Trials are slow."""
_LONGEST_DIGITS = 9
"""Longer numbers are computed, not typed."""
_POWERS = (-1, 1, -2, 2, -3, 3, -4, 4, -5, -6, 6)
"""Of ten, the commonest slips first."""
_YEARS = 12
"""The most that are tried for one date."""
_EPOCH = date(1970, 1, 1)

Candidate = tuple[str, str]
"""A sort, and a cell in the column's own notation. An empty one is a blank."""


@dataclass(frozen=True)
class Proposer:
    scene: Scene
    witnesses: Sequence[Witness]

    def candidates(self, column: Column, row: int, text: str, others: list[str]) -> dict[str, list[str]]:
        """The sorts that lead to each candidate. `others` are the row's other doubtful cells."""
        proposed = [*(("swap", other) for other in others), *self._from_row(column, row, text)]
        if isinstance(column, Measure):
            proposed += self._undone(column, row, text)
        else:
            proposed += [*_rewritten(text), *self._near(column, text)]
        found = {"": ["filler"]}
        for sort, candidate in proposed:
            if candidate and candidate != text and not privacy.is_hashed(candidate):
                found.setdefault(candidate, []).append(sort)
        return found

    def _from_row(self, column: Column, row: int, text: str) -> Iterator[Candidate]:
        scene, feature = self.scene, self.scene.feature(column)
        # The value owes nothing to the cell, which may be a blank or a filler, so nor does its notation.
        like = (isinstance(column, Measure) and column.example) or text
        dependencies = one_of(self.witnesses, Dependencies)
        for dependency in dependencies.of(column):
            group = dependencies.group(scene, dependency)[row]
            if dependency.agreeing[group] and dependency.usual[group] != BLANK:
                yield "dependency", column.write(float(dependency.usual[group]), like)
        if isinstance(column, Category) and column.levels:
            counts = scene.conditionals.trees[feature].counts[scene.nodes[feature][row], :-2]
            for code in np.argsort(-counts, kind="stable")[:2].tolist():
                if counts[code] >= counts.sum() / 4 and code < len(column.levels):
                    yield "commonest", column.levels[code]
        if isinstance(column, Number) and (spread := self._spread(column)):
            value = float(scene.shared(_predictions)[feature, row])
            if math.isfinite(value):
                yield "relation", column.write(round(value, spread.usual_decimals), like)

    def _undone(self, column: Measure, row: int, text: str) -> Iterator[Candidate]:
        spread = self._spread(column)
        if spread is None or not is_quantity(column):
            return
        value = float(self.scene.shared(_true_values, column.name)[row])
        if isinstance(column, Datetime):
            yield from _dates(column, value, text, spread)
        elif np.isnan(value):
            yield from _unreadable_numbers(text, cast(Number, column).unit)
        else:
            low, high = spread.plausible
            numbers = [(sort, number) for sort, number in _numbers(value) if low <= number <= high]
            if len(numbers) > _NUMBERS:
                feature, conditionals = self.scene.feature(column), self.scene.conditionals
                codes = cast(Bins, conditionals.grids[feature]).edges.searchsorted(
                    [n for _, n in numbers], "right"
                )
                surprise = conditionals.trees[feature].surprise[self.scene.nodes[feature][row], codes]
                numbers = [numbers[place] for place in surprise.argsort(kind="stable")[:_NUMBERS].tolist()]
            yield from ((sort, column.write(number, text)) for sort, number in numbers)

    def _near(self, column: Column, text: str) -> Iterator[Candidate]:
        if not isinstance(column, Category):
            return
        if meant := column.meant(text):
            yield ("case or spaces" if privacy.folded(meant) == privacy.folded(text) else "typo"), meant
        neighbours = one_of(self.witnesses, Neighbours)
        targets = neighbours.vocabulary(self.scene, column).targets
        if text.strip():
            for level, _, _ in process.extract(
                text,
                targets,
                scorer=OSA.distance,
                score_cutoff=max(len(text) // 2, 1),
                limit=_NEAR_LEVELS + 1,
            ):
                yield ("case or spaces" if privacy.folded(level) == privacy.folded(text) else "typo"), level
            yield from [
                ("cut", level) for level in targets if level.startswith(text) and len(level) > len(text) + 1
            ][:_NEAR_LEVELS]

    def _spread(self, column: Column) -> Spread | None:
        numbers = one_of(self.witnesses, Numbers)
        return numbers.columns.get(column.name)


def _predictions(scene: Scene) -> Floats:
    """What each feature's relation, or else its node, expects in each row."""
    return Blamer(scene.conditionals).expected(scene.coded)


def _true_values(scene: Scene, name: str) -> Floats:
    return scene.true_values(scene.schema[name])


def _numbers(value: float) -> Iterator[tuple[str, float]]:
    if not 0 < abs(value) < 1e300:
        return
    yield "sign", -value
    for power in _POWERS:
        yield "scale", times_ten(value, power)
    digits = np.format_float_positional(value, trim="-")
    if len(digits) <= _LONGEST_DIGITS:
        for place in range(len(digits) - 1):
            first, second = digits[place], digits[place + 1]
            if first.isdigit() and second.isdigit():
                rest = first if first == second else second + first
                yield (
                    "doubled" if first == second else "transposed",
                    float(digits[:place] + rest + digits[place + 2 :]),
                )


def _unreadable_numbers(text: str, unit: str) -> Iterator[Candidate]:
    yield "sign", text.replace("-", "")
    parts = re.fullmatch(r"(\s*-?[\d.,]*\d\s*)(\D+)", text)
    if unit and parts and OSA.distance(parts[2].lower(), unit.lower()) <= len(unit) // 3:
        yield "stray marks", parts[1] + unit
    elif re.search(r"\d", text):
        yield "stray marks", text.translate(_LOOKALIKES)
        yield "stray marks", re.sub(r"([.,])[.,]+", r"\1", re.sub(r"[^\d.,%-]", "", text)).rstrip(".,")
        yield "stray marks", text.translate(str.maketrans(".,", ",."))


def _dates(column: Datetime, days: float, text: str, spread: Spread) -> Iterator[Candidate]:
    if np.isnan(days):
        yield "day and month", re.sub(r"(?<!\d)(\d\d?)([-/.])(\d\d?)(?![\d:])", r"\3\2\1", text, count=1)
        return
    with suppress(OverflowError):
        day = _EPOCH + timedelta(days=int(np.floor(days + 1e-7)))
        first, last = ((_EPOCH + timedelta(days=spread.quantile(share))).year for share in (0.01, 0.99))
        years = [
            y
            for y in range(first, last + 2)
            if (last - first < 3 and y <= last)
            or OSA.distance(str(y), str(day.year)) == 1
            or (y - day.year) % 100 == 0
        ]
        for sort, change in [
            ("day and month", {"day": day.month, "month": day.day}),
            *(("year", {"year": year}) for year in years[:_YEARS]),
        ]:
            with suppress(ValueError):
                yield sort, column.write(days + (day.replace(**change) - day).days, text)


def _rewritten(text: str) -> Iterator[Candidate]:
    tidy = " ".join(text.split())
    for candidate in dict.fromkeys([tidy, tidy.upper(), tidy.lower(), tidy.title(), tidy.capitalize()]):
        yield "case or spaces", candidate
    for mistaken in ("cp1252", "latin-1"):
        with suppress(UnicodeError):
            yield "encoding", text.encode(mistaken).decode()
            break
