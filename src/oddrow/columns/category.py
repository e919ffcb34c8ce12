"""The kinds `category` and `binary`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Self

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.columns import blanks, privacy
from oddrow.columns.base import Column, Complaint, Reading, Sample
from oddrow.columns.cells import Cells
from oddrow.columns.number import LABEL_SHARE
from oddrow.columns.numerals import parse_numbers
from oddrow.columns.shapes import dominant_shape, has_shape, wrong_shape
from oddrow.columns.sheet_errors import SHEET_ERRORS
from oddrow.columns.spelling import Speller, typos, variants
from oddrow.core import display
from oddrow.core.cached import cached_property
from oddrow.core.encoded import Feature
from oddrow.core.errors import OddrowError
from oddrow.core.findings import Cause

HIDDEN = "another value"
"""What a level is called when only its hash is known."""

# These numbers are judgements. None is fitted.
MOST_LEVELS = 100_000
"""Bounds the size of a model. Rarer levels than these are all treated as new."""
_TALLY_LIMIT, _TALLY_KEPT = 5 * MOST_LEVELS, 2 * MOST_LEVELS
"""A tally that passes the first is cut to the second. Higher costs memory, and lower undercounts levels."""
SEEN_ONCE = 0.6
"""A column is text if a larger share of its cells is unique, since most later cells would be new levels."""
_SEEN_ONCE_IN_SAMPLE = 0.9
"""Laxer, because in a sample of a larger table even well established levels turn up only once."""
_LEVELS_LOOKED_AT = 50
"""The commonest levels, which decide whether a column holds identifiers. More would cost time."""
_FEWEST_FOR_SHAPE = 20
"""Fewer values may share a shape by chance."""
_ESTABLISHED_ROWS, _ESTABLISHED_ONE_IN = 10, 500
"""A level of the wrong shape is kept if it has both so many rows and so large a share: it is no slip."""
_MOST_BINARY_SPELLINGS = 12
"""Leaves room for variants and typos of two levels, and spares other columns the tally."""
_FEWEST_FLAG_ROWS, _LARGEST_FLAG_CODE = 3, 2
"""Flags are coded 0 and 1, or 1 and 2. A larger number makes a flag only if both levels recur."""

Tallies = dict[str, Counter[str]]

_TRUE = "true t yes y 1 on wahr ja j vrai oui verdadero sí si vero sì sim waar"
_FALSE = "false f no n 0 off falsch nein faux non falso não nao nee onwaar"
TRUTH = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def tally(cells: Cells) -> Counter[str]:
    """Rows for each spelling, in the order of `cells.values`. Tallies of batches add up."""
    counts: Counter[str] = Counter()
    for text, rows in zip(cells.text.to_list(), cells.counts.tolist(), strict=True):
        if rows:
            counts[text] += rows
    return counts


def tally_columns(batch: pa.RecordBatch) -> Tallies:
    columns = {name: Cells.of(batch[name]) for name in batch.schema.names}
    return {
        name: tally(cells.distinct() if cells.index is None else cells) for name, cells in columns.items()
    }


def merge_tallies(parts: Iterable[Tallies]) -> Tallies:
    """The sum. To bound memory, a column with far more spellings than can be levels loses its rarest."""
    totals: Tallies = {}
    for part in parts:
        for name, counts in part.items():
            totals.setdefault(name, Counter()).update(counts)
            if len(totals[name]) > _TALLY_LIMIT:
                totals[name] = Counter(dict(totals[name].most_common(_TALLY_KEPT)))
    return totals


def _level(text: str, na_is_level: bool) -> str | None:
    """The level that a cell names, or None for a blank. TRUE is true and 7.0 is 7, as file formats vary."""
    word = text.strip().lower()
    if word in blanks.ANYWHERE or (text.strip() == "NA" and not na_is_level):
        return None
    if word in ("true", "false"):
        return word
    if text.endswith(".0") and text[:-2].lstrip("-").isdigit():
        return text[:-2]
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n"))


class Category(Column, frozen=True, kw_only=True):
    levels: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()
    """Rows at each level, commonest first. Ties keep their order of appearance, so names play no part."""
    na_is_level: bool = False
    check_typos: bool = False
    shape: str | None = None
    """The shape that a new level must have."""
    identifiers: bool = False
    salt: str = ""
    """Once saved, identifiers and contact details are hashed with it."""

    def __post_init__(self) -> None:
        if len(self.levels) != len(self.counts):
            raise ValueError("every level needs a count")

    @classmethod
    def offer(cls, sample: Sample) -> Self | None:
        whole = sample.cells.counts.sum() == sample.table_rows
        limit = SEEN_ONCE if whole else _SEEN_ONCE_IN_SAMPLE
        if not sample.declared and (not sample.filled.any() or sample.share(sample.filled == 1) > limit):
            return None
        counts = tally(sample.cells)
        others = [text.strip() for text in counts if text.strip() not in ("", "NA")]
        abbreviations = sum(bool(re.fullmatch("[A-Z]{2,5}", text)) for text in others)
        is_truth = all(text.lower() in TRUTH for text in others)
        column = cls(
            name=sample.name,
            why="",
            na_is_level=2 * abbreviations > len(others) and not is_truth,
            shape=dominant_shape(sample) if len(counts) >= _FEWEST_FOR_SHAPE else None,
        )
        return column.counted(counts)

    def counted(self, spellings: Mapping[str, int]) -> Self:
        """The column with its levels taken from a tally."""
        levels: Counter[str] = Counter()
        kept_text = Cells(pl.Series(list(spellings), dtype=pl.String)).without(self.missing).text
        for text, rows in zip(kept_text, spellings.values(), strict=True):
            if (level := _level(text, self.na_is_level)) is not None and level not in SHEET_ERRORS:
                levels[level] += rows
        _merge(levels, variants(dict(levels.most_common())))
        identifiers = privacy.are_identifiers(
            self.name, [level for level, _ in levels.most_common(_LEVELS_LOOKED_AT)]
        )
        misspelt = None if identifiers else typos(dict(levels.most_common()))
        _merge(levels, misspelt or {})
        kept = levels.most_common(MOST_LEVELS)
        if self.shape:
            fits = has_shape(pl.Series([level for level, _ in kept], dtype=pl.String), self.shape)
            established = max(_ESTABLISHED_ROWS, levels.total() / _ESTABLISHED_ONE_IN)
            kept = [pair for pair, fit in zip(kept, fits, strict=True) if fit or pair[1] >= established]
        names = tuple(level for level, _ in kept)
        listed = display.first_few([name.strip()[:20] for name in names])
        why = f"always {listed}" if len(names) == 1 else f"{len(names):,} levels: {listed}"
        if identifiers or any(map(privacy.is_contact, names[:3])):
            why = f"{display.counted(len(names), 'level')}, saved only as hashes"
        return msgspec.structs.replace(
            self,
            why=why,
            levels=names,
            counts=tuple(rows for _, rows in kept),
            check_typos=misspelt is not None,
            identifiers=identifiers,
        )

    def for_saving(self) -> Self:
        if self.salt or not (self.identifiers or any(map(privacy.is_contact, self.levels))):
            return self
        salted = msgspec.structs.replace(self, salt=privacy.salt_for(self.levels))
        return msgspec.structs.replace(salted, levels=tuple(map(salted._stored, self.levels)))

    def _stored(self, level: str) -> str:
        hidden = self.salt and (self.identifiers or privacy.is_contact(level))
        return privacy.hashed(level, self.salt) if hidden else level

    def _level(self, text: str) -> str | None:
        """The level that a cell names, as `levels` would hold it."""
        level = _level(text, self.na_is_level)
        return level and self._stored(level)

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature("category", self.counts),) if self.levels else ()

    @property
    def identifies(self) -> bool:
        return self.identifiers

    @property
    def example(self) -> str:
        return (
            "" if self.identifiers or not self.levels or privacy.is_hashed(self.levels[0]) else self.levels[0]
        )

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _speller(self) -> Speller:
        return Speller(dict(zip(self.levels, self.counts, strict=True)))

    def read(self, cells: Cells) -> Reading:
        if not self.levels:
            return Reading([])
        distinct = cells if cells.index is not None else cells.distinct()
        texts = distinct.text.to_list()
        levels = [self._level(text) for text in texts]
        codes = np.array([np.nan if level is None else self._codes.get(level, -1) for level in levels], float)
        blank, misfit = np.isnan(codes), np.zeros(len(codes), dtype=bool)
        unknown = np.flatnonzero(codes == -1)
        for place in unknown:
            failed = texts[place] in SHEET_ERRORS
            codes[place], misfit[place] = (np.nan, True) if failed else self._unknown(levels[place] or "")
        if self.shape and len(unknown):
            misfit[unknown] |= ~has_shape(distinct.text.gather(unknown), self.shape)
        if distinct is not cells:
            codes, blank, misfit = distinct.spread(codes), distinct.spread(blank), distinct.spread(misfit)
        return Reading([codes], blank, misfit)

    def _meant(self, value: str) -> str | None:
        return self._speller.variant_of(value) or (self._speller.typo_of(value) if self.check_typos else None)

    def _unknown(self, value: str) -> tuple[float, bool]:
        """The code of a value that is no level, and whether it is a misfit."""
        meant = self._meant(value)
        return (len(self.levels), False) if meant is None else (self._codes[meant], True)

    def _complain(self, text: str) -> Complaint:
        value = self._level(text) or ""
        if (meant := self._meant(value)) is None:
            return wrong_shape(self.shape)
        cause, how = Cause.TYPO, "may be a typo for"
        if self._speller.variant_of(value):
            cause, how = Cause.SPELLING, "differs only in case or spaces from"
        if privacy.is_hashed(meant):
            return Complaint(cause, HIDDEN, f"{how} {HIDDEN}")
        return Complaint(cause, meant, f'{how} "{meant}"', meant)

    def write(self, value: float, like: str) -> str:
        return self.levels[int(value)]

    def meant(self, text: str) -> str | None:
        """The level that a misspelt cell is read as."""
        level = self._level(text)
        return None if level is None or level in self._codes else self._meant(level)

    def spellings(self, texts: list[str]) -> list[str | None]:
        """The level that each spells, known or not, and None for a blank."""
        return [_level(text, self.na_is_level) for text in texts]

    def values(self, cells: Cells) -> pl.Series:
        return pl.Series([_level(text.strip(), self.na_is_level) for text in cells.text], dtype=pl.String)

    def show(self, part: int, value: float) -> str:
        level = self.levels[int(value)]
        return HIDDEN if privacy.is_hashed(level) else level.strip()


class Binary(Category, frozen=True, kw_only=True):
    @classmethod
    def offer(cls, sample: Sample) -> Self | None:
        if not sample.declared and np.count_nonzero(sample.filled) > _MOST_BINARY_SPELLINGS:
            return None
        column = super().offer(sample)
        if column is None or (sample.declared and len(column.levels) <= 2):
            return column
        if sample.declared:
            raise OddrowError(f"column {sample.name!r} is declared binary, but has {column.why}")
        if len(column.levels) != 2:
            return None
        # Zeros and one amount are a number that is mostly zero, not a flag.
        amounts = parse_numbers(Cells(pl.Series(column.levels)), ".")
        is_amount = column.counts[1] < _FEWEST_FLAG_ROWS and (np.abs(amounts) > _LARGEST_FLAG_CODE).any()
        # One number and a rare word are a constant with misfits.
        has_stray = np.isnan(amounts).tolist() == [False, True]
        is_constant = has_stray and column.counts[1] < LABEL_SHARE * sum(column.counts)
        return None if is_amount or is_constant else column

    def counted(self, spellings: Mapping[str, int]) -> Self:
        column = super().counted(spellings)
        if not self.levels:
            return column
        # A third value that only the whole table shows stays a misfit.
        return msgspec.structs.replace(
            column, levels=column.levels[:2], counts=column.counts[:2], why=self.why
        )

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature("binary", (*self.counts, 0)[:2]),) if self.levels else ()

    def _unknown(self, value: str) -> tuple[float, bool]:
        if meant := self._meant(value):
            return self._codes[meant], True
        if self.identifiers:
            return np.nan, True
        truths = [TRUTH.get(level.strip().lower()) for level in self.levels]
        truth = TRUTH.get(value.strip().lower())
        if truth is not None and set(truths) == {True, False}:
            return truths.index(truth), False
        *numbers, number = parse_numbers(Cells(pl.Series([*self.levels, value]).str.replace(",", ".")), ".")
        return (numbers.index(number), False) if number in numbers else (np.nan, True)

    def _complain(self, text: str) -> Complaint:
        if self._meant(self._level(text) or ""):
            return super()._complain(text)
        either = " or ".join(self.show(0, code) for code in range(len(self.levels)))
        return Complaint(Cause.NEW, either, f"a new value, where the others are {either}")

    def show(self, part: int, value: float) -> str:
        return super().show(part, min(value, len(self.levels) - 1))


def _merge(levels: Counter[str], meant: Mapping[str, str]) -> None:
    for value in sorted(meant, key=levels.__getitem__):
        levels[meant[value]] += levels.pop(value)
