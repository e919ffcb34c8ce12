"""Choosing what a tree may split on, growing it and filling it with rows."""

from dataclasses import dataclass

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.detectors.auto.grid import Bins, Codes, Grid, Levels
from oddrow.detectors.auto.growth import LEVEL_LEAF, Binned, grow
from oddrow.detectors.auto.trees import SPLIT, Tree
from oddrow.detectors.scales import xlogx

GROWING_ROWS = 12_000
"""The rows that decide a tree's shape: more find smaller groups, but take longer. All rows are counted."""
_GROWING_CELLS, _FEWEST_GROWING = 2_000_000, 2000
"""A wide table gives fewer rows, down to so many."""
_PARENTS = 12
"""The most features that a tree may split on, so that its cost does not grow with the table's width."""
_SCREENING_STEPS, _FEWEST_SCREENING = 10_000_000, 400
"""Parents are chosen from all pairs of features, so the rows fall with the square of the width."""
_MOST_TABLE_CELLS = 1 << 17
"""Nodes times codes. It keeps each table of a tree to half a megabyte."""
_GATHERED_NATS, _GATHERED_TIMES, _GATHERED_SHARE = 3.0, 3, 0.04
"""Odd cells gather at a level if the likelihood ratio is e^3, or 20, it has three times its share of them,
and they are 4% of its rows. Looser bounds would excuse errors that cluster by chance."""


@dataclass(frozen=True)
class TreeBuilder:
    grids: list[Grid]
    codes: Codes
    """Shape (targets, rows), with the rows in random order."""
    features: int
    """How many of the first targets can be split on."""
    odd: float
    """The evidence from which a cell counts as odd."""

    def tree(self, target: int, own: int, values: Floats) -> Tree:
        """The tree of a target with these values, given all features but `own`."""
        parents = others = np.delete(np.arange(self.features), own)
        if len(parents) > _PARENTS:
            _, gains = grow(self._screening, target, parents, -1, 1)
            parents = parents[np.argsort(-gains, kind="stable")[:_PARENTS]]

        def build(parents: Ints, first: int) -> Tree:
            most = _MOST_TABLE_CELLS // self.grids[target].size
            nodes, _ = grow(self._growing, target, parents, first, most)
            return Tree.count(nodes, self.grids, self.codes, target, values)

        tree = build(parents, -1)
        first = self._minority(tree, target, others)
        return tree if first is None else build(np.append(parents, first), first)

    def _minority(self, tree: Tree, target: int, others: Ints) -> int | None:
        """A category with a level at which odd cells gather: a small group, which needs its own branch."""
        codes = self._growing.codes
        odd = tree.evidence[tree.branches.reached(codes), codes[target]] > self.odd
        best, chosen, total = _GATHERED_NATS, None, odd.sum()
        for feature in others.tolist():
            if total > 1 and isinstance(self.grids[feature], Levels):
                rows = np.bincount(codes[feature])
                here = np.bincount(codes[feature], odd).astype(np.float64)
                share = (rows / len(odd)).clip(1e-9, 1 - 1e-9)
                # The log-likelihood ratio against odd cells falling evenly, with Bonferroni's penalty.
                ratio = xlogx(here) + xlogx(total - here) - xlogx(total) - here * np.log(share)
                ratio -= (total - here) * np.log1p(-share) + np.log(len(rows))
                least = np.maximum(_GATHERED_TIMES * total * share, _GATHERED_SHARE * rows)
                gathered = ratio[(rows >= LEVEL_LEAF) & (here >= least)]
                if gathered.max(initial=0) > best:
                    best, chosen = gathered.max(), feature
        return None if chosen == tree.branches.nodes[0, SPLIT] else chosen

    @cached_property
    def _growing(self) -> Binned:
        rows = min(GROWING_ROWS, max(_FEWEST_GROWING, _GROWING_CELLS // self.features))
        sizes = np.array([grid.size for grid in self.grids])
        return Binned.of(self.codes[:, :rows], sizes, np.array([isinstance(g, Bins) for g in self.grids]))

    @cached_property
    def _screening(self) -> Binned:
        rows = max(_FEWEST_SCREENING, _SCREENING_STEPS // self.features**2)
        return self._growing._replace(codes=np.ascontiguousarray(self._growing.codes[:, :rows]))
