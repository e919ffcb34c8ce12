"""Finding the cells that are worth measuring. It only saves time."""

from collections.abc import Mapping, Sequence

import numpy as np

from oddrow.checks.cells.measuring import Measured
from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import Witness
from oddrow.checks.cells.witnesses.orders import Orders
from oddrow.columns.base import Measure
from oddrow.core.arrays import Bools, Floats

_MANY, _IDLE = 60, -3.0
"""A screen is idle if so many cells pass it alone, and none has these log odds: one chance in twenty."""


def suspects(
    witnesses: Sequence[Witness], scene: Scene, muted: Mapping[str, list[str]] | None = None
) -> Selection:
    """The cells that pass any screen. `muted` names, for some witnesses, the columns to skip."""
    return Selection(scene, *np.divmod(np.flatnonzero(_passing(witnesses, scene, muted or {})), len(scene)))


def idle_screens(
    witnesses: Sequence[Witness], sample: Scene, cells: Measured, log_odds: Floats
) -> dict[str, list[str]]:
    """The columns in which a dispensable screen passes many of a sample's `cells`, all of them cleared."""
    likely = np.zeros((len(sample.schema.columns), len(sample)), dtype=bool)
    likely[cells.columns, cells.rows] = log_odds >= _IDLE
    others, idle = _passing([witness for witness in witnesses if not witness.dispensable], sample, {}), {}
    for witness in (witness for witness in witnesses if witness.dispensable):
        alone = _passing([witness], sample, {}) & ~others
        places = np.flatnonzero((alone.sum(axis=1) >= _MANY) & ~(alone & likely).any(axis=1))
        idle[witness.name()] = [sample.schema.by_name[place].name for place in places]
    return idle


def _passing(witnesses: Sequence[Witness], scene: Scene, muted: Mapping[str, list[str]]) -> Bools:
    """Shape (columns, rows)."""
    chosen, out_of_order = np.zeros((2, len(scene.schema.columns), len(scene)), dtype=bool)
    for witness in witnesses:
        table = out_of_order if isinstance(witness, Orders) else chosen
        for place, passed in witness.suspects(scene, {*muted.get(witness.name(), ())}):
            table[place] |= passed
    # Only its order to another column says anything about a value that has moved on.
    for feature, moved in scene.coded.moved.items():
        chosen[scene.place(scene.schema.parts[feature][0])] &= ~moved
    chosen |= out_of_order
    for place, column in enumerate(scene.schema.by_name):
        if isinstance(column, Measure) and column.markers:
            # A marker is a level of its column, however seldom the rest of its row goes with it.
            chosen[place] &= ~np.isnan(scene.values(column)) | scene.blank[place] | scene.misfit[place]
    return chosen
