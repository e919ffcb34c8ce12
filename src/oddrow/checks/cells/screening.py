"""Finding the cells that are worth measuring. It only saves time."""

from collections.abc import Collection, Sequence

import numpy as np

from oddrow.checks.cells.measuring import Measured
from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import Witness
from oddrow.checks.cells.witnesses.orders import Orders
from oddrow.columns.base import Column, Measure
from oddrow.core.arrays import Bools, Floats

Screen = tuple[str, str]
"""The names of a witness and of a column."""

_MANY, _IDLE = 60, -3.0
"""A screen is idle if so many cells pass it alone, and none has these log odds: one chance in twenty."""


def suspects(witnesses: Sequence[Witness], scene: Scene, muted: Collection[Screen] = ()) -> Selection:
    """The cells that pass any screen that is not muted."""
    chosen = np.zeros((len(scene.schema.columns), len(scene)), dtype=bool)
    for place, (column, own) in enumerate(zip(scene.schema.by_name, chosen, strict=True)):
        for witness in witnesses:
            if (witness.name(), column.name) not in muted and (
                passed := _passing(witness, scene, column)
            ) is not None:
                own |= passed
        if isinstance(column, Measure) and column.markers:
            # A marker is a level of its column, however seldom the rest of its row goes with it.
            own &= ~np.isnan(scene.values(column)) | scene.blank[place] | scene.misfit[place]
    return Selection(scene, *np.divmod(np.flatnonzero(chosen), len(scene)))


def idle_screens(
    witnesses: Sequence[Witness], sample: Scene, cells: Measured, log_odds: Floats
) -> list[Screen]:
    """The dispensable screens that show the judge many of a sample's `cells`, all of which it clears."""
    kept = suspects([witness for witness in witnesses if not witness.dispensable], sample)
    words = np.full((len(sample.schema.columns), len(sample)), np.nan)
    words[cells.columns, cells.rows] = log_odds
    words[kept.columns, kept.rows] = np.nan
    idle = []
    for column, own in zip(sample.schema.by_name, words, strict=True):
        if len(rows := np.flatnonzero(~np.isnan(own))) >= _MANY:
            for witness in (witness for witness in witnesses if witness.dispensable):
                passed = _passing(witness, sample, column)
                if (
                    passed is not None
                    and len(alone := rows[passed[rows]]) >= _MANY
                    and own[alone].max() < _IDLE
                ):
                    idle.append((witness.name(), column.name))
    return idle


def _passing(witness: Witness, scene: Scene, column: Column) -> Bools | None:
    passed = witness.suspects(scene, column)
    # Only its order to another column says anything about a value that has moved on.
    if passed is None or isinstance(witness, Orders) or (moved := scene.moved(column)) is np.False_:
        return passed
    return passed & ~moved
