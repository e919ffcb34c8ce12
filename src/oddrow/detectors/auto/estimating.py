"""Learning the conditionals: bins, then a tree for each feature, then relations with trees of their own."""

import numpy as np

from oddrow.core.arrays import Floats
from oddrow.core.encoded import Encoded, Feature
from oddrow.core.threads import for_each
from oddrow.detectors.auto.builder import GROWING_ROWS, TreeBuilder
from oddrow.detectors.auto.conditionals import Conditionals
from oddrow.detectors.auto.grid import Bins, Codes, Grid, Levels
from oddrow.detectors.auto.regression import Search, with_offsets_from
from oddrow.detectors.auto.relations import Formulas, Relation, Scaled
from oddrow.detectors.auto.trees import SPLIT, Tree

_RELATION_ROWS = 3000
"""Hundreds for each of a relation's weights."""
_ROUND_THE_CLOCK = 20
"""Times of day wrap around if their 5% and 95% quantiles are so many hours apart. Uniform ones have 21.6."""
_MOST_ALIKE = 0.5
"""A number with more of its rows in one bin would fit any relation, and gets none."""
_TOP_NODES = 4
"""A relation's category is sought among the first splits of its number's tree, which matter most."""


def learn_conditionals(rows: Encoded) -> Conditionals:
    """`rows` are in random order, since the costlier steps use only the first of them."""
    share, first = len(rows) / (rows.table_rows or len(rows)), rows.values[:, :GROWING_ROWS]

    def grid(feature: Feature, values: Floats) -> Grid:
        return Levels.learn(feature, share) if feature.discrete else Bins.learn(values)

    grids = for_each(grid, rows.features, first)
    binned = Conditionals(grids, [], [])
    codes = binned.code(rows).codes
    builder = TreeBuilder(grids, codes, len(grids), binned.odd)
    trees = for_each(builder.tree, range(len(grids)), range(len(grids)), rows.values)

    for feature, tree in zip(rows.features, trees, strict=True):
        if feature.cyclic:
            _join_ends(tree)

    relations = _relations(rows, codes, grids, trees)
    _, residuals = Formulas(relations).apply(first, np.ascontiguousarray(codes[:, :GROWING_ROWS]), {})
    targets = grids + for_each(Bins.learn, residuals, [relation.finest for relation in relations])
    coded = Conditionals(targets, relations, []).code(rows)
    builder = TreeBuilder(targets, coded.codes, len(grids), binned.odd)
    own = [relation.target for relation in relations]
    trees += for_each(builder.tree, range(len(grids), len(targets)), own, coded.residuals)
    for tree in trees[len(grids) :]:
        tree.evidence[:, -1] = 0  # A relation that cannot be worked out is no evidence.

    return Conditionals(targets, relations, trees)


def _relations(rows: Encoded, codes: Codes, grids: list[Grid], trees: list[Tree]) -> list[Relation]:
    """Each number's relation, if it has one, within the levels of the first category in its tree."""
    values, numbers = rows.values, np.flatnonzero([not (f.discrete or f.cyclic) for f in rows.features])
    if len(numbers) < 2:
        return []
    search = Search(Scaled(values[:, :_RELATION_ROWS]), codes[:, :_RELATION_ROWS], grids, numbers)

    def best(place: int, target: int) -> Relation | None:
        if trees[target].counts[0].max() > _MOST_ALIKE * codes.shape[1]:
            return None
        splits = trees[target].branches.nodes[:_TOP_NODES, SPLIT].tolist()
        return search.best(place, next((s for s in splits if s >= 0 and rows.features[s].discrete), -1))

    found = for_each(best, range(len(numbers)), numbers.tolist())
    return with_offsets_from(list(filter(None, found)), values, codes)


def _join_ends(tree: Tree) -> None:
    """Hours wrap around, so the first and last bins are neighbours. Each bin between adds a nat."""
    filled = np.flatnonzero(tree.counts[0, :-1])
    if len(filled) and tree.quantiles[0, -1] - tree.quantiles[0, 0] >= _ROUND_THE_CLOCK:
        evidence, steps = tree.evidence[:, filled[0] : filled[-1] + 1], np.arange(filled[-1] + 1 - filled[0])
        evidence[:] = np.minimum(
            evidence, np.minimum(evidence[:, -1:] + 1 + steps, evidence[:, :1] + 1 + steps[::-1])
        )
