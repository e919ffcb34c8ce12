"""Whether a level is a slip or two away from a much commoner one, or belongs in another column."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import RARE, Screens, Testimony, Witness, log_share
from oddrow.columns import privacy
from oddrow.columns.base import Column
from oddrow.columns.category import Category
from oddrow.columns.spelling import COMMON_ROWS, COMMONER, MOST_TARGETS, digits_masked
from oddrow.core.arrays import Bools, Floats, Ints

_FARTHEST = 0.5
"""The most edits that leave a value near a level, as a share of the longer one. One edit always does."""
_LONGEST, _LONGEST_FILLER = 200, 20
"""In characters. Longer texts are slow to compare, and are no levels or fillers."""
_NEAR_RATIO, _PREFIX_RATIO = 1, 2
"""The screen: the log of how many times commoner a near level must be, or one that begins with the value."""
_CROWDED = 0.25
"""For `crowding`: the share of a level's characters within which another lies."""
_COMMON_TRIED, _RARE_TRIED = 100, 500
"""Levels enough to measure those shares."""
_FILLER = re.compile(
    r"\W*(x+|z+|0+|9+|tb[acd]|test|todo|none|nil|missing|unk(nown)?|n\W?[adk]|not? \w+|error|#.*|-\d+)?\W*",
    re.IGNORECASE,
)


class Near(NamedTuple):
    """A value, and the commoner level that it most resembles."""

    edits: float = np.nan
    edit_share: float = np.nan
    matched: float = np.nan
    """The log of how many more of the level's characters are kept than edited."""
    isolation: float = np.nan
    """The log of how much further the level is from the nearest other common one than from the value."""
    ratio: float = np.nan
    """The log of how many times commoner that level is."""
    only_case: float = np.nan
    only_digits: float = np.nan
    length_change: float = np.nan
    prefix: float = np.nan
    """`ratio`, for the commonest level that begins with the value."""
    code: float = np.nan
    """That level's place among the column's."""


class Vocabulary:
    """A category's common levels. Identifiers are not among them: a near one is just another."""

    def __init__(self, column: Category) -> None:
        pairs = zip(column.levels, column.counts, strict=True)
        self.counts = {} if column.identifiers else {level: rows for level, rows in pairs if _is_plain(level)}
        self.targets = [level for level, rows in list(self.counts.items())[:MOST_TARGETS] if rows > 1]
        self._rows = np.array([self.counts[level] for level in self.targets])
        self._lengths = np.array([len(level) for level in self.targets])
        self._codes = {level: code for code, level in enumerate(column.levels)}
        self._known: dict[str, Near] = {}

    def near(self, values: Sequence[str | None]) -> list[Near]:
        new = [
            value
            for value in dict.fromkeys(values)
            if value and value not in self._known and _is_plain(value)
        ]
        found = dict(zip(new, self._search(new), strict=True)) if new and self.targets else {}
        # Only levels are remembered, so that memory does not grow with the table.
        self._known.update({value: near for value, near in found.items() if value in self.counts})
        return [self._known.get(value or "") or found.get(value or "", Near()) for value in values]

    @cached_property
    def _isolation(self) -> Floats:
        """For each target, the edits to the nearest other one that has a good share of its rows."""
        edits = _edits(self.targets, self.targets)
        peers = (COMMONER * self._rows >= self._rows[:, None]) & (edits > 0)
        return np.asarray(np.where(peers, edits, _LONGEST).min(axis=1).clip(max=self._lengths))

    def _search(self, values: list[str]) -> Iterator[Near]:
        ratios = np.log(self._rows / np.array([self.counts.get(value, 1) for value in values])[:, None])
        edits, lengths = _edits(values, self.targets), np.array([len(value) for value in values])[:, None]
        near = (ratios > 0) & (edits <= np.maximum(_FARTHEST * np.maximum(lengths, self._lengths), 1))
        # A level that is e times commoner is as good as half an edit nearer.
        best = np.where(near, edits - ratios / 2, np.inf).argmin(axis=1)
        begun = (process.cdist(values, self.targets, scorer=Prefix.similarity) == lengths) & (ratios > 0)
        for place, (value, target) in enumerate(zip(values, best.tolist(), strict=True)):
            level, distance = self.targets[target], int(edits[place, target])
            prefix = ratios[place, begun[place].argmax()] if begun[place].any() else np.nan
            if not near[place, target]:
                yield Near(prefix=prefix)
                continue
            yield Near(
                distance,
                distance / len(level),
                math.log1p(max(len(level) - 2 * distance, 0)),
                math.log(self._isolation[target] / max(distance, 0.5)),
                ratios[place, target],
                distance == 0,
                digits_masked(value) == digits_masked(level),
                len(value) - len(level),
                prefix,
                self._codes[level],
            )


class Neighbours(Witness, frozen=True):
    crowding: dict[str, tuple[float, float, float]]
    """Of each category: the shares of its common and of its rare levels that have a near, commoner one, and
    the log share of its rows that are such rare levels."""

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        crowding = {}
        for column in sample.schema.by_name:
            if isinstance(column, Category) and (words := Vocabulary(column)).targets:
                common = [
                    level for level in words.targets[:_COMMON_TRIED] if words.counts[level] >= COMMON_ROWS
                ]
                rare = [level for level, rows in words.counts.items() if rows < COMMON_ROWS][:_RARE_TRIED]
                shares = [
                    np.array([near.edit_share <= _CROWDED for near in words.near(levels)])
                    for levels in (common, rare)
                ]
                crowding[column.name] = (
                    float(shares[0].sum() / max(len(common), 1)),
                    float(shares[1].sum() / max(len(rare), 1)),
                    float(log_share(shares[1].sum(), sum(column.counts))),
                )
        return cls(crowding=crowding)

    def vocabulary(self, scene: Scene, column: Category) -> Vocabulary:
        return self.prepared(Neighbours._vocabularies, scene)[column.name]

    def _vocabularies(self, scene: Scene) -> dict[str, Vocabulary]:
        return {column.name: Vocabulary(column) for column in scene.schema if isinstance(column, Category)}

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        screens = {
            name: column
            for column in scene.schema.by_name
            if isinstance(column, Category)
            and column.name in self.crowding
            and (name := f"{column.name} near another level") not in muted
        }
        passed = np.array([self._near_or_filler(scene, column) for column in screens.values()], bool)
        yield Screens([*map(scene.place, screens.values())], passed, [*screens])

    def _near_or_filler(self, scene: Scene, column: Category) -> Bools:
        words, cells = self.vocabulary(scene, column), scene.parsed.columns[column.name].cells
        if cells.index is None or len(cells.values) > max(len(scene), MOST_TARGETS):
            cells = cells.distinct()
        levels, rare = column.spellings(cells.text.to_list()), RARE * sum(column.counts)
        suspect = [
            words.counts.get(level or "", 0) <= rare
            and (
                (near.edit_share <= _FARTHEST and near.ratio > _NEAR_RATIO)
                or near.prefix > _PREFIX_RATIO
                or _is_filler(level)
            )
            for level, near in zip(levels, words.near(levels), strict=True)
        ]
        return cells.spread(np.array(suspect, dtype=bool))

    def measure(self, cells: Selection) -> Testimony:
        # A number that was read is no word, however a file spells it.
        is_word = cells.of_columns(lambda column: isinstance(column, Category) or column.kind() == "text")
        if not len(which := np.flatnonzero(cells.misfit | is_word)):
            return
        scene, cells, index = cells.scene, cells.take(which), list[int]()
        facts: list[tuple[float, ...]] = []
        for column, own in cells.by_column:
            texts = scene.parsed.columns[column.name].cells.take(cells.rows[own]).row_text()
            places = {text: place for place, text in enumerate(dict.fromkeys(texts), len(facts))}
            facts += self._facts(scene, column, [*places])
            index += map(places.__getitem__, texts)
        filler, elsewhere, *crowding, codes = np.array(facts, float).take(index, axis=0).T
        names = ("crowded common", "crowded rare", "crowded rows", *(f"near {n}" for n in Near._fields))
        yield which, {"filler word": filler, "level elsewhere": np.log1p(elsewhere)}
        yield which, {name.replace("_", " "): each for name, each in zip(names, crowding, strict=False)}
        yield which, _in_its_place(cells, codes)

    def _facts(self, scene: Scene, column: Column, texts: list[str]) -> Iterator[tuple[float, ...]]:
        """Of each: whether it is a filler, its rows in another column, its column's crowding, its `Near`."""
        levels: Sequence[str | None] = column.spellings(texts) if isinstance(column, Category) else texts
        near, owners = [Near()] * len(levels), self.prepared(Neighbours._owners, scene)
        if isinstance(column, Category) and column.name in self.crowding:
            near = self.vocabulary(scene, column).near(levels)
        for level, own in zip(levels, near, strict=True):
            elsewhere = next((rows for rows, name in owners.get(level or "", ()) if name != column.name), 0)
            yield _is_filler(level), elsewhere, *self.crowding.get(column.name, (np.nan,) * 3), *own

    def _owners(self, scene: Scene) -> dict[str, list[tuple[int, str]]]:
        """For each level, its rows in the two categories that have most of it."""
        owners: dict[str, list[tuple[int, str]]] = {}
        for name, words in self.prepared(Neighbours._vocabularies, scene).items():
            for level, rows in words.counts.items():
                owners.setdefault(level, []).append((rows, name))
        return {level: sorted(each)[:-3:-1] for level, each in owners.items()}


def _in_its_place(cells: Selection, codes: Floats) -> dict[str, ArrayLike]:
    """How well the near levels would fit the rows. NaN where there is none, or the tree pools it."""
    forest, features = cells.scene.conditionals.forest, cells.features
    known = codes < forest.sizes[features] - 2
    own, nodes = np.where(known, codes, 0).astype(np.int64), cells.scene.nodes[features, cells.rows]
    surprise = np.where(known, forest.surprise[forest.entry(features, nodes, own)], np.nan)
    return {
        "near surprise": surprise,
        "near contrast": surprise - forest.surprise[forest.entry(features, 0, own)],
    }


def _is_plain(level: str) -> bool:
    return len(level) <= _LONGEST and not (privacy.is_hashed(level) or privacy.is_contact(level))


def _is_filler(level: str | None) -> bool:
    return level is not None and len(level) <= _LONGEST_FILLER and bool(_FILLER.fullmatch(level))


def _edits(values: list[str], levels: list[str]) -> Ints:
    return np.asarray(process.cdist(values, levels, scorer=OSA.distance, processor=_folded, dtype=np.int32))


def _folded(level: str) -> str:
    return " ".join(level.split()).casefold()
