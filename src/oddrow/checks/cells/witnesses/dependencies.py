"""Columns that follow from another, as a city from its postcode, and the cells that are outvoted."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from oddrow.checks.cells.scene import Scene, Selection, is_quantity
from oddrow.checks.cells.witnesses.base import ALL, Screen, Testimony, Witness, log_share, look_up
from oddrow.columns.base import Column
from oddrow.columns.category import Category
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.compiled import kernel

SMALLEST_GROUP = 3
"""A cell needs two other rows to be outvoted."""
_SEARCHED_CELLS, _FEWEST_SEARCHED = 30_000_000, 1000
"""All pairs of columns are tried, so the rows fall with the square of the width, down to so many."""
_MOST_GROUPS, _DETERMINANTS = 10_000, 2
"""Of one determinant, and of one target. They bound the model's size."""
_FEWEST_VOTES = 10
"""With fewer rows in groups, columns agree by chance."""
_MOST_DISTINCT = 0.8
"""A column with more distinct values for each row has too few groups to take part."""
_STRENGTH_POWER = 4
"""In choosing determinants, a tenth more strength is worth half as many rows again. A judgement."""
_WEAKEST = 0.6
"""The least share of the errors in guessing a column's commonest value that a determinant must remove."""
_STRONG = 0.8
"""From this strength, an outvoted cell is worth a look for that alone."""
BLANK = -1e308
"""Stands for a missing value, which equals itself here."""


class Groups(msgspec.Struct, frozen=True, eq=False):
    """The values of a determinant that have rows enough."""

    name: str
    keys: Floats
    rows: Floats

    def of(self, scene: Scene) -> Ints:
        """Each row's group, or one past the last if it has none."""
        return scene.shared(_groups, self)


class Dependency(msgspec.Struct, frozen=True, eq=False):
    """For each group of the determinant, and for none: the target's usual value there, and its rows."""

    determinant: str
    target: str
    usual: Floats
    agreeing: Floats
    """0 where no value has a majority."""
    strength: float
    exceptions: float
    """The log share of rows that are outvoted."""
    clumping: float
    """The log of their chi-square over its degrees of freedom: near 0 if they fall at random, as slips do."""


class Dependencies(Witness, frozen=True):
    groups: dict[str, Groups]
    found: list[Dependency]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        columns, codes = [], []
        for column in sample.schema.by_name:
            if is_quantity(column) or (isinstance(column, Category) and column.levels):
                places = sample.of_values(column, _numbered)
                if 1 < np.count_nonzero(np.bincount(places)) <= _MOST_DISTINCT * len(sample):
                    columns.append(column)
                    codes.append(places)
        if len(columns) < 2:
            return cls(groups={}, found=[])
        rows = max(_FEWEST_SEARCHED, _SEARCHED_CELLS // len(columns) ** 2)
        strength, covered = strengths(np.array([each[:: -(-len(sample) // rows)] for each in codes]))
        merit = np.where(strength >= _WEAKEST, strength**_STRENGTH_POWER * covered, 0)
        np.fill_diagonal(merit, 0)
        pairs = [
            (d, t)
            for t in range(len(columns))
            for d in np.argsort(-merit[:, t], kind="stable")[:_DETERMINANTS]
            if merit[d, t]
        ]
        groups = {columns[d].name: _grouped(sample, columns[d]) for d, _ in pairs}
        counted = (
            _counted(sample, groups[columns[d].name], columns[t], codes[t], strength[d, t]) for d, t in pairs
        )
        found = [dependency for dependency in counted if dependency.agreeing.any()]
        return cls(groups={each.determinant: groups[each.determinant] for each in found}, found=found)

    def validate(self, schema: Schema) -> None:
        names = {name for each in self.found for name in (each.determinant, each.target)}
        if not all(name in schema.kinds and schema[name].features for name in names):
            raise ValueError("a dependency names no column")
        for each in self.found:
            groups = self.groups.get(each.determinant)
            if (
                not groups
                or groups.name != each.determinant
                or {a.shape for a in (each.usual, each.agreeing, groups.rows)} != {(len(groups.keys) + 1,)}
            ):
                raise ValueError("a dependency's groups do not match")

    def of(self, column: Column) -> list[Dependency]:
        """Those of which it is the target."""
        return self._by_column.get((column.name, True), [])

    def led_by(self, column: Column) -> list[Dependency]:
        """The strong ones of which it is the determinant."""
        return [each for each in self._by_column.get((column.name, False), []) if each.strength > _STRONG]

    @cached_property
    def _by_column(self) -> dict[tuple[str, bool], list[Dependency]]:
        found: dict[tuple[str, bool], list[Dependency]] = {}
        for each in self.found:
            found.setdefault((each.target, True), []).append(each)
            found.setdefault((each.determinant, False), []).append(each)
        return found

    def group(self, scene: Scene, dependency: Dependency) -> Ints:
        return self.groups[dependency.determinant].of(scene)

    def outvoted(self, scene: Scene, dependency: Dependency) -> Bools:
        return scene.shared(_outvoted, self.groups[dependency.determinant], dependency)

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screen]:
        for each in self.found:
            if (
                each.strength > _STRONG
                and (screen := f"{each.target} against {each.determinant}") not in muted
            ):
                yield Screen(scene.schema.places[each.target], self.outvoted(scene, each), screen)

    def measure(self, cells: Selection) -> Testimony:
        scene, votes = cells.scene, np.zeros((6, _DETERMINANTS, len(cells)))
        (broken, led), as_determinant = np.zeros((2, len(cells))), np.full((3, len(cells)), np.nan)
        for column, own in cells.by_column:
            rows = cells.rows[own]
            for slot, each in enumerate(self.of(column)[:_DETERMINANTS]):
                groups = self.group(scene, each)[rows]
                votes[:3, slot, own] = (
                    self.groups[each.determinant].rows[groups],
                    each.agreeing[groups],
                    self.outvoted(scene, each)[rows],
                )
                votes[3:, slot, own] = [[each.strength], [each.exceptions], [each.clumping]]
            for each in self.led_by(column):
                led[own] += 1
                if len(at := own.start + np.flatnonzero(self.outvoted(scene, each)[rows])):
                    groups = self.group(scene, each)[cells.rows[at]]
                    size = self.groups[each.determinant].rows[groups]
                    dissent = log_share(np.maximum(size - each.agreeing[groups] - 1, 0), size)
                    broken[at] += 1
                    own_figures = np.broadcast_arrays(each.exceptions, each.clumping, dissent)
                    as_determinant[:, at] = np.fmin(as_determinant[:, at], own_figures)
        size, agreeing, outvoted, strength, exceptions, clumping = votes
        supported = (agreeing > 0) & (outvoted == 0)
        size, agreeing = size - 1, agreeing - supported
        # How surely the other rows of the group foretell this one's value.
        odds = np.log((agreeing + strength) / (np.maximum(size - agreeing, 0) + np.exp(exceptions)))
        against = np.where(outvoted > 0, odds, 0)
        yield ALL, {
            "outvoted": against.max(axis=0, initial=0),
            "vouched for": np.where(supported, odds, 0).max(axis=0, initial=0),
            "determinants": (strength > 0).sum(axis=0),
            "dependants broken": broken,
            "dependants": led,
            "dependants' exceptions": as_determinant[0],
            "dependants' clumping": as_determinant[1],
            "dependants' dissent": as_determinant[2],
            "row outvoted": scene.shared(_outvoted_cells, self)[cells.rows],
        }  # fmt: skip
        which = np.flatnonzero(against.max(axis=0) > 0)
        at = against[:, which].argmax(axis=0), which
        yield which, {
            "outvoted by": np.log(np.maximum(agreeing[at], 1)),
            "outvoted share": np.minimum(agreeing[at] / size[at], 1),
            "dependency strength": strength[at],
            "dependency exceptions": exceptions[at],
            "dependency clumping": clumping[at],
            "dissent": np.log1p(size[at] - agreeing[at]) - np.log1p(size[at] * np.exp(exceptions[at])),
            "fellow dissenters": size[at] - agreeing[at],
        }  # fmt: skip


def _numbered(values: Floats) -> Ints:
    return np.unique(np.fmax(values, BLANK), return_inverse=True)[1]


def _groups(scene: Scene, groups: Groups) -> Ints:
    def group(values: Floats) -> Ints:
        places, found = look_up(groups.keys, values)
        return np.where(found, places, len(groups.keys))

    column = scene.schema[groups.name]
    places = scene.of_values(column, group)
    # A misspelt level is read as a near one, which is only a guess.
    places[scene.moved(column) | scene.misfit[scene.place(column)]] = len(groups.keys)
    return places


def _outvoted(scene: Scene, groups: Groups, dependency: Dependency) -> Bools:
    target, places = scene.schema[dependency.target], groups.of(scene)
    differs = np.fmax(scene.values(target), BLANK) != dependency.usual.take(places)
    return np.asarray(differs & (dependency.agreeing > 0).take(places) & ~scene.moved(target))


def _outvoted_cells(scene: Scene, dependencies: Dependencies) -> Ints:
    count = np.zeros(len(scene), np.int64)
    for column in scene.schema.by_name:
        if found := dependencies.of(column):
            count += np.any([dependencies.outvoted(scene, each) for each in found], axis=0)
    return count


def _grouped(sample: Scene, column: Column) -> Groups:
    """A blank determines nothing, and nor does a level that the column does not know."""
    values = sample.values(column)
    known = values < (len(column.levels) if isinstance(column, Category) else np.inf)
    keys, rows = np.unique(values[known], return_counts=True)
    kept = np.flatnonzero(rows >= SMALLEST_GROUP)
    kept = np.sort(kept[np.argsort(-rows[kept], kind="stable")[:_MOST_GROUPS]])
    return Groups(column.name, keys[kept], np.append(rows[kept], 0.0))


def _counted(sample: Scene, groups: Groups, target: Column, codes: Ints, strength: float) -> Dependency:
    """`codes` number the target's distinct values."""
    values = np.empty(codes.max() + 1)
    values[codes] = np.fmax(sample.values(target), BLANK)
    pairs, votes = np.unique(groups.of(sample) * len(values) + codes, return_counts=True)
    ranked = np.argsort(-votes, kind="stable")
    winners = ranked[np.unique(pairs[ranked] // len(values), return_index=True)[1]]
    usual, agreeing = np.zeros((2, len(groups.rows)))
    usual[pairs[winners] // len(values)] = values[pairs[winners] % len(values)]
    agreeing[pairs[winners] // len(values)] = votes[winners]
    agreeing[-1] = 0
    exceptions = log_share((groups.rows - agreeing).sum(), groups.rows.sum())
    expected = groups.rows[:-1] * np.exp(exceptions)
    chi_square = (((groups.rows - agreeing)[:-1] - expected) ** 2 / expected).sum()
    clumping = np.log((chi_square + 1) / max(len(expected), 1))
    unknown = usual == (len(target.levels) if isinstance(target, Category) else np.nan)
    agreeing[(2 * agreeing <= groups.rows) | unknown] = 0
    return Dependency(
        groups.name, target.name, usual, agreeing, float(strength), float(exceptions), float(clumping)
    )


def strengths(codes: Ints) -> tuple[Floats, Floats]:
    """Goodman and Kruskal's lambda for each determinant and target, with one row of each group left out,
    and the share of rows that are in a group. `codes` has shape (columns, rows)."""
    agreeing, guessed = np.zeros((2, len(codes), len(codes)), np.int64)
    grouped, others = np.zeros((2, len(codes), 1))
    for d, own in enumerate(codes):
        sizes = np.bincount(own)
        order = np.argsort(own, kind="stable")
        order, sizes = order[sizes[own[order]] > 1], sizes[sizes > 1]
        grouped[d], others[d] = len(order), len(order) - len(sizes)
        _count_votes(codes, order, sizes, np.zeros((2, codes.max() + 1), np.int64), agreeing[d], guessed[d])
    chance = guessed / np.maximum(grouped, 1)
    known = (others >= _FEWEST_VOTES) & (chance < 1)
    with np.errstate(all="ignore"):
        return np.where(known, (agreeing / others - chance) / (1 - chance), 0), known * others / codes.shape[
            1
        ]


@kernel
def _count_votes(codes: Ints, order: Ints, sizes: Ints, counts: Ints, agreeing: Ints, guessed: Ints) -> None:
    """Adds for each target the rows that agree with one of their group's commonest value, and those of the
    value that is commonest in all. `order` lists the groups' rows. `counts` is zero before and after."""
    for t in range(len(codes)):
        start = 0
        for size in sizes:
            most = 0
            for at in range(start, start + size):
                code = codes[t, order[at]]
                counts[0, code] += 1
                counts[1, code] += 1
                most += counts[0, code] > most
                guessed[t] += counts[1, code] > guessed[t]
            for at in range(start, start + size):
                counts[0, codes[t, order[at]]] = 0
            agreeing[t] += most - 1
            start += size
        for row in order:
            counts[1, codes[t, row]] = 0
