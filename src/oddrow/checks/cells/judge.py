"""Boosted trees that turn measurements into log odds. They are data, trained once by `python -m training`."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.compiled import kernel

FEATURE, LEFT, RIGHT, MISSING = range(4)
_USUAL_SHARE = 0.01
"""Of rows with a slip, in the middle of the tables that the judge is trained on."""


class Judge(msgspec.Struct, frozen=True, eq=False):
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
            (self.nodes[:, FEATURE] >= len(self.names)).any()
            or not ((children > inner[:, None]) & (children < count)).all()
            or not ((self.roots >= 0) & (self.roots < count)).all()
        ):
            raise ValueError("the judge's trees lead nowhere")

    def log_odds(self, measurements: Mapping[str, NDArray[Any]], cells: int) -> Floats:
        table = np.full((cells, len(self.names)), np.nan, np.float32)
        for place, name in enumerate(self.names):
            if name in measurements:
                table[:, place] = measurements[name]
        return _leaves(table, self.roots, self.nodes, self.values)


class Judges(msgspec.Struct, frozen=True, eq=False):
    slip: Judge
    """Whether a cell is a slip."""
    repair: Judge | None
    """Whether a candidate is the true value of a cell that is one."""
    dirt_weight: float
    """How much a table's `dirt` adds to the log odds of its cells."""


def probability(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-50, 50))))


def dirt(log_odds: Floats, columns: Ints, weights: Floats, rows: int, width: int) -> Floats:
    """For each column, the log of how much commoner likely slips are in the others than usual.

    The worst of them is left out, since one column's own habit says little about another.
    """
    slips = np.bincount(columns, weights * (log_odds > 0), width)
    first, second = np.append(np.sort(slips)[::-1], [0, 0])[:2]
    others = slips.sum() - slips - np.where(slips == first, second, first)
    return np.asarray(np.log1p(others / (rows + 100) / _USUAL_SHARE))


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
def _leaves(
    table: NDArray[np.float32],
    roots: NDArray[np.int32],
    nodes: NDArray[np.int32],
    values: NDArray[np.float32],
) -> Floats:
    total = np.zeros(len(table))
    for i in range(len(table)):
        for node in roots:
            while nodes[node, FEATURE] >= 0:
                value = table[i, nodes[node, FEATURE]]
                node = nodes[node, LEFT + (value > values[node]) + 2 * (value != value)]
            total[i] += values[node]
    return total
