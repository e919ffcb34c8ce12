"""One feature given the others: a small tree whose nodes are groups of comparable rows."""

from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.detectors.auto.grid import Bins, Codes, Grid
from oddrow.detectors.auto.tables import bin_tables, level_tables
from oddrow.detectors.base import MEDIAN, QUANTILES
from oddrow.detectors.compiled import kernel

Table = NDArray[np.float32]
Nodes = NDArray[np.uint32]

PARENT, SPLIT, LOW, HIGH = range(4)
_PRIOR = 0.5
"""Added to a count before its logarithm is taken, as is usual."""
_FOR_MEDIAN = 100
"""The values that give a rough median. They change only the time."""


class Routes(NamedTuple):
    """The ways down some trees, one tree after another. Nodes are numbered within their own tree."""

    splits: Nodes
    starts: Nodes
    """For each node: the feature that it asks about, and its first place in `steps`."""
    steps: Nodes
    """For each node and code, the next node. A code with no branch stays where it is, as at a leaf."""
    shapes: Ints
    """For each tree: its nodes, its steps and its depth."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def reached(self, codes: Codes) -> Nodes:
        """The deepest node of each row. Shape (trees, rows)."""
        nodes = np.zeros((len(self.shapes), codes.shape[1]), np.uint32)
        _walk(codes, *self, nodes)
        return nodes


class Branches(msgspec.Struct, frozen=True, dict=True, eq=False):
    nodes: NDArray[np.int64]
    """As `grow` gives them."""
    sizes: NDArray[np.int64]
    """The number of codes of the feature that each node splits on, or 0."""

    @cached_property
    def routes(self) -> Routes:
        splits = self.nodes[:, SPLIT]
        sizes = np.where(splits < 0, self.sizes[0], self.sizes) + 1
        starts = np.cumsum(sizes) - sizes
        steps, firsts, depths = np.arange(len(sizes), dtype=np.uint32).repeat(sizes), starts.tolist(), [0]
        for node, (parent, _, low, high) in enumerate(self.nodes[1:].tolist(), 1):
            steps[firsts[parent] + low : firsts[parent] + high] = node
            depths.append(depths[parent] + 1)
        splits = np.where(splits < 0, max(splits[0], 0), splits)
        shapes = np.array([[len(sizes), len(steps), max(depths)]])
        return Routes(splits.astype(np.uint32), starts.astype(np.uint32), steps, shapes)

    def reached(self, codes: Codes) -> Nodes:
        return np.asarray(self.routes.reached(codes)[0])

    def path(self, node: int) -> list[int]:
        """From the root down to this node."""
        return [*self.path(int(self.nodes[node, PARENT])), node] if node else [0]


class Tree(msgspec.Struct, frozen=True, dict=True, eq=False):
    branches: Branches
    counts: NDArray[np.int32]
    """Shape (nodes, codes), as are the two tables."""
    surprise: NDArray[np.float32]
    evidence: NDArray[np.float32]
    quantiles: NDArray[np.float64]
    """Shape (nodes, QUANTILES), and empty for levels."""

    @cached_property
    def usual(self) -> Floats:
        """For each node: the median or the commonest level, or NaN if most cells are blank."""
        middle = self.quantiles[:, MEDIAN] if len(self.quantiles) else self.counts[:, :-1].argmax(axis=1)
        return np.where(2 * self.counts[:, -1] > self.counts.sum(axis=1), np.nan, middle)

    @cached_property
    def rows(self) -> Floats:
        return np.asarray(np.maximum(self.counts.sum(axis=1), 1), np.float64)

    def absence(self) -> Table:
        """log(expected / actual rows) of each code if the node were like the table: the most on its path."""
        expected = np.outer(self.rows, np.maximum(self.counts[0] - 1, 0) / self.rows[0])
        absence = np.log((expected + _PRIOR) / (np.maximum(self.counts - 1, 0) + _PRIOR))
        return self._most_on_path(absence.astype(np.float32))

    def level_gaps(self) -> Table:
        """Of each code, the widest step in log rows between it and the commonest: the most on its path.

        Levels that are merely rare thin out step by step. Slips lie far below the last real level.
        """
        order = np.argsort(-self.counts, axis=1, kind="stable")
        ranked = np.log(np.maximum(np.take_along_axis(self.counts, order, axis=1), 1))
        steps = -np.diff(ranked, axis=1, prepend=ranked[:, :1])
        gaps = np.empty(self.counts.shape, np.float32)
        np.put_along_axis(gaps, order, np.maximum.accumulate(steps, axis=1), axis=1)
        return self._most_on_path(gaps)

    def _most_on_path(self, table: Table) -> Table:
        for _ in range(self.branches.routes.shapes[0, 2]):
            table[1:] = np.maximum(table[1:], table[self.branches.nodes[1:, PARENT]])
        return table

    def strays(self) -> Floats:
        """For each node, the log share of its rows whose code at most one other row there has."""
        return np.asarray(np.log(((self.counts * (self.counts <= 2)).sum(axis=1) + _PRIOR) / self.rows))

    def gain(self) -> float:
        """The nats for each row by which the deepest nodes predict the feature better than the root."""
        better = (self.surprise[0] - self.surprise).astype(np.float64)
        steps = better[1:] - better[self.branches.nodes[1:, PARENT]]
        return float((self.counts[1:] * steps).sum() / self.rows[0])

    def check(self, size: int, sizes: list[int]) -> None:
        """That the tables have `size` codes, and the branches fit features of these `sizes`."""
        nodes = self.branches.nodes
        shapes = {table.shape for table in (self.counts, self.surprise, self.evidence)}
        parents, splits = nodes[1:, PARENT], nodes[:, SPLIT].tolist()
        if (
            shapes != {(len(nodes), size)}
            or self.branches.sizes.tolist() != [sizes[split] if split >= 0 else 0 for split in splits]
            or not ((parents >= 0) & (parents <= np.arange(len(parents)))).all()
        ):
            raise ValueError("a tree does not match its features")

    @classmethod
    def count(cls, nodes: Ints, grids: list[Grid], codes: Codes, target: int, values: Floats) -> "Tree":
        """Fill a grown tree with rows."""
        grid, parents, splits = grids[target], nodes[:, PARENT].copy(), nodes[:, SPLIT]
        branches = Branches(
            nodes, np.array([grids[split].size if split >= 0 else 0 for split in splits.tolist()])
        )
        reached = branches.reached(codes)
        counts = np.zeros((len(nodes), grid.size))
        _count(reached, codes[target], parents, counts)
        if isinstance(grid, Bins):
            surprise, evidence = bin_tables(grid, counts, parents)
            filled = counts[:, :-1].sum(axis=1)
            order = _ascending(values)
            ranks = np.floor(np.outer(filled - 1, QUANTILES) + 0.5).astype(np.int64)
            quantiles, progress = np.zeros(ranks.shape), np.zeros((2, len(nodes)), np.int64)
            _at_ranks(values[order], reached[order], parents, ranks, progress, quantiles)
        else:
            surprise, evidence = level_tables(grid, counts, parents)
            quantiles = np.empty((0, len(QUANTILES)))
        return cls(
            branches,
            counts.astype(np.int32),
            surprise.astype(np.float32),
            evidence.astype(np.float32),
            quantiles,
        )


def _ascending(values: Floats) -> Ints:
    """The places of those that are not NaN. numpy sorts NaN, and a value that most rows share, slowly."""
    filled = values[~np.isnan(values)]
    some = np.sort(filled[:: len(filled) // _FOR_MEDIAN + 1])
    middle = some[len(some) // 2] if len(some) else 0
    below, above = np.flatnonzero(values < middle), np.flatnonzero(values > middle)
    return np.concatenate(
        [below[values[below].argsort()], np.flatnonzero(values == middle), above[values[above].argsort()]]
    )


@kernel
def _count(reached: Nodes, codes: Codes, parents: Ints, counts: Floats) -> None:
    for i in range(len(reached)):
        counts[reached[i], codes[i]] += 1
    for node in range(len(parents) - 1, 0, -1):
        for code in range(counts.shape[1]):
            counts[parents[node], code] += counts[node, code]


@kernel
def _walk(codes: Codes, splits: Nodes, starts: Nodes, steps: Nodes, shapes: Ints, out: Nodes) -> None:
    for tree in range(len(shapes)):
        nodes = out[tree]
        # One level at a time for all the rows, so that the processor can overlap their look-ups.
        for _ in range(shapes[tree, 2]):
            for i in range(len(nodes)):
                nodes[i] = steps[starts[nodes[i]] + codes[splits[nodes[i]], i]]
        splits, starts, steps = splits[shapes[tree, 0] :], starts[shapes[tree, 0] :], steps[shapes[tree, 1] :]


@kernel
def _at_ranks(
    values: Floats, reached: Nodes, parents: Ints, ranks: Ints, progress: Ints, out: Floats
) -> None:
    """Of the sorted values that pass through each node, those at its `ranks`."""
    seen, found = progress[0], progress[1]
    for i in range(len(values)):
        node = np.int64(reached[i])
        while node >= 0:
            while found[node] < ranks.shape[1] and ranks[node, found[node]] == seen[node]:
                out[node, found[node]] = values[i]
                found[node] += 1
            seen[node] += 1
            node = parents[node]
