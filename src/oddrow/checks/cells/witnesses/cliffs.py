"""Whether a number lies past the end of its scale: a 7 among ratings of 1 to 5, or a child among adults.

Such a value is not far out, and no wide gap need set it apart. But a natural tail thins out by degrees, and
a scale stops short.
"""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from oddrow.checks.cells.scene import Scene, Selection, is_quantity
from oddrow.checks.cells.witnesses.base import ALL, RARE, Screen, Testimony, Witness
from oddrow.columns.base import Column
from oddrow.core.arrays import Bools, Floats
from oddrow.detectors.auto.grid import Bins

NAMES = ("cliff", "cliff steepening", "cliff rows", "cliff share", "bins past cliff", "bins before cliff",
         "steps past cliff")  # fmt: skip
_STEEP = math.log(4)
"""The screen: a bin has four times the rows beyond it, as the last of five equal levels has if a habit in 5%
of rows lies past it."""


def steepest_before(counts: Floats, places: Floats, blurs: Floats) -> Floats:
    """For each bin, the NAMES of the steepest cliff between it and the median. NaN up to the median.

    A bin's cliff is the log of its rows over those of all higher bins. In an exponential tail it is constant.
    """
    rows, filled = counts.sum(), counts > 0
    beyond = np.maximum(rows - counts.cumsum(), 1)
    with np.errstate(divide="ignore"):
        cliffs = np.log(counts / beyond)
    median, bins = int((2 * counts.cumsum() >= rows).argmax()), np.arange(len(counts))
    steepest = np.maximum.accumulate(cliffs[median:-1])
    at = median + steepest.searchsorted(steepest)
    before = np.maximum.accumulate(np.where(filled, bins, -1))[np.maximum(at - 1, 0)]
    found = np.full((len(NAMES), len(counts)), np.nan)
    found[:, median + 1 :] = (
        steepest,
        np.where((before >= 0) & (before < at), steepest - cliffs[before], np.nan),
        np.log(beyond[at]),
        np.log(beyond[at] / rows),
        np.log(np.maximum(filled.sum() - filled.cumsum()[at], 1)),
        np.log(filled.cumsum()[at]),
        np.log1p(np.abs(places[median + 1 :] - places[at]) / blurs[at]),
    )
    return found


class _Profile(NamedTuple):
    table: Floats
    """Shape (NAMES, codes)."""
    suspect: Bools | None
    """For each code, if any is."""


class Cliffs(Witness, frozen=True):
    @classmethod
    def learn(cls, sample: Scene) -> Self:
        return cls()

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screen]:
        for name, (_, suspect) in self._profiles(scene).items():
            if suspect is not None and (screen := f"{name} past a cliff") not in muted:
                codes = scene.coded.codes[scene.feature(scene.schema[name])]
                yield Screen(scene.schema.places[name], suspect.take(codes), screen)

    def measure(self, cells: Selection) -> Testimony:
        scene, found = cells.scene, np.full((len(NAMES), len(cells)), np.nan)
        for column, own in cells.by_column:
            if profile := self._profiles(scene).get(column.name):
                found[:, own] = profile.table[:, scene.coded.codes[scene.feature(column)][cells.rows[own]]]
        yield ALL, dict(zip(NAMES, found, strict=True))

    @cached_property
    def _known(self) -> dict[str, _Profile]:
        return {}

    def _profiles(self, scene: Scene) -> dict[str, _Profile]:
        if not self._known:
            # Times of day wrap around, and so have no end.
            columns = (c for c in scene.schema.by_name if is_quantity(c) and not c.features[0].cyclic)
            self._known.update({column.name: _profile(scene, column) for column in columns})
        return self._known


def _profile(scene: Scene, column: Column) -> _Profile:
    bins = cast(Bins, scene.conditionals.grids[scene.feature(column)])
    counts = scene.conditionals.trees[scene.feature(column)].counts[0, :-1].astype(np.float64)
    table = np.full((len(NAMES), bins.size), np.nan)
    if counts.any():
        upper = steepest_before(counts, bins.places, bins.blurs)
        lower = steepest_before(counts[::-1], bins.places[::-1], bins.blurs[::-1])[:, ::-1]
        table[:, :-1] = np.where(np.isnan(upper[0]), lower, upper)
    suspect = (table[0] > _STEEP) & (table[NAMES.index("cliff share")] <= math.log(RARE))
    return _Profile(table, suspect if suspect.any() else None)
