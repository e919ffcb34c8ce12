"""The trees of all targets end to end, so that one call serves cells of any of them.

A wide table, or a lone row, would otherwise spend most of its time on calls, which hold the GIL.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.detectors.auto.grid import SEARCHED, Codes
from oddrow.detectors.auto.trees import SPLIT, Nodes, Routes, Table, Tree
from oddrow.detectors.base import QUANTILES
from oddrow.detectors.compiled import kernel


class Lookup(NamedTuple):
    """Tables that are read at each row's node and code. `nodes` and `codes` have shape (targets, rows)."""

    entries: Table
    targets: Ints
    starts: Ints
    strides: Ints
    """For each table: whose it is, its first entry, and its entries for a node, or 0 if all have the same."""

    @classmethod
    def of(cls, targets: Sequence[int], tables: Sequence[Table]) -> Self:
        strides = np.array([table.shape[1] * (len(table) > 1) for table in tables], np.int64)
        return cls(_joined(tables), np.array(targets, np.int64), _starts(t.size for t in tables), strides)

    def summed(self, nodes: Nodes, codes: Codes, lines: Ints, count: int) -> Floats:
        """Shape (count, rows). Each table adds to one of the `lines`."""
        total = np.zeros((count, codes.shape[1]))
        _add(*self, nodes, codes, lines, total)
        return total

    def highest(self, nodes: Nodes, codes: Codes, lines: Ints, count: int) -> Table:
        """Likewise, but each line has the highest of its tables' entries, or 0."""
        most = np.zeros((count, codes.shape[1]), np.float32)
        _raise(*self, nodes, codes, lines, most)
        return most


class Forest:
    """The properties of `Tree`, for all trees in turn. `entry` and `node` give places in them."""

    def __init__(self, trees: list[Tree]) -> None:
        self._trees = trees
        self.sizes = np.array([tree.counts.shape[1] for tree in trees])
        self._first_entries = _starts(tree.counts.size for tree in trees)
        self._first_nodes = _starts(len(tree.counts) for tree in trees)

    def entry(self, targets: Ints, nodes: Nodes | int, codes: Codes | Ints | int) -> Ints:
        return np.asarray(self._first_entries[targets] + self.sizes[targets] * nodes + codes)

    def node(self, targets: Ints, nodes: Nodes) -> Ints:
        return np.asarray(self._first_nodes[targets] + nodes)

    def lookup(self, entries: Table, targets: Ints, at_root: bool = False) -> Lookup:
        return Lookup(entries, targets, self._first_entries[targets], self.sizes[targets] * (not at_root))

    @cached_property
    def routes(self) -> Routes:
        return Routes.joined([tree.branches.routes for tree in self._trees])

    @cached_property
    def counts(self) -> NDArray[np.int32]:
        return _joined([tree.counts for tree in self._trees])

    @cached_property
    def surprise(self) -> Table:
        return _joined([tree.surprise for tree in self._trees])

    @cached_property
    def evidence(self) -> Table:
        return _joined([tree.evidence for tree in self._trees])

    @cached_property
    def absence(self) -> Table:
        return _joined([tree.absence() for tree in self._trees])

    @cached_property
    def level_gaps(self) -> Table:
        """NaN for bins."""
        return _joined(
            [np.full_like(t.surprise, np.nan) if len(t.quantiles) else t.level_gaps() for t in self._trees]
        )

    @cached_property
    def usual(self) -> Floats:
        return _joined([tree.usual for tree in self._trees])

    @cached_property
    def quantiles(self) -> Floats:
        """Shape (nodes, QUANTILES), and NaN for levels."""
        return np.vstack(
            [
                tree.quantiles if len(tree.quantiles) else np.full((len(tree.counts), len(QUANTILES)), np.nan)
                for tree in self._trees
            ]
        )

    @cached_property
    def crowds(self) -> Floats:
        """For each node: its rows, those of its commonest code, and its `strays`. Shape (3, nodes)."""
        return np.hstack([[tree.rows, tree.counts.max(axis=1), tree.strays()] for tree in self._trees])

    @cached_property
    def rows_below(self) -> Ints:
        """For each target and bin, the rows of all lower bins. Shape (targets, SEARCHED + 1)."""
        counts = np.zeros((len(self._trees), SEARCHED + 1), np.int64)
        for line, tree in zip(counts, self._trees, strict=True):
            if len(tree.quantiles):
                line[1 : tree.counts.shape[1]] = tree.counts[0, :-1]
        return counts.cumsum(axis=1)

    @cached_property
    def gains(self) -> Floats:
        return np.array([tree.gain() for tree in self._trees])

    @cached_property
    def first_splits(self) -> Ints:
        """The feature that each root splits on, or -1."""
        return np.array([tree.branches.nodes[0, SPLIT] for tree in self._trees])


def _joined(tables: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(tables or [np.empty(0, np.float32)], axis=None)


def _starts(sizes: Iterable[int]) -> Ints:
    return np.cumsum([0, *sizes])[:-1]


@kernel
def _add(
    entries: Table,
    targets: Ints,
    starts: Ints,
    strides: Ints,
    nodes: Nodes,
    codes: Codes,
    lines: Ints,
    out: Floats,
) -> None:
    for t in range(len(targets)):
        table, stride, own = entries[starts[t] :], np.uint32(strides[t]), out[lines[t]]
        at, code = nodes[targets[t]], codes[targets[t]]
        for i in range(len(own)):
            own[i] += table[np.uint32(at[i] * stride + code[i])]


@kernel
def _raise(
    entries: Table,
    targets: Ints,
    starts: Ints,
    strides: Ints,
    nodes: Nodes,
    codes: Codes,
    lines: Ints,
    out: Table,
) -> None:
    for t in range(len(targets)):
        table, stride, own = entries[starts[t] :], np.uint32(strides[t]), out[lines[t]]
        at, code = nodes[targets[t]], codes[targets[t]]
        for i in range(len(own)):
            entry = table[np.uint32(at[i] * stride + code[i])]
            own[i] = entry if entry > own[i] else own[i]
