"""The kind `text`: identifiers and free text, judged by shape alone."""

from typing import Self

import msgspec
import numpy as np
import polars as pl

from oddrow.columns import names
from oddrow.columns.base import Column, Complaint, Reading, Sample
from oddrow.columns.blanks import is_blank
from oddrow.columns.cells import Cells
from oddrow.columns.number import NEARLY_UNIQUE
from oddrow.columns.numerals import spell
from oddrow.columns.shapes import dominant_shape, exact_shapes, has_shape, wrong_shape
from oddrow.columns.sheet_errors import is_sheet_error
from oddrow.core.encoded import Feature
from oddrow.core.findings import Cause

_MOST_PATTERNS = 30
"""A judgement: with more shapes, a new one is too usual to mean anything."""
_WITH_SPACES = 0.05
"""A judgement: distinct values are free text, not identifiers, if this share has more than one word."""
_MAKEUP = {"letters": r"\pL", "digits": r"\d", "control or broken characters": r"[\p{Cc}\x{FFFD}--\s]"}


class Text(Column, frozen=True, kw_only=True):
    """Codes of one shape are only checked against it, so that an id column leaves the scores alone.

    Codes of a few shapes are modelled by shape, and free text by its length and what it is made of.
    """

    shape: str | None = None
    free: bool = False
    patterns: tuple[tuple[str, int], ...] = ()
    """Each shape or make-up and its rows, commonest first."""
    identifier: bool = False
    any_number_is_usual: bool = False
    """In new rows, since numbers that are handed out move on, or start again."""

    @classmethod
    def offer(cls, sample: Sample) -> Self:
        if not sample.filled.any():
            return cls(name=sample.name, why="no values, so not modelled")
        identifier = sample.distinct_share >= NEARLY_UNIQUE or names.words(sample.name)[-1:] == ["id"]
        if shape := dominant_shape(sample):
            why = f"{'an identifier' if identifier else 'codes'}, checked only for the shape {shape}"
            return cls(name=sample.name, why=why, shape=shape, identifier=identifier)
        patterns = _tally(exact_shapes(sample.cells.text), sample)
        if len(patterns) <= _MOST_PATTERNS and all("9" in shape for shape, _ in patterns[:2]):
            why = f"codes in {len(patterns)} shapes"
            return cls(name=sample.name, why=why, patterns=patterns, identifier=identifier)
        if identifier and sample.share(sample.cells.text.str.contains(r"\S\s+\S").to_numpy()) < _WITH_SPACES:
            return cls(
                name=sample.name, why="an identifier of no fixed shape, so not modelled", identifier=True
            )
        why = "seldom the same twice, so judged by length and by its mix of letters and digits"
        return cls(name=sample.name, why=why, free=True, patterns=_tally(_makeup(sample.cells.text), sample))

    @property
    def features(self) -> tuple[Feature, ...]:
        if not self.patterns:
            return ()
        pattern = Feature("category", tuple(rows for _, rows in self.patterns))
        return (pattern, Feature("count")) if self.free else (pattern,)

    @property
    def identifies(self) -> bool:
        return not self.free

    @property
    def is_number(self) -> bool:
        """Whether its shape is digits alone."""
        return bool(self.shape) and not (self.shape or "").strip("9\N{HORIZONTAL ELLIPSIS}")

    def for_new_rows(self, head: Sample) -> Self:
        return msgspec.structs.replace(self, any_number_is_usual=True) if self.is_number else self

    @property
    def example(self) -> str:
        return (self.shape or next(iter(self.patterns), ("",))[0]).replace("\N{HORIZONTAL ELLIPSIS}", "")

    def read(self, cells: Cells) -> Reading:
        text = cells.text
        if self.shape:
            other = ~has_shape(text, self.shape)
            blank = other.copy()
            blank[other] = is_blank(text.filter(other))
            return Reading([], blank, other & ~blank)
        blank, failed = is_blank(text), is_sheet_error(text)
        if not self.patterns:
            return Reading([], blank, failed)
        codes = {pattern: code for code, (pattern, _) in enumerate(self.patterns)}
        features = [self._patterns_of(text).replace_strict(codes, default=len(codes))]
        if self.free:
            features.append(text.str.strip_chars().str.replace_all("\r\n", "\n").str.len_chars())
        return Reading(
            [np.where(blank | failed, np.nan, each.to_numpy()) for each in features], blank, failed
        )

    def _patterns_of(self, text: pl.Series) -> pl.Series:
        return _makeup(text) if self.free else exact_shapes(text)

    def _complain(self, text: str) -> Complaint:
        return wrong_shape(self.shape)

    def label(self, part: int) -> str:
        return f"the {'length' if part else 'make-up' if self.free else 'shape'} of {self.name}"

    def unusual(self, new: bool) -> Cause:
        return Cause.FORM

    def too(self, part: int, high: bool) -> Cause:
        return Cause.FORM

    def rounded(self, part: int, value: float) -> float:
        return float(round(value))

    def show(self, part: int, value: float) -> str:
        return spell(value) if part else self.patterns[int(value)][0]

    def show_range(self, part: int, low: float, high: float) -> str:
        return super().show_range(part, self.rounded(part, low), self.rounded(part, high))

    def show_cell(self, part: int, value: float, text: str) -> str:
        return spell(value) if part else str(self._patterns_of(pl.Series([text]))[0])


def _makeup(text: pl.Series) -> pl.Series:
    found = [pl.when(pl.first().str.contains(signs)).then(pl.lit(name)) for name, signs in _MAKEUP.items()]
    makeup = pl.concat_str(found, separator=" and ", ignore_nulls=True).replace("", "marks only")
    return text.to_frame().select(makeup).to_series()


def _tally(patterns: pl.Series, sample: Sample) -> tuple[tuple[str, int], ...]:
    frame = pl.DataFrame({"pattern": patterns, "rows": sample.filled}).filter(pl.col("rows") > 0)
    totals = frame.group_by("pattern", maintain_order=True).sum()
    return tuple(totals.sort("rows", descending=True, maintain_order=True).iter_rows())
