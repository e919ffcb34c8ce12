"""Finding the cells that are worth measuring. Any other cell is taken for legitimate."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from oddrow.checks.cells.judge import probability
from oddrow.checks.cells.measuring import Measured
from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import Screens, Witness
from oddrow.checks.cells.witnesses.orders import Orders
from oddrow.columns.base import Measure
from oddrow.core.arrays import Floats, Ints

_MANY, _IDLE_MEAN, _IDLE_MOST = 30, 0.02, 0.25
"""A screen is idle if so many cells pass it alone, and their mean and highest chances of being a slip are
under these. The rates of slips then seldom lift one to a flag."""


def suspects(witnesses: Sequence[Witness], scene: Scene, muted: Collection[str] = ()) -> Selection:
    """The cells that pass any screen that is not muted."""
    chosen, out_of_order = (
        _passing(s for w in witnesses if isinstance(w, Orders) == ordering for s in w.suspects(scene, muted))
        for ordering in (False, True)
    )
    # Only its order to another column says anything about a value that has moved on.
    for feature, moved in scene.coded.moved.items():
        chosen = chosen[(chosen // len(scene) != scene.schema.owners[feature]) | ~moved[chosen % len(scene)]]
    either = np.sort(np.append(chosen, out_of_order))
    cells = Selection(scene, *np.divmod(either[np.diff(either, prepend=-1) > 0], len(scene)))
    if not len(cells):
        return cells
    # A marker is a level of its column, however seldom the rest of its row goes with it.
    has_markers = cells.of_columns(lambda column: isinstance(column, Measure) and bool(column.markers))
    return cells.take(~(has_markers & np.isnan(cells.values)) | cells.blank | cells.misfit)


def idle_screens(witnesses: Sequence[Witness], sample: Scene, cells: Measured, log_odds: Floats) -> list[str]:
    """The named screens that add many of a sample's `cells` to those of the unnamed, all unlikely slips."""
    chances = np.zeros((len(sample.schema.columns), len(sample)))
    chances[cells.columns, cells.rows] = probability(log_odds)
    screens = [each for witness in witnesses for each in witness.suspects(sample, ())]
    covered = np.zeros(chances.shape, dtype=bool)
    covered.put(_passing(each for each in screens if not each.names), True)
    alone = (
        (name, chances[place][passed & ~covered[place]])
        for each in screens
        for place, passed, name in zip(*each, strict=False)
    )
    return [
        name
        for name, own in alone
        if len(own) >= _MANY and own.mean() < _IDLE_MEAN and own.max() < _IDLE_MOST
    ]


def _passing(screens: Iterable[Screens]) -> Ints:
    """Places in a table of shape (columns, rows), some of them more than once."""
    found = [np.empty(0, np.int64)]
    for places, passed, _ in screens:
        if len(cells := passed.ravel().nonzero()[0]):
            lines, rows = np.divmod(cells, passed.shape[1])
            found.append(np.take(places, lines) * passed.shape[1] + rows)
    return np.concatenate(found)
