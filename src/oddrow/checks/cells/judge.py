"""Boosted trees that turn measurements into log odds. They are data, trained once by `python -m training`."""

import gzip
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.checks.cells.measuring import Measured
from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.compiled import kernel

FEATURE, LEFT, RIGHT, MISSING = range(4)
MOST_LEAVES = 32
"""A set of a tree's leaves is the bits of one word."""
_DE_BRUIJN, _SHIFT = 0x077CB531, 27
"""A word of one bit times this has five top bits that are different for each of the 32."""
_BLOCK = 512
"""Cells that are judged side by side. Their measurements fit in the processor's second cache."""

Words = NDArray[np.uint32]


class Questions(NamedTuple):
    """The inner nodes of all trees, in turn. Each answer rules out the leaves below the other branch."""

    starts: Ints
    """Each tree's first question, and one past the last."""
    cuts: NDArray[np.float32]
    ruled_out: Words
    """Shape (questions, 3): if the measurement is at most the cut, if it is greater, and if it is missing."""
    every: Words
    """All the leaves of each tree."""
    leaves: NDArray[np.float32]
    """Shape (trees, MOST_LEAVES): their log odds, at the places that _DE_BRUIJN gives their bits."""


class Judge(msgspec.Struct, frozen=True, dict=True, eq=False):
    names: tuple[str, ...]
    """The measurements that it reads."""
    roots: NDArray[np.int32]
    """Each tree's first node. Its others follow."""
    nodes: NDArray[np.int32]
    """For each node: a measurement, or -1 at a leaf; and the next node if that is at most the node's value,
    if it is greater, and if it is missing."""
    values: NDArray[np.float32]
    """Of a leaf, the log odds that it adds."""

    def __post_init__(self) -> None:
        count = len(self.values)
        if self.nodes.shape != (count, 4) or self.roots.ndim != 1:
            raise ValueError("the judge's trees do not match their values")
        inner = self.nodes[:, FEATURE] >= 0
        parents, children = np.flatnonzero(inner)[:, None], self.nodes[inner, LEFT:]
        branches = np.sort(np.append(self.roots, children[:, :2]))
        if (
            not ((self.nodes[:, FEATURE] >= -1) & (self.nodes[:, FEATURE] < len(self.names))).all()
            or not np.array_equal(branches, np.arange(count))
            or (np.diff(self.roots) < 0).any()
            or not (children[:, :2] == children[:, 2:]).any(axis=1).all()
            or not ((children > parents) & (self._trees[children] == self._trees[parents])).all()
            or np.bincount(self._trees[~inner]).max(initial=0) > MOST_LEAVES
        ):
            raise ValueError("the judge's trees lead nowhere")

    def log_odds(self, cells: Measured) -> Floats:
        lines = np.array([cells.names.get(name, 0) for name in self.names], np.uint32)
        total, possible = np.zeros(len(cells)), np.empty(_BLOCK, np.uint32)
        _add_leaves(cells.table, lines[self._asked], self._questions, possible, total)
        return total

    @cached_property
    def _trees(self) -> Ints:
        """Each node's tree."""
        return np.asarray(np.bincount(self.roots, minlength=len(self.nodes)).cumsum() - 1)

    @cached_property
    def _asked(self) -> Ints:
        return np.asarray(self.nodes[self.nodes[:, FEATURE] >= 0, FEATURE], np.int64)

    @cached_property
    def _questions(self) -> Questions:
        is_leaf, trees = self.nodes[:, FEATURE] < 0, self._trees
        inner, (left, right, missing) = np.flatnonzero(~is_leaf), self.nodes[~is_leaf, LEFT:].T
        below = np.zeros(len(is_leaf), np.uint32)
        below[is_leaf] = 1 << np.arange(is_leaf.sum()) % MOST_LEAVES  # A tree's leaves are consecutive.
        while (below[inner] != (joined := below[left] | below[right])).any():
            below[inner] = joined
        leaves = np.zeros((len(self.roots), MOST_LEAVES), np.float32)
        leaves[trees[is_leaf], below[is_leaf] * np.uint32(_DE_BRUIJN) >> _SHIFT] = self.values[is_leaf]
        return Questions(
            trees[inner].searchsorted(np.arange(len(self.roots) + 1)),
            self.values[inner],
            np.column_stack([below[right], below[left], below[inner] ^ below[missing]]),
            below[self.roots],
            leaves,
        )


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

    data = gzip.decompress((files(__package__) / "judges.msgpack.gz").read_bytes())
    return msgspec.msgpack.decode(data, type=Judges, dec_hook=array)


def packed(judges: Judges) -> bytes:
    """What `trained` reads."""
    data = msgspec.msgpack.encode(
        judges, enc_hook=lambda array: (array.dtype.str, array.shape, array.tobytes())
    )
    return gzip.compress(data, mtime=0)


@kernel
def _add_leaves(
    table: NDArray[np.float32], lines: Words, questions: Questions, possible: Words, total: Floats
) -> None:
    # Every cell answers every question. That is five times the comparisons of a walk down each tree,
    # but the processor makes many at once.
    starts, cuts, ruled_out, every, leaves = questions
    for start in range(0, len(total), _BLOCK):
        own = total[start : start + _BLOCK]
        for tree in range(len(leaves)):
            for i in range(len(own)):
                possible[i] = every[tree]
            for question in range(starts[tree], starts[tree + 1]):
                values, cut = table[lines[question], start : start + _BLOCK], cuts[question]
                low, high, missing = ruled_out[question, 0], ruled_out[question, 1], ruled_out[question, 2]
                for i in range(len(own)):
                    possible[i] &= ~(low if values[i] <= cut else high if values[i] > cut else missing)
            for i in range(len(own)):
                own[i] += leaves[tree, np.uint32(possible[i] * np.uint32(_DE_BRUIJN)) >> np.uint32(_SHIFT)]
