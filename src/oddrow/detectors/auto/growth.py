"""Growing the small tree that predicts one feature from the others."""

import math

import numpy as np

from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.auto.grid import Codes
from oddrow.detectors.compiled import kernel

DEPTH = 6
LEAF = 16
LEVEL_LEAF = 6
"""The fewest rows on each side of a cut, and at a level that gets a branch."""
SHRINKAGE = 8.0
"""How many rows' worth of its parent's table goes into a node's."""
_CLASS_QUANTILES = (0.02, 0.1, 0.28, 0.5, 0.72, 0.9, 0.98)


@kernel
def grow(
    codes: Codes,
    sizes: Ints,
    ordered: Bools,
    xlogx: Floats,
    target: int,
    parents: Ints,
    first: int,
    most: int,
) -> Ints:
    """A row for each node: its parent, the feature that it splits on or -1, and the codes that lead to it.

    The root splits on `first`, if that is not -1. Parents come before their children.
    """
    nodes, spans = np.full((most, 4), -1), np.zeros((most, 3), np.int64)
    rows, grown = np.arange(codes.shape[1]), 1
    spans[0, 1] = len(rows)
    for node in range(most):
        start, stop, depth = spans[node]
        if node == grown:
            break
        if depth == DEPTH or stop - start < 2 * LEAF:
            continue
        own = rows[start:stop]
        classes, totals = _classes(codes[target], own, sizes[target], ordered[target])
        if totals.max() == len(own):
            continue
        best, feature, cut = 3 + 0.001 * len(own), -1, 0
        for parent in parents:
            gain, at = _gain(codes[parent], own, sizes[parent], ordered[parent], classes, totals, xlogx)
            if node == 0 and parent == first:
                gain = np.inf
            if gain > best:
                best, feature, cut = gain, parent, at
        if feature < 0:
            continue
        own[:], starts = _sorted_by(codes[feature], own, sizes[feature], own)
        for low, high in _branches(starts, cut):
            if grown < most:
                nodes[node, 1] = feature
                nodes[grown, 0], nodes[grown, 2], nodes[grown, 3] = node, low, high
                spans[grown, 0], spans[grown, 1] = start + starts[low], start + starts[high]
                spans[grown, 2] = depth + 1
                grown += 1
    return nodes[:grown].copy()


@kernel
def root_gains(
    codes: Codes, sizes: Ints, ordered: Bools, xlogx: Floats, target: int, parents: Ints
) -> Floats:
    """How much each of `parents` tells about the target on its own."""
    rows, gains = np.arange(codes.shape[1]), np.empty(len(parents))
    classes, totals = _classes(codes[target], rows, sizes[target], ordered[target])
    for place, parent in enumerate(parents):
        gains[place] = _gain(codes[parent], rows, sizes[parent], ordered[parent], classes, totals, xlogx)[0]
    return gains


@kernel
def _classes(codes: Codes, rows: Ints, size: int, ordered: bool) -> tuple[Ints, Ints]:
    """The rows' codes renumbered from 0, bins being merged between quantiles, and the rows in each class."""
    counts, renumbered = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for row in rows:
        counts[codes[row]] += 1
    totals, found, below, last = np.zeros(size, np.int64), 0, 0, -1
    for code in range(size):
        if counts[code]:
            group = code + size
            if ordered and code < size - 1:
                group, middle = 0, (below + counts[code] / 2) / (len(rows) - counts[-1])
                for quantile in _CLASS_QUANTILES:
                    group += middle > quantile
            found, last, below = found + (group != last), group, below + counts[code]
            renumbered[code] = found - 1
            totals[found - 1] += counts[code]
    classes = np.empty(len(rows), np.int64)
    for i, row in enumerate(rows):
        classes[i] = renumbered[codes[row]]
    return classes, totals[:found]


@kernel
def _sorted_by(codes: Codes, rows: Ints, size: int, items: Ints) -> tuple[Ints, Ints]:
    """`items` in the order of their rows' codes, and where each code starts."""
    starts, result = np.zeros(size + 2, np.int64), np.empty(len(rows), np.int64)
    for row in rows:
        starts[codes[row] + 2] += 1
    for code in range(size):
        starts[code + 2] += starts[code + 1]
    for i, row in enumerate(rows):
        result[starts[codes[row] + 1]] = items[i]
        starts[codes[row] + 1] += 1
    return result, starts[:-1]


@kernel
def _branches(starts: Ints, cut: int) -> list[tuple[int, int]]:
    """Ranges of codes: both sides of a cut, or each level but the pool if `cut` is -1; and the blanks."""
    blank = len(starts) - 2
    ranges = [(code, code + 1) for code in range(blank - 1)] if cut < 0 else [(0, cut), (cut, blank)]
    ranges.append((blank, blank + 1))
    return [(low, high) for low, high in ranges if starts[high] - starts[low] >= LEVEL_LEAF]


@kernel
def _best_cut(classes: Ints, starts: Ints, kinds: int, xlogx: Floats) -> int:
    """The code below which to part sorted rows for the least entropy. 0 if there is none."""
    filled = starts[-2]
    left, right = np.zeros(kinds, np.int64), np.zeros(kinds, np.int64)
    for i in range(filled):
        right[classes[i]] += 1
    best, cut, change = -np.inf, 0, 0.0
    for code in range(len(starts) - 3):
        for k in classes[starts[code] : starts[code + 1]]:
            change += xlogx[left[k] + 1] - xlogx[left[k]] + xlogx[right[k] - 1] - xlogx[right[k]]
            left[k] += 1
            right[k] -= 1
        below = starts[code + 1]
        if below > starts[code] and LEAF <= below <= filled - LEAF:
            fit = change - xlogx[below] - xlogx[filled - below]
            if fit > best:
                following = code + 1
                while starts[following + 1] == below:
                    following += 1
                best, cut = fit, (code + 1 + following) // 2
    return cut


@kernel
def _gain(
    codes: Codes, rows: Ints, size: int, ordered: bool, classes: Ints, totals: Ints, xlogx: Floats
) -> tuple[float, int]:
    """The leave-one-out log-likelihood that a split on this feature adds, and its cut."""
    classes, starts = _sorted_by(codes, rows, size, classes)
    cut = _best_cut(classes, starts, len(totals), xlogx) if ordered else -1
    gain, counts = 0.0, np.zeros(len(totals), np.int64)
    for low, high in _branches(starts, cut):
        branch = classes[starts[low] : starts[high]]
        for k in branch:
            counts[k] += 1
        for k in branch:
            if counts[k]:
                before = (totals[k] - 0.99) / (len(rows) - 0.99)
                after = (counts[k] - 1 + SHRINKAGE * before) / (len(branch) - 1 + SHRINKAGE)
                gain += counts[k] * math.log(after / before)
                counts[k] = 0
    # A cut was the best of many, and a level makes the plainer reason.
    return gain * 0.95 - 1 if ordered else gain, cut
