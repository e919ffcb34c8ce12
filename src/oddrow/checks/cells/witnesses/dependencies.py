"""Columns that follow from another, as a city from its postcode, and the cells that are outvoted."""

from typing import Self

import msgspec
import numpy as np

from oddrow.checks.cells.scene import Measurements, Scene, Witness, is_quantity, log_share, look_up
from oddrow.columns.base import Column
from oddrow.columns.category import Category
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.compiled import kernel

SMALLEST_GROUP = 3
"""A cell needs two other rows to be outvoted."""
_SEARCHED_CELLS = 30_000_000
_MOST_GROUPS = 10_000
_DETERMINANTS = 2
_WEAKEST = 0.6
"""The least share of the errors in guessing a column's commonest value that a determinant must remove."""
BLANK = -1e308
"""Stands for a missing value, which equals itself here."""


class Dependency(msgspec.Struct, frozen=True, eq=False):
    """For each value of the determinant that has a majority: that value of the target, and the votes."""

    determinant: str
    target: str
    keys: Floats
    usual: Floats
    agreeing: Floats
    rows: Floats
    strength: float
    exceptions: float
    """The log share of rows that are outvoted."""

    def __post_init__(self) -> None:
        if {each.shape for each in (self.keys, self.usual, self.agreeing, self.rows)} != {
            (max(len(self.keys), 1),)
        }:
            raise ValueError("a dependency's groups do not match")

    def groups(self, scene: Scene) -> tuple[Ints, Bools, Bools]:
        """Each row's group, whether it has one, and whether it is outvoted there."""
        return scene.shared(_groups, self)


def _groups(scene: Scene, dependency: Dependency) -> tuple[Ints, Bools, Bools]:
    determinant, target = scene.schema[dependency.determinant], scene.schema[dependency.target]
    places, found = look_up(dependency.keys, _keys(scene, determinant))
    found &= ~scene.moved(determinant) & ~scene.moved(target)
    return places, found, found & (np.nan_to_num(scene.values(target), nan=BLANK) != dependency.usual[places])


class Dependencies(Witness, frozen=True):
    found: list[Dependency]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        columns, codes = [], []
        for column in sample.schema.by_name:
            if is_quantity(column) or (isinstance(column, Category) and column.levels):
                distinct, places = np.unique(
                    np.nan_to_num(sample.values(column), nan=BLANK), return_inverse=True
                )
                if 1 < len(distinct) <= 0.8 * len(sample):
                    columns.append(column)
                    codes.append(places)
        if len(columns) < 2:
            return cls(found=[])
        rows = max(1000, _SEARCHED_CELLS // len(columns) ** 2)
        strength, covered = _strengths(np.array(codes)[:, :: -(-len(sample) // rows)].copy())
        merit = np.where(strength >= _WEAKEST, strength**4 * covered, 0)
        np.fill_diagonal(merit, 0)
        pairs = [
            (d, t)
            for t in range(len(columns))
            for d in np.argsort(-merit[:, t], kind="stable")[:_DETERMINANTS]
            if merit[d, t]
        ]
        found = (_counted(sample, columns[d], columns[t], float(strength[d, t])) for d, t in pairs)
        return cls(found=[dependency for dependency in found if dependency])

    def validate(self, schema: Schema) -> None:
        names = {name for each in self.found for name in (each.determinant, each.target)}
        if not all(name in schema.kinds and schema[name].features for name in names):
            raise ValueError("a dependency names no column")

    def of(self, column: Column) -> list[Dependency]:
        return [dependency for dependency in self.found if dependency.target == column.name]

    def suspects(self, scene: Scene, column: Column) -> Bools | None:
        involved = [
            each
            for each in self.found
            if column.name in (each.target, each.determinant) and each.strength > 0.8
        ]
        return np.any([each.groups(scene)[2] for each in involved], axis=0) if involved else None

    def measure(self, scene: Scene, column: Column, rows: Ints) -> Measurements:
        against, supporting = np.zeros((2, len(rows)))
        details = np.full((5, len(rows)), np.nan)
        for each in self.of(column):
            places, found, outvoted = (part[rows] for part in each.groups(scene))
            size, agreeing = each.rows[places] - 1, each.agreeing[places] - ~outvoted
            # How surely the other rows of the group foretell this one's value.
            odds = np.log(
                (agreeing + each.strength) / (np.maximum(size - agreeing, 0) + np.exp(each.exceptions))
            )
            votes = np.broadcast_arrays(
                np.log(np.maximum(agreeing, 1)),
                np.minimum(agreeing / size, 1),
                each.strength,
                each.exceptions,
                size - agreeing,
            )
            details = np.where(outvoted & (odds > against), votes, details)
            against, supporting = (
                np.maximum(against, odds * outvoted),
                np.maximum(supporting, odds * (found & ~outvoted)),
            )
        led = [
            each.groups(scene)
            for each in self.found
            if each.determinant == column.name and each.strength > 0.8
        ]
        names = (
            "outvoted by",
            "outvoted share",
            "dependency strength",
            "dependency exceptions",
            "fellow dissenters",
        )
        return {
            "outvoted": against,
            "vouched for": supporting,
            **dict(zip(names, details, strict=True)),
            "determinants": len(self.of(column)),
            "dependants broken": sum((outvoted[rows] for _, _, outvoted in led), np.zeros(len(rows))),
            "dependants kept": sum(
                ((found & ~outvoted)[rows] for _, found, outvoted in led), np.zeros(len(rows))
            ),
            "dependants": len(led),
            "row outvoted": scene.shared(_outvoted_cells, self)[rows],
        }


def _outvoted_cells(scene: Scene, dependencies: Dependencies) -> Floats:
    by_target: dict[str, Bools] = {}
    for each in dependencies.found:
        by_target[each.target] = by_target.get(each.target, False) | each.groups(scene)[2]
    return np.asarray(np.sum([np.zeros(len(scene)), *by_target.values()], axis=0))


def _keys(scene: Scene, column: Column) -> Floats:
    """NaN where the column determines nothing: for a blank, and for a level that it does not know."""
    values = scene.values(column)
    return np.where(values >= len(column.levels), np.nan, values) if isinstance(column, Category) else values


def _counted(sample: Scene, determinant: Column, target: Column, strength: float) -> Dependency | None:
    keys, values = _keys(sample, determinant), np.nan_to_num(sample.values(target), nan=BLANK)
    (keys, groups), (values, codes) = (
        np.unique(each[~np.isnan(keys)], return_inverse=True) for each in (keys, values)
    )
    pairs, votes = np.unique(groups * len(values) + codes, return_counts=True)
    ranked = np.lexsort((-votes, pairs // len(values)))
    winners = ranked[np.unique(pairs[ranked] // len(values), return_index=True)[1]]
    rows, agreeing, usual = np.bincount(groups), votes[winners], values[pairs[winners] % len(values)]
    counted = rows >= SMALLEST_GROUP
    unknown = usual == len(target.levels) if isinstance(target, Category) else False
    kept = np.flatnonzero(counted & (2 * agreeing > rows) & ~np.asarray(unknown))
    kept = np.sort(kept[np.argsort(-rows[kept], kind="stable")[:_MOST_GROUPS]])
    if not len(kept):
        return None
    exceptions = float(log_share((rows - agreeing)[counted].sum(), rows[counted].sum()))
    return Dependency(
        determinant.name,
        target.name,
        keys[kept],
        usual[kept],
        agreeing[kept].astype(np.float64),
        rows[kept].astype(np.float64),
        strength,
        exceptions,
    )


@kernel
def _strengths(codes: Ints) -> tuple[Floats, Floats]:
    """Goodman and Kruskal's lambda for each determinant and target, with one row of each group left out,
    and the share of rows that are in a group."""
    columns, rows = codes.shape
    strength, covered = np.zeros((columns, columns)), np.zeros((columns, columns))
    votes, totals = np.zeros(codes.max() + 1, np.int64), np.zeros(codes.max() + 1, np.int64)
    for d in range(columns):
        order = np.argsort(codes[d])
        for t in range(columns):
            totals[:] = 0
            agreeing = others = grouped = commonest = start = 0
            while start < rows:
                stop, most = start, 0
                while stop < rows and codes[d, order[stop]] == codes[d, order[start]]:
                    votes[codes[t, order[stop]]] += 1
                    most, stop = max(most, votes[codes[t, order[stop]]]), stop + 1
                for at in range(start, stop):
                    code = codes[t, order[at]]
                    votes[code] = 0
                    totals[code] += stop - start > 1
                    commonest = max(commonest, totals[code])
                agreeing, others, grouped = (
                    agreeing + most - 1,
                    others + stop - start - 1,
                    grouped + (stop - start) * (stop - start > 1),
                )
                start = stop
            if others >= 10 and commonest < grouped:
                guessed = commonest / grouped
                strength[d, t], covered[d, t] = (agreeing / others - guessed) / (1 - guessed), others / rows
    return strength, covered
