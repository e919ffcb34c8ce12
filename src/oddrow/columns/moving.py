"""A column that is expected to drift with time ("move on"), and how rows later than the history are read."""

import msgspec
import numpy as np

from oddrow.columns.base import Reading
from oddrow.core.arrays import Bools

_JUST_AHEAD = float(np.finfo(float).tiny)
"""Marks a cell as moved on where it has no distance: a level, or the very number that stands in."""


class Moving(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    recent: float
    """The encoded value that stands in for those that have moved on."""
    familiar: tuple[float, float] | None = None
    """The range of encoded values that are scored as they are. (0, -1) is the empty range.

    With None, the column counts time itself, as a month or a meter does, and every later cell has moved on.
    """
    horizon: tuple[float, float] | None = None
    """Numbers outside it are faults, even in later rows. None for levels."""

    def moved(self, reading: Reading, later: Bools) -> Reading:
        """The reading of a value for each row, with the cells that have moved on marked."""
        values, misfit = reading.features[0], reading.misfit
        if self.horizon is not None:
            moved = later & (values >= self.horizon[0]) & (values <= self.horizon[1])
        else:
            moved = later if reading.blank is None else later & ~reading.blank
        if self.familiar is not None:
            moved = moved & ((values < self.familiar[0]) | (values > self.familiar[1]))
        if misfit is not None and self.familiar is None and self.horizon is None:
            misfit = misfit & ~moved  # The next month is neither a third value of two, nor a typo.
        elif misfit is not None:
            moved = moved & ~misfit
        distance = values - self.recent if self.horizon is not None else np.zeros(len(values))
        ahead = np.where(moved, np.where(distance == 0, _JUST_AHEAD, distance), 0)
        return Reading([np.where(moved, self.recent, values)], reading.blank, misfit, ahead)
