"""The kind `choices`: several ticks in one cell, as in "email; phone"."""

from collections import Counter
from typing import Self

import numpy as np

from oddrow.columns import blanks, privacy
from oddrow.columns.base import Column, Complaint, Reading, Sample
from oddrow.columns.cells import Cells
from oddrow.columns.sheet_errors import SHEET_ERRORS
from oddrow.core.display import first_few
from oddrow.core.encoded import Feature
from oddrow.core.errors import OddrowError
from oddrow.core.findings import Cause

# These numbers are judgements. None is fitted.
MOST_OPTIONS = 200
"""Each option is a feature, so this bounds the time and memory that one column takes."""
_MOST_OPTIONS_TO_INFER = 40
"""More are likelier to be the phrases of free text than the boxes of a form."""
_WITH_SEPARATOR = 0.05
"""The share of cells that must hold the separator. Fewer may be levels with a comma in their name."""


class Choices(Column, frozen=True, kw_only=True):
    """One yes-or-no feature for each option. A blank cell has no ticks."""

    separator: str
    options: tuple[tuple[str, int], ...]
    """Each option and the rows that tick it, commonest first."""
    rows: int

    @classmethod
    def offer(cls, sample: Sample) -> Self | None:
        text = sample.cells.text
        shares = {mark: sample.share(text.str.contains(mark, literal=True).to_numpy()) for mark in ";|,"}
        separator = max(shares, key=shares.__getitem__)
        if not sample.declared and shares[separator] < _WITH_SEPARATOR:
            return None
        ticked = [[] if cell in SHEET_ERRORS else _ticks(cell, separator) for cell in text.to_list()]
        options: Counter[str] = Counter()
        for ticks, rows in zip(ticked, sample.cells.counts.tolist(), strict=True):
            options.update(dict.fromkeys(ticks, rows))
        if not sample.declared and (not _are_choices(ticked, options) or _name_people(sample.name, options)):
            return None
        if len(options) > MOST_OPTIONS:
            raise OddrowError(
                f"column {sample.name!r} has {len(options):,} options, and choices allows {MOST_OPTIONS}. "
                "Declare it a category or text."
            )
        listed = first_few([option for option, _ in options.most_common()])
        return cls(
            name=sample.name,
            why=f"any of {len(options)} options, separated by {separator!r}: {listed}",
            separator=separator,
            options=tuple(options.most_common()),
            rows=int(sample.cells.counts.sum()),
        )

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(Feature("binary", (self.rows - ticks, ticks)) for _, ticks in self.options)

    def read(self, cells: Cells) -> Reading:
        codes = {option: code for code, (option, _) in enumerate(self.options)}
        ticked = np.zeros((len(codes) + 1, len(cells.values)))
        for place, text in enumerate(cells.text.to_list()):
            ticked[[codes.get(tick, -1) for tick in _ticks(text, self.separator)], place] = 1
        return Reading(list(ticked[:-1]), ticked.sum(axis=0) == 0, ticked[-1] > 0)

    def _complain(self, text: str) -> Complaint:
        new = next(tick for tick in _ticks(text, self.separator) if tick not in dict(self.options))
        return Complaint(Cause.NEW, "one of the known options", f'"{new}" is a new option')

    def label(self, part: int) -> str:
        return f"{self.options[part][0]} in {self.name}"

    def show(self, part: int, value: float) -> str:
        return "ticked" if value else "not ticked"

    def show_cell(self, part: int, value: float, text: str) -> str:
        return self.show(part, value)


def _ticks(text: str, separator: str) -> list[str]:
    text = text.strip()
    if text.lower() in blanks.ANYWHERE or text == "NA":
        return []
    if text[0] + text[-1] in ("[]", "{}"):  # A list, as JSON, Python or SQL writes it.
        return [tick for item in text[1:-1].split(",") if (tick := item.strip(" \"'"))]
    return [tick for item in text.split(separator) if (tick := item.strip())]


def _are_choices(ticked: list[list[str]], options: Counter[str]) -> bool:
    """Whether a few options recur in varying positions, unlike the parts of "Austin, TX" or of a sentence."""
    places: dict[str, set[int]] = {option: set() for option in options}
    for ticks in ticked:
        for place, tick in enumerate(ticks):
            places[tick].add(place)
    in_several_places = sum(len(seen) > 1 for seen in places.values())
    combinations = len({frozenset(ticks) for ticks in ticked})
    recurring = sum(rows > 1 for rows in options.values())
    return (
        len(options) <= _MOST_OPTIONS_TO_INFER
        and combinations > len(options)
        and 2 <= recurring <= 2 * in_several_places
    )


def _name_people(name: str, options: Counter[str]) -> bool:
    """Options are saved in clear, so a list of recipients is left to a kind that hashes."""
    return privacy.are_identifiers(name, options) or any(map(privacy.is_contact, options))
