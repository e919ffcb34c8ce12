"""The grids of many targets as arrays, so that one call finds the codes of them all."""

import math
from typing import NamedTuple, Self

import numpy as np

from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.auto.grid import SEARCHED, Bins, Codes, Grid
from oddrow.detectors.compiled import kernel, part


class Coder(NamedTuple):
    edges: Floats
    """Shape (targets, SEARCHED), padded with infinity. Levels have none."""
    last: Ints
    """Each target's code before that of a blank: its highest bin, or its pool."""

    @classmethod
    def of(cls, grids: list[Grid]) -> Self:
        return cls(padded(grids, "edges"), np.array([grid.size - 2 for grid in grids], np.int64))

    @property
    def binned(self) -> Bools:
        return np.asarray(self.edges[:, 0] < np.inf)

    def encode(self, values: Floats, codes: Codes, beyond: Floats) -> None:
        """Fills `codes`, which are 0, and adds to `beyond` each row's log distances past the bins."""
        _encode(np.ascontiguousarray(values), self.edges, self.last, codes, beyond)

    def bins(self, targets: Ints, values: Floats) -> tuple[Ints, Floats]:
        """Of single values: each one's bin in its target, and its log distance past the last edge."""
        codes, beyond = np.empty(values.shape, np.int64), np.empty(values.shape)
        of = np.broadcast_to(targets, values.shape).astype(np.int64).ravel()
        _find(values.ravel(), of, self.edges, self.last, codes.ravel(), beyond.ravel())
        return codes, beyond


def padded(grids: list[Grid], field: str) -> Floats:
    """A field of each of the bins. Shape (grids, SEARCHED)."""
    table = np.full((len(grids), SEARCHED), np.inf)
    for line, grid in zip(table, grids, strict=True):
        if isinstance(grid, Bins):
            own = getattr(grid, field)
            line[: len(own)] = own
    return table


@kernel
def _encode(values: Floats, edges: Floats, last: Ints, codes: Codes, beyond: Floats) -> None:
    for target in range(len(last)):
        own, top, cells, out = edges[target], last[target], values[target], codes[target]
        binned = own[0] < math.inf
        low, high = own[0], own[top - 1 if binned else 0]
        # One step of a binary search at a time for all the values, so that their look-ups overlap.
        step = SEARCHED // 2 * binned
        while step:
            for i in range(len(cells)):
                out[i] += step * (cells[i] >= own[np.uint32(out[i] + step - 1)])
            step //= 2
        for i in range(len(cells)):
            code = out[i] if binned else cells[i]
            out[i] = top + 1 if math.isnan(cells[i]) else code if code < top else top
            if binned and (cells[i] < low or cells[i] > high):
                beyond[i] += _past(cells[i], low, high)


@kernel
def _find(values: Floats, targets: Ints, edges: Floats, last: Ints, codes: Ints, beyond: Floats) -> None:
    for i in range(len(values)):
        own, top, code, step = edges[targets[i]], last[targets[i]], 0, SEARCHED // 2
        while step:
            code, step = code + step * (values[i] >= own[np.uint32(code + step - 1)]), step // 2
        codes[i], low, high = code if code < top else top, own[0], own[top - 1]
        beyond[i] = _past(values[i], low, high) if values[i] < low or values[i] > high else 0.0


@part
def _past(value: float, low: float, high: float) -> float:
    span, past = high / 2 - low / 2, low / 2 - value / 2 if value < low else value / 2 - high / 2
    return math.log(past / 2 + span / 2) - math.log(span / 2)
