"""Telling a misspelt level from a level of its own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import OSA

from oddrow.columns.privacy import folded, is_contact, is_hashed
from oddrow.core.cached import cached_property

_COMMON_ROWS = 8
COMMONER = 8
"""A value is no typo of a level that is under this many times commoner."""
MOST_TARGETS = 500


@dataclass(frozen=True)
class Speller:
    """Finds the common level that a value was meant to be."""

    counts: Mapping[str, int]
    """Rows at each level, commonest first."""

    @cached_property
    def _common(self) -> list[str]:
        return [level for level, rows in self.counts.items() if rows >= _COMMON_ROWS]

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
        """The level that is a few slips of the finger from `value`. Another number is not a slip."""
        if not 4 <= len(value) <= 500 or is_hashed(value) or is_contact(value):
            return None
        near = process.extract(
            value, self._targets, scorer=OSA.distance, score_cutoff=len(value) // 4, limit=None
        )
        # The commonest of the nearest, since a typo that recurs may lie nearer than the level it is of.
        for level, _, _ in sorted(near, key=lambda match: match[1] - self.counts[match[0]].bit_length() / 2):
            if abs(len(level) - len(value)) <= 1 and _letters(level) != _letters(value):
                return level
        return None


def variants(counts: Mapping[str, int]) -> dict[str, str]:
    """The values that are a much commoner level in another case or spacing, each with that level."""
    speller = Speller(counts)
    meant = {value: speller.variant_of(value) for value in counts}
    return {value: level for value, level in meant.items() if level and 5 * counts[value] <= counts[level]}


def typos(counts: Mapping[str, int]) -> dict[str, str] | None:
    """The rare values that are typos, each with its level. None where a near miss is no evidence.

    That is so where real levels lie close together (grade A, grade B), and where rare values are natural
    (first names), since some of those will resemble a common one by chance.
    """
    total = sum(counts.values())
    limit = min(max(10, total / 2000), total / 50)
    rare = [value for value, rows in counts.items() if rows <= limit]
    speller = Speller({level: rows for level, rows in counts.items() if rows > limit})
    solid = list(speller.counts)[:100]
    if len(rare) > 2000 or sum(bool(speller.typo_of(level)) for level in solid) > len(solid) / 4:
        return None
    meant = {value: speller.typo_of(value) for value in rare}
    found = {
        value: level for value, level in meant.items() if level and COMMONER * counts[value] <= counts[level]
    }
    return found if len(rare) - len(found) <= max(len(found), 2) else None


def _letters(value: str) -> str:
    return re.sub(r"\d+", "0", value)
