"""Whether a number lies past the end of its scale: a 9 among ratings of 1 to 5, or a child among adults.

Such a value is not far out, and no wide gap need set it apart. But a natural tail thins out by degrees, and
a scale stops short.
"""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple, Self, cast

import numpy as np

from oddrow.checks.cells.scene import Scene, Selection, is_quantity
from oddrow.checks.cells.witnesses.base import ALL, RARE, Screens, Testimony, Witness, heard
from oddrow.core.arrays import Floats
from oddrow.detectors.auto.forest import Lookup
from oddrow.detectors.auto.grid import SEARCHED, Bins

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


class _Profiles(NamedTuple):
    table: Floats
    """Shape (NAMES, columns, codes)."""
    suspect: Lookup
    """Whether each code is, in the columns where any is."""
    screens: list[str]


class Cliffs(Witness, frozen=True):
    @classmethod
    def learn(cls, sample: Scene) -> Self:
        return cls()

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        _, suspect, screens = self.prepared(Cliffs._profiles, scene)
        live, names = heard(screens, muted)
        if live:
            suspect = Lookup(suspect.entries, *(each[live] for each in suspect[1:]))
            found = suspect.highest(scene.nodes, scene.coded.codes, np.arange(len(live)), len(live))
            yield Screens(scene.schema.owners[suspect.targets], found > 0, names)

    def measure(self, cells: Selection) -> Testimony:
        table = self.prepared(Cliffs._profiles, cells.scene).table
        codes = cells.scene.coded.codes[cells.features, cells.rows].clip(max=SEARCHED)
        yield ALL, dict(zip(NAMES, table[:, cells.columns, codes], strict=True))

    def _profiles(self, scene: Scene) -> _Profiles:
        columns = scene.schema.by_name
        table = np.full((len(NAMES), len(columns), SEARCHED + 1), np.nan)
        for place, column in enumerate(columns):
            # Times of day wrap around, and so have no end.
            if is_quantity(column) and not column.features[0].cyclic:
                bins = cast(Bins, scene.conditionals.grids[scene.feature(column)])
                counts = scene.conditionals.trees[scene.feature(column)].counts[0, :-1].astype(np.float64)
                if counts.any():
                    upper = steepest_before(counts, bins.places, bins.blurs)
                    lower = steepest_before(counts[::-1], bins.places[::-1], bins.blurs[::-1])[:, ::-1]
                    table[:, place, : len(counts)] = np.where(np.isnan(upper[0]), lower, upper)
        suspect = (table[0] > _STEEP) & (table[NAMES.index("cliff share")] <= math.log(RARE))
        places = np.flatnonzero(suspect.any(axis=1))
        lookup = Lookup.of(
            scene.schema.first_features[places].tolist(), [*suspect[places, None].astype("f4")]
        )
        return _Profiles(table, lookup, [f"{columns[place].name} past a cliff" for place in places])
