"""Columns that follow from another, as a city from its postcode, and the cells that are outvoted."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple, Self

import msgspec
import numpy as np

from oddrow.checks.cells.scene import Scene, Selection, is_quantity
from oddrow.checks.cells.witnesses.base import ALL, Screens, Testimony, Witness, heard, log_share
from oddrow.checks.cells.witnesses.strengths import strengths
from oddrow.columns.base import Column
from oddrow.columns.category import Category
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools, Floats, Ints, matches
from oddrow.detectors.compiled import kernel

SMALLEST_GROUP = 3
"""A cell needs two other rows to be outvoted."""
_SEARCHED_CELLS, _FEWEST_SEARCHED = 30_000_000, 1000
"""All pairs of columns are tried, so the rows fall with the square of the width, down to so many."""
_MOST_GROUPS, _DETERMINANTS = 10_000, 2
"""Of one determinant, and of one target. They bound the model's size."""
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

    @property
    def strong(self) -> bool:
        return self.strength > _STRONG


class Dependencies(Witness, frozen=True):
    groups: dict[str, Groups]
    found: list[Dependency]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        columns, codes = [], []
        for column in sample.schema.by_name:
            if is_quantity(column) or (isinstance(column, Category) and column.levels):
                values, _, places = sample.distinct(column)
                if 1 < len(values) <= _MOST_DISTINCT * len(sample):
                    columns.append(column)
                    codes.append(places)
        if len(columns) < 2:
            return cls(groups={}, found=[])
        rows = max(_FEWEST_SEARCHED, _SEARCHED_CELLS // len(columns) ** 2)
        strength, covered = strengths(
            np.array([each[:: -(-len(sample) // rows)] for each in codes]), _WEAKEST
        )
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
        names = {*self.groups, *(each.target for each in self.found)}
        if not all(name in schema.kinds and schema[name].features for name in names):
            raise ValueError("a dependency names no column")
        if any(groups.name != name or groups.keys.ndim != 1 for name, groups in self.groups.items()):
            raise ValueError("a determinant's groups are not its own")
        for each in self.found:
            groups = self.groups.get(each.determinant)
            if not groups or {a.shape for a in (each.usual, each.agreeing, groups.rows)} != {
                (len(groups.keys) + 1,)
            }:
                raise ValueError("a dependency's groups do not match")

    def of(self, column: Column) -> list[Dependency]:
        """Those of which it is the target."""
        return self._by_column.get((column.name, True), [])

    def led_by(self, column: Column) -> list[Dependency]:
        """The strong ones of which it is the determinant."""
        return [each for each in self._by_column.get((column.name, False), []) if each.strong]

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
        return np.asarray(scene.shared(_votes, self).outvoted[self.found.index(dependency)])

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        if self.found:
            ballot = self.prepared(_Ballot, scene)
            live, names = heard(ballot.screens, muted)
            strong = ballot.strong[live]
            yield Screens(ballot.targets[strong], scene.shared(_votes, self).outvoted[strong], names)

    def measure(self, cells: Selection) -> Testimony:
        ballot, votes = self.prepared(_Ballot, cells.scene), cells.scene.shared(_votes, self)
        led, uses = matches(ballot.leaders, cells.columns)
        lost = votes.outvoted[ballot.led[uses], cells.rows[led]]
        broken, dependants = led[lost], ballot.led[uses[lost]]
        size, agreeing = ballot.groups(votes, dependants, cells.rows[broken])
        dissent = log_share(np.maximum(size - agreeing - 1, 0), size)
        as_determinant = np.full((3, len(cells)), np.nan)
        for least, figures in zip(as_determinant, (*ballot.figures[1:, dependants], dissent), strict=True):
            np.fmin.at(least, broken, figures)
        own, (rows, places) = ballot.slots.take(cells.columns, axis=1), cells.distinct_rows
        (size, agreeing), outvoted = ballot.groups(votes, own, cells.rows), votes.outvoted[own, cells.rows]
        strength, exceptions, clumping = ballot.figures[:, own]
        supported = (agreeing > 0) & ~outvoted
        size, agreeing = size - 1, agreeing - supported
        # How surely the other rows of the group foretell this one's value.
        odds = np.log((agreeing + strength) / (np.maximum(size - agreeing, 0) + np.exp(exceptions)))
        against = np.where(outvoted, odds, 0)
        yield ALL, {
            "outvoted": against.max(axis=0, initial=0),
            "vouched for": np.where(supported, odds, 0).max(axis=0, initial=0),
            "determinants": (strength > 0).sum(axis=0),
            "dependants broken": np.bincount(broken, minlength=len(cells)),
            "dependants": np.bincount(led, minlength=len(cells)),
            "dependants' exceptions": as_determinant[0],
            "dependants' clumping": as_determinant[1],
            "dependants' dissent": as_determinant[2],
            "row outvoted": votes.outvoted.take(rows, axis=1)[ballot.slots].any(axis=0).sum(axis=0)[places],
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


class _Votes(NamedTuple):
    groups: Ints
    """Shape (determinants + 1, rows). The last line is 0."""
    outvoted: Bools
    """Shape (dependencies + 1, rows). The last line is False."""


class _Ballot:
    """The dependencies as arrays, with an entry for each and a last one for none."""

    def __init__(self, dependencies: Dependencies, scene: Scene) -> None:
        found, places = dependencies.found, scene.schema.places
        lines = {name: line for line, name in enumerate(dependencies.groups)}
        self.determinants = np.array([*(lines[each.determinant] for each in found), len(lines)])
        self.targets = np.array([places[each.target] for each in found], np.int64)
        self.starts = np.cumsum([0, *(len(each.usual) for each in found)])
        self.usual = np.concatenate(
            [[], *(np.where(each.agreeing > 0, each.usual, np.nan) for each in found)]
        )
        self._rows = np.concatenate([*(dependencies.groups[each.determinant].rows for each in found), [0]])
        self._agreeing = np.concatenate([*(each.agreeing for each in found), [0]])
        self.figures = np.array([*((e.strength, e.exceptions, e.clumping) for e in found), (0, 0, 0)]).T
        self.slots = np.full((_DETERMINANTS, len(places)), len(found))
        """Those of which each column is the target."""
        for place, target in enumerate(self.targets):
            self.slots[self.slots[:, target].argmax(), target] = place
        self.strong = np.flatnonzero([each.strong for each in found])
        self.screens = [f"{found[each].target} against {found[each].determinant}" for each in self.strong]
        leading = sorted((places[found[each].determinant], each) for each in self.strong)
        self.leaders, self.led = np.array(leading, np.int64).reshape(-1, 2).T
        """The determinant's place, in order, of each strong one."""

    def groups(self, votes: _Votes, dependencies: Ints, rows: Ints) -> tuple[Floats, Floats]:
        """The size of each row's group, and how many agree there."""
        places = self.starts[dependencies] + votes.groups[self.determinants[dependencies], rows]
        return self._rows[places], self._agreeing[places]


def _votes(scene: Scene, dependencies: Dependencies) -> _Votes:
    ballot = dependencies.prepared(_Ballot, scene)
    groups = np.array([*(each.of(scene) for each in dependencies.groups.values()), np.zeros(len(scene), int)])
    features, values = scene.schema.first_features[ballot.targets], scene.parsed.encoded.values
    outvoted = np.zeros((len(features) + 1, len(scene)), bool)
    _outvote(values, features, groups, ballot.determinants, ballot.starts, ballot.usual, outvoted)
    for feature, moved in scene.coded.moved.items():
        outvoted[np.flatnonzero(features == feature)] &= ~moved
    return _Votes(groups, outvoted)


@kernel
def _outvote(
    values: Floats, features: Ints, groups: Ints, determinants: Ints, starts: Ints, usual: Floats, out: Bools
) -> None:
    for d in range(len(features)):
        given, group, expected, own = values[features[d]], groups[determinants[d]], usual[starts[d] :], out[d]
        for i in range(len(own)):
            value, other = given[i] if given[i] > BLANK else BLANK, expected[np.uint64(group[i])]
            own[i] = (value < other) | (value > other)


def _groups(scene: Scene, groups: Groups) -> Ints:
    def group(values: Floats) -> Ints:
        places = groups.keys.searchsorted(values)
        return np.where(np.append(groups.keys, np.nan)[places] == values, places, len(groups.keys))

    column = scene.schema[groups.name]
    places = scene.of_values(column, group)
    # A misspelt level is read as a near one, which is only a guess.
    places[scene.moved(column) | scene.misfit[scene.place(column)]] = len(groups.keys)
    return places


def _grouped(sample: Scene, column: Column) -> Groups:
    """A blank determines nothing, and nor does a level that the column does not know."""
    keys, rows, _ = sample.distinct(column)
    known = keys < (len(column.levels) if isinstance(column, Category) else np.inf)
    kept = np.flatnonzero(known & (rows >= SMALLEST_GROUP))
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
