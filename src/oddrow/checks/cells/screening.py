"""Finding the cells that are worth measuring. Any other cell is taken for legitimate."""

from collections.abc import Collection, Sequence

import numpy as np

from oddrow.checks.cells.judge import probability
from oddrow.checks.cells.measuring import Measured
from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import Witness
from oddrow.checks.cells.witnesses.orders import Orders
from oddrow.columns.base import Measure
from oddrow.core.arrays import Floats

_MANY, _IDLE_MEAN, _IDLE_MOST = 30, 0.02, 0.25
"""A screen is idle if so many cells pass it alone, and their mean and highest chances of being a slip are
under these. The rates of slips then seldom lift one to a flag."""


def suspects(witnesses: Sequence[Witness], scene: Scene, muted: Collection[str] = ()) -> Selection:
    """The cells that pass any screen that is not muted."""
    chosen, out_of_order = np.zeros((2, len(scene.schema.columns), len(scene)), dtype=bool)
    for witness in witnesses:
        table = out_of_order if isinstance(witness, Orders) else chosen
        for place, passed, _ in witness.suspects(scene, muted):
            table[place] |= passed
    # Only its order to another column says anything about a value that has moved on.
    for feature, moved in scene.coded.moved.items():
        chosen[scene.place(scene.schema.parts[feature][0])] &= ~moved
    chosen |= out_of_order
    for place, column in enumerate(scene.schema.by_name):
        if isinstance(column, Measure) and column.markers:
            # A marker is a level of its column, however seldom the rest of its row goes with it.
            chosen[place] &= ~np.isnan(scene.values(column)) | scene.blank[place] | scene.misfit[place]
    return Selection(scene, *np.divmod(np.flatnonzero(chosen), len(scene)))


def idle_screens(witnesses: Sequence[Witness], sample: Scene, cells: Measured, log_odds: Floats) -> list[str]:
    """The named screens that add many of a sample's `cells` to those of the unnamed, all unlikely slips."""
    chances = np.zeros((len(sample.schema.columns), len(sample)))
    chances[cells.columns, cells.rows] = probability(log_odds)
    screens = [screen for witness in witnesses for screen in witness.suspects(sample, ())]
    covered = np.zeros(chances.shape, dtype=bool)
    for screen in screens:
        if not screen.name:
            covered[screen.place] |= screen.passed
    alone = ((name, chances[place][passed & ~covered[place]]) for place, passed, name in screens if name)
    return [
        name
        for name, own in alone
        if len(own) >= _MANY and own.mean() < _IDLE_MEAN and own.max() < _IDLE_MOST
    ]
