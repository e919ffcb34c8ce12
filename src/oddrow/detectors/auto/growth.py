"""Growing the small tree that predicts one feature from the others."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.auto.grid import Codes
from oddrow.detectors.compiled import kernel, part
from oddrow.detectors.scales import xlogx

Indices = NDArray[np.uint32]
"""Unsigned, so that an index needs no check for counting from the end."""

DEPTH = 6
"""A reason states a condition for each step down, so a deeper tree would be hard to read."""
LEAF, LEVEL_LEAF = 16, 6
"""The fewest rows on each side of a cut, and at a level that gets a branch. Fewer would fit noise."""
SHRINKAGE = 8.0
"""How many rows' worth of its parent's table goes into a node's. That is a third of a leaf of LEAF rows."""
_LEAST_GAIN, _LEAST_GAIN_A_ROW = 3.0, 0.001
"""In nats. A split must make its node e^3, or 20, times as likely, and a large node more."""
_CUT_SHARE, _CUT_COST = 0.95, 1.0
"""A cut's gain is discounted, since it was the best of many, and a level makes the plainer reason."""
_LEFT_OUT = 0.99
"""Leave-one-out takes not quite the whole row, so that a class of one row has a probability above 0."""
_TIED = 1e-9
"""Of cuts or parents that differ only by rounding, the first is taken."""
_CLASS_QUANTILES = np.array([0.02, 0.1, 0.28, 0.5, 0.72, 0.9, 0.98])
"""A number is predicted as one of the eight classes between these, which are finer in the tails."""


class Binned(NamedTuple):
    """The rows that trees are grown on."""

    codes: Codes
    """Shape (targets, rows)."""
    sizes: Ints
    ordered: Bools
    """For each target: its number of codes, and whether they are bins rather than levels."""
    nlogn: Floats
    """n log n for every count of rows."""

    @classmethod
    def of(cls, codes: Codes, sizes: Ints, ordered: Bools) -> Self:
        return cls(np.ascontiguousarray(codes), sizes, ordered, xlogx(np.arange(codes.shape[1] + 2.0)))


class _Scratch(NamedTuple):
    """Working memory, since a kernel cannot make its own."""

    rows: Indices
    """Ordered so that each node's rows lie together."""
    spans: Ints
    """For each node: where its rows start and stop, and its depth."""
    classes: Indices
    """The target's class in each row of the node that is being split."""
    table: Indices
    """That node's rows for each code of a parent and each class."""
    tallies: Ints


def grow(data: Binned, target: int, parents: Ints, first: int, most: int) -> tuple[Ints, Floats]:
    """A tree of at most `most` nodes, and the gain of splitting its root on each of the features `parents`.

    A node is four numbers: the node above it, the feature that it splits on or -1, and the range of codes
    that lead to it. The root splits on `first`, if that is not -1. Nodes come before their children.
    """
    count, widest = data.codes.shape[1], int(data.sizes[parents].max(initial=data.sizes[target]))
    nodes, gains = np.full((most, 4), -1), np.zeros(len(parents))
    scratch = _Scratch(
        rows=np.arange(count, dtype=np.uint32),
        spans=np.zeros((most, 3), np.int64),
        classes=np.empty(count, np.uint32),
        table=np.zeros(widest * data.sizes[target], np.uint32),
        tallies=np.zeros((4, widest + 1), np.int64),
    )
    scratch.spans[0, 1] = count
    grown = _grow(data, target, parents, first, scratch, nodes, gains)
    return nodes[:grown].copy(), gains


@kernel
def _grow(
    data: Binned, target: int, parents: Ints, first: int, scratch: _Scratch, nodes: Ints, gains: Floats
) -> int:
    """Fills `nodes` and `gains`, breadth first. Gives the number of nodes."""
    codes, sizes, ordered, nlogn = data
    rows, spans, classes, table, tallies = scratch
    at_code, totals, left, starts = tallies[0], tallies[1], tallies[2], tallies[3]
    grown = 1
    for node in range(len(nodes)):
        if node == grown:
            break
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        if depth == DEPTH or stop - start < 2 * LEAF:
            continue
        own = rows[start:stop]
        kinds = _classify(codes[target], own, sizes[target], ordered[target], at_code, classes, totals)
        if node and kinds == 1:
            continue
        best, feature, cut = _LEAST_GAIN + _LEAST_GAIN_A_ROW * len(own), -1, 0
        for place in range(len(parents)):
            parent = parents[place]
            cells, size = codes[parent], sizes[parent]
            for i in range(len(own)):
                code = cells[own[i]]
                at_code[code] += 1
                table[np.uint32(code * kinds + classes[i])] += 1
            at = _cut(table, at_code, size, kinds, totals, len(own), left, nlogn) if ordered[parent] else -1
            gain = _gain(table, at_code, size, kinds, totals, len(own), at)
            if node == 0:
                gains[place] = gain
                if parent == first and kinds > 1:
                    gain = math.inf
            if gain > best + _TIED:
                best, feature, cut = gain, parent, at
        if feature < 0:
            continue

        # A counting sort by code. The classes are no longer needed, so their array serves as the buffer.
        cells, blank = codes[feature], sizes[feature] - 1
        for i in range(len(own)):
            classes[i] = own[i]
            at_code[cells[own[i]]] += 1
        starts[0] = starts[1] = start
        for code in range(blank):
            starts[code + 2], at_code[code] = starts[code + 1] + at_code[code], 0
        at_code[blank] = 0
        for i in range(len(own)):
            after = cells[classes[i]] + 1
            rows[starts[after]] = classes[i]
            starts[after] += 1

        # The branches are both sides of a cut, or each level but the pool; and the blanks.
        low = 0
        while low <= blank and grown < len(nodes):
            high = low + 1 if cut < 0 or low == blank else cut if low < cut else blank
            if starts[high] - starts[low] >= LEVEL_LEAF and (cut >= 0 or high != blank):
                nodes[node, 1] = feature
                nodes[grown, 0], nodes[grown, 2], nodes[grown, 3] = node, low, high
                spans[grown, 0], spans[grown, 1], spans[grown, 2] = starts[low], starts[high], depth + 1
                grown += 1
            low = high
    return grown


@part
def _classify(
    codes: Codes, rows: Indices, size: int, ordered: bool, at_code: Ints, classes: Indices, totals: Ints
) -> int:
    """Number the rows' classes from 0 and count each. Gives how many there are, and leaves `at_code` zero."""
    for i in range(len(rows)):
        at_code[codes[rows[i]]] += 1
    kinds, below, last, filled = 0, 0, -1, len(rows) - at_code[size - 1]
    for code in range(size):
        here = at_code[code]
        if here:
            group = code + size
            if ordered and code < size - 1:
                group, middle = 0, (below + here / 2) / filled
                while group < len(_CLASS_QUANTILES) and middle > _CLASS_QUANTILES[group]:
                    group += 1
            if group != last:
                totals[kinds], last, kinds = 0, group, kinds + 1
            totals[kinds - 1] += here
            at_code[code], below = kinds - 1, below + here
    for i in range(len(rows)):
        classes[i] = at_code[codes[rows[i]]]
    for code in range(size):
        at_code[code] = 0
    return kinds


@part
def _cut(
    table: Indices, at_code: Ints, size: int, kinds: int, totals: Ints, rows: int, left: Ints, nlogn: Floats
) -> int:
    """The code below which to part the rows for the least entropy, or 0 if there is none.

    `table` has the rows of each code and class. Those of each side are moved to the side's lowest code.
    """
    blank = size - 1
    best, cut, below, last, filled = -math.inf, 0, 0, 0, rows - at_code[blank]
    for k in range(kinds):
        left[k] = 0
    for code in range(blank):
        if at_code[code]:
            fit = -nlogn[below] - nlogn[filled - below]
            for k in range(kinds):
                right = totals[k] - table[np.uint32(blank * kinds + k)] - left[k]
                fit += nlogn[np.uint32(left[k])] + nlogn[np.uint32(right)]
                left[k] += table[np.uint32(code * kinds + k)]
            if fit > best + _TIED and LEAF <= below <= filled - LEAF:
                best, cut = fit, (last + 1 + code) // 2
            below, last = below + at_code[code], code
    for code in range(blank):
        side = 0 if code < cut else cut
        if at_code[code] and code != side:
            at_code[side], at_code[code] = at_code[side] + at_code[code], 0
            for k in range(kinds):
                table[np.uint32(side * kinds + k)] += table[np.uint32(code * kinds + k)]
                table[np.uint32(code * kinds + k)] = 0
    return cut


@part
def _gain(table: Indices, at_code: Ints, size: int, kinds: int, totals: Ints, rows: int, cut: int) -> float:
    """The leave-one-out log-likelihood that a branch for each code adds. Leaves both tallies zero."""
    gain = 0.0
    for code in range(size):
        here = at_code[code]
        if here:
            has_branch, at_code[code] = here >= LEVEL_LEAF and (cut >= 0 or code != size - 2), 0
            for k in range(kinds):
                cell = np.uint32(code * kinds + k)
                alike, table[cell] = table[cell], 0
                if alike and has_branch:
                    before = (totals[k] - _LEFT_OUT) / (rows - _LEFT_OUT)
                    after = (alike - 1 + SHRINKAGE * before) / (here - 1 + SHRINKAGE)
                    gain += alike * math.log(after / before)
    return gain * _CUT_SHARE - _CUT_COST if cut >= 0 else gain
