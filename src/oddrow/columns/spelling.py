"""Telling a misspelt level from a level of its own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import OSA

from oddrow.columns.privacy import folded, is_contact, is_hashed
from oddrow.core.cached import cached_property

# These numbers are judgements. None is fitted. Laxer ones find more typos, and merge more real levels.
COMMON_ROWS = 8
"""A level needs so many rows to be taken for the right spelling."""
COMMONER, _COMMONER_THAN_VARIANT = 8, 5
"""How many times commoner a level must be than its typo, or than a variant in case or spaces."""
_CHARACTERS_FOR_AN_EDIT = 4
"""A typo may have one edit for every so many characters. Shorter values are all near each other."""
_RARE_ROWS, _RARE_ONE_IN, _NEVER_RARE_ONE_IN = 10, 2000, 50
"""A value is rare in up to 10 rows or one in 2,000, but never in more than one in 50."""
_MOST_CLOSE_LEVELS = 0.25
"""If a larger share of the common levels look like typos of each other, a near miss is no evidence."""
_FEW_UNEXPLAINED = 2
"""So many rare values that are no typos, or as many as are typos, do not yet make rare values natural."""
MOST_TARGETS, _MOST_RARE, _LEVELS_COMPARED, _LONGEST = 500, 2000, 100, 500
"""To bound the time: levels to match against, rare values, levels tested for closeness, and characters."""


@dataclass(frozen=True)
class Speller:
    """Finds the common level that a value was meant to be."""

    counts: Mapping[str, int]
    """Rows at each level, commonest first."""

    @cached_property
    def _common(self) -> list[str]:
        return [level for level, rows in self.counts.items() if rows >= COMMON_ROWS]

    @cached_property
    def _by_fold(self) -> dict[str, str]:
        return {folded(level): level for level in reversed(self._common)}

    @cached_property
    def _targets(self) -> list[str]:
        """Nothing is a typo of an identifier: a near one is another."""
        return [level for level in self._common[:MOST_TARGETS] if not (is_hashed(level) or is_contact(level))]

    def variant_of(self, value: str) -> str | None:
        """The level that differs from `value` only in case or spaces."""
        level = self._by_fold.get(folded(value))
        return level if level != value else None

    def typo_of(self, value: str) -> str | None:
        """The level that is a few edits from `value`. One that differs only in its digits does not count."""
        if not _CHARACTERS_FOR_AN_EDIT <= len(value) <= _LONGEST or is_hashed(value) or is_contact(value):
            return None
        edits = len(value) // _CHARACTERS_FOR_AN_EDIT
        near = process.extract(value, self._targets, scorer=OSA.distance, score_cutoff=edits, limit=None)
        # Four times the rows make up for one edit, since a recurring typo may lie nearer than the true level.
        for level, _, _ in sorted(near, key=lambda match: match[1] - self.counts[match[0]].bit_length() / 2):
            if abs(len(level) - len(value)) <= 1 and digits_masked(level) != digits_masked(value):
                return level
        return None


def variants(counts: Mapping[str, int]) -> dict[str, str]:
    """The values that are a much commoner level in another case or spacing, each with that level."""
    speller = Speller(counts)
    meant = {value: speller.variant_of(value) for value in counts}
    return {
        value: level
        for value, level in meant.items()
        if level and _COMMONER_THAN_VARIANT * counts[value] <= counts[level]
    }


def typos(counts: Mapping[str, int]) -> dict[str, str] | None:
    """The rare values that are typos, each with its level. None where a near miss is no evidence.

    That is so where real levels lie close together (grade A, grade B), and where rare values are natural
    (first names), since some of those will resemble a common one by chance.
    """
    total = sum(counts.values())
    limit = min(max(_RARE_ROWS, total / _RARE_ONE_IN), total / _NEVER_RARE_ONE_IN)
    rare = [value for value, rows in counts.items() if rows <= limit]
    speller = Speller({level: rows for level, rows in counts.items() if rows > limit})
    common = list(speller.counts)[:_LEVELS_COMPARED]
    close = (bool(speller.typo_of(level)) for level in common)
    if len(rare) > _MOST_RARE or sum(close) > _MOST_CLOSE_LEVELS * len(common):
        return None
    meant = {value: speller.typo_of(value) for value in rare}
    found = {
        value: level for value, level in meant.items() if level and COMMONER * counts[value] <= counts[level]
    }
    return found if len(rare) - len(found) <= max(len(found), _FEW_UNEXPLAINED) else None


def digits_masked(value: str) -> str:
    return re.sub(r"\d+", "0", value)
