"""Boosted trees that turn measurements into log odds. They are data, trained once by `python -m training`."""

from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.checks.cells.measuring import Measured
from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.compiled import kernel

FEATURE, LEFT, RIGHT, MISSING = range(4)
_BLOCK = 64
"""Cells that go down a tree side by side. Their measurements fit in the processor's nearest cache."""

Places = NDArray[np.uint32]


class Judge(msgspec.Struct, frozen=True, dict=True, eq=False):
    names: tuple[str, ...]
    """The measurements that it reads."""
    roots: NDArray[np.int32]
    nodes: NDArray[np.int32]
    """For each node: a measurement, or -1 at a leaf; and the next node if that is at most the node's value,
    if it is greater, and if it is missing."""
    values: NDArray[np.float32]
    """Of a leaf, the log odds that it adds."""

    def __post_init__(self) -> None:
        count = len(self.values)
        if self.nodes.shape != (count, 4) or self.roots.ndim != 1:
            raise ValueError("the judge's trees do not match their values")
        inner = np.flatnonzero(self.nodes[:, FEATURE] >= 0)
        children = self.nodes[inner, LEFT:]
        if (
            not ((self.nodes[:, FEATURE] >= -1) & (self.nodes[:, FEATURE] < len(self.names))).all()
            or not ((children > inner[:, None]) & (children < count)).all()
            or not ((self.roots >= 0) & (self.roots < count)).all()
        ):
            raise ValueError("the judge's trees lead nowhere")

    def log_odds(self, cells: Measured) -> Floats:
        lines = np.array([*(cells.names.get(name, 0) for name in self.names), 0], np.uint32)
        total, at = np.zeros(len(cells)), np.empty(_BLOCK, np.uint32)
        _add_leaves(cells.table, lines[self.nodes[:, FEATURE]], *self._routes, self.values, at, total)
        return total

    @cached_property
    def _routes(self) -> tuple[Places, Ints, Places]:
        """The roots, the depth of each, and each node's children. A leaf leads to itself."""
        leaves = self.nodes[:, FEATURE] < 0
        children = np.where(leaves[:, None], np.arange(len(leaves))[:, None], self.nodes[:, LEFT:])
        depths, before = np.zeros(len(leaves), np.int64), None
        while before is None or (depths != before).any():
            depths, before = np.where(leaves, 0, 1 + depths[children.T].max(axis=0)), depths
        return self.roots.astype(np.uint32), depths[self.roots], children.astype(np.uint32)


class Judges(msgspec.Struct, frozen=True, eq=False):
    screen: Judge
    """Whether a cell is a slip, in few trees."""
    cleared: float
    """The log odds under which that is the last word."""
    slip: Judge
    """The same in many trees, for the other cells."""
    habit: Judge | None = None
    """What to add to its log odds, given how common slips are in the cell's column and table."""
    repair: Judge | None = None
    """Whether a candidate is the true value of a cell that is a slip."""

    def first_word(self, cells: Measured) -> Floats:
        """The log odds of each cell by itself."""
        log_odds = self.screen.log_odds(cells)
        doubted = np.flatnonzero(log_odds > self.cleared)
        log_odds[doubted] = self.slip.log_odds(cells.take(doubted))
        return log_odds


def probability(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-50, 50))))


@cache
def trained() -> Judges:
    def array(kind: Any, saved: Any) -> NDArray[Any]:
        dtype, shape, data = saved
        return np.frombuffer(data, dtype).reshape(shape).copy()

    return msgspec.msgpack.decode(
        (files(__package__) / "judges.msgpack").read_bytes(), type=Judges, dec_hook=array
    )


def packed(judges: Judges) -> bytes:
    """What `trained` reads."""
    return msgspec.msgpack.encode(
        judges, enc_hook=lambda array: (array.dtype.str, array.shape, array.tobytes())
    )


@kernel
def _add_leaves(
    table: NDArray[np.float32],
    lines: Places,
    roots: Places,
    depths: Ints,
    children: Places,
    values: NDArray[np.float32],
    at: Places,
    total: Floats,
) -> None:
    # One level at a time for a block of cells and without a branch, so that none waits for another.
    for start in range(0, len(total), _BLOCK):
        size = len(total) - start if len(total) - start < _BLOCK else _BLOCK
        for tree in range(len(roots)):
            for i in range(size):
                at[i] = roots[tree]
            for _ in range(depths[tree]):
                for i in range(size):
                    node = at[i]
                    value = table[lines[node], np.uint64(start + i)]
                    at[i] = children[node, np.uint64((value > values[node]) + 2 * (value != value))]
            for i in range(size):
                total[start + i] += values[at[i]]
