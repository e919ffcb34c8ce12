"""A cell among the rows of its node, in its feature's tree and in the trees of relations."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from oddrow.checks.cells.scene import Scene, Selection, runs
from oddrow.checks.cells.witnesses.base import Testimony, log_share
from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.auto.grid import Bins, Codes
from oddrow.detectors.auto.relations import Relation
from oddrow.detectors.auto.trees import SPLIT, Nodes
from oddrow.detectors.compiled import kernel

_FACTORS = np.array([-1, 1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 1e1, 1e2, 1e3])[:, None]
"""What undoes a wrong sign, and the powers of ten that slips commonly are."""
_APART = ("node gap", "node gap share", "node reach")


def in_trees(scene: Scene, which: Ints, features: Ints, rows: Ints) -> Testimony:
    """Of the cells `which` of a selection, sorted by their features."""
    counted, binned = np.empty((12, len(rows))), np.full((10, len(rows)), np.nan)
    values, gaps = scene.parsed.encoded.values[features, rows], np.full((2, len(rows)), np.nan)
    for feature, own in runs(features):
        tree, grid = scene.conditionals.trees[feature], scene.conditionals.grids[feature]
        nodes, codes = scene.nodes[feature][rows[own]], scene.coded.codes[feature][rows[own]]
        starts = nodes.astype(np.int64) * grid.size
        at, split = starts + codes, int(tree.branches.nodes[0, SPLIT])
        counted[:10, own] = [
            *(
                table.take(places)
                for table in (tree.evidence, tree.surprise, tree.counts)
                for places in (at, codes)
            ),
            tree.absence.take(at),
            *(table.take(nodes) for table in (tree.rows, tree.commonest, tree.strays)),
        ]
        counted[10, own], counted[11, own] = tree.gain, split >= 0 and scene.schema.features[split].discrete
        if isinstance(grid, Bins):
            undone = starts + grid.edges.searchsorted(_FACTORS * values[own], "right")
            evidence, low, _, median, _, high = tree.evidence.take(undone), *tree.quantiles[nodes].T
            least = tree.surprise.take(undone).min(axis=0)
            binned[:7, own] = (
                evidence[0],
                evidence[1:].min(axis=0),
                least,
                low,
                median,
                high,
                grid.beyond(values[own]),
            )
            binned[7:, own] = apart_in_node(tree.counts, grid, nodes, codes)
        else:
            gaps[:, own] = tree.level_gaps.take([at, codes])
    (
        evidence,
        marginal,
        surprise,
        root_surprise,
        alike,
        root_alike,
        absence,
        size,
        commonest,
        strays,
        gain,
        by_level,
    ) = counted
    yield which, {
        "node evidence": evidence,
        "marginal evidence": marginal,
        "surprise": surprise,
        "contrast": surprise - root_surprise,
        "node rows": np.log(size),
        "node alike": np.log(np.maximum(alike, 1)),
        "node impurity": np.log((size - commonest + 0.5) / size),
        "absence": absence,
        "node strays": strays,
        "node share of code": np.log(np.maximum(alike - 0.5, 0.5) / np.maximum(root_alike, 1)),
        "split by level": by_level,
        "tree gain": gain,
        "level gap": gaps[0],
        "marginal level gap": gaps[1],
    }  # fmt: skip
    binned[:, np.isnan(values)] = np.nan
    negated, rescaled, least, low, median, high, beyond, *apart = binned
    yield which, {
        "evidence negated": negated,
        "evidence rescaled": rescaled,
        "evidence undone": np.log1p(evidence) - np.log1p(np.minimum(negated, rescaled)),
        "surprise undone": surprise - least,
        "past the last bin": beyond,
        # In halves, so that no difference overflows.
        "node distance": np.arcsinh((values / 2 - median / 2) / (high / 2 - low / 2)),
        "node ratio": np.log(values / median),
        **_named("", np.array(apart)),
    }  # fmt: skip


def in_relations(cells: Selection) -> Testimony:
    """Of the cells whose first feature is a relation's target or one of its terms."""
    scene, relations = cells.scene, cells.scene.conditionals.relations
    selected = {scene.feature(column): own for column, own in cells.by_column}
    as_target = np.full((10, len(cells)), np.nan)
    for place, relation in enumerate(relations):
        target, residuals = len(scene.schema.features) + place, scene.coded.residuals[place]
        if (run := selected.get(relation.target)) is not None:
            tree, grid, rows = (
                scene.conditionals.trees[target],
                cast(Bins, scene.conditionals.grids[target]),
                cells.rows[run],
            )
            nodes, codes = scene.nodes[target][rows], scene.coded.codes[target][rows]
            low, _, median, _, high = tree.quantiles[nodes].T
            errors, spread = residuals[rows] - median, np.maximum(high - low, relation.finest)
            distance, values = np.abs(errors) / spread, cells.values[run]
            changes = np.log(_FACTORS[1:]) if relation.logged[0] else (_FACTORS - 1) * values
            undone = np.abs(errors + changes).min(axis=0) / spread
            as_target[:3, run] = tree.evidence[nodes, codes], tree.surprise[nodes, codes], np.log1p(distance)
            as_target[3, run] = relation.tight
            as_target[4, run] = _share_past_prediction(scene, relation, rows, errors)
            as_target[5:7, run] = np.log1p(undone), np.log1p(distance) - np.log1p(undone)
            as_target[7:, run] = apart_in_node(tree.counts, grid, nodes, codes)
    as_target[0, np.isnan(as_target[2])] = np.nan
    names = (
        "relation evidence",
        "relation surprise",
        "relation distance",
        "relation tight",
        "share past prediction",
        "relation distance left",
        "relation distance undone",
        "term evidence",
        "least term evidence",
    )
    yield (
        slice(None),
        {
            **dict(zip(names, [*as_target[:7], *_as_term(cells)], strict=True)),
            **_named("relation ", as_target[7:]),
        },
    )


def _as_term(cells: Selection) -> Floats:
    """The most and the least evidence of the relations that each cell is a term of. NaN if none applies."""
    scene, found = cells.scene, np.full((2, len(cells)), np.nan)
    (rows, places), using = np.unique(cells.rows, return_inverse=True), scene.conditionals.using
    evidence = np.empty((len(scene.conditionals.relations), len(rows)), np.float32)
    for place in {place for column, _ in cells.by_column for place in using.get(scene.feature(column), ())}:
        evidence[place] = scene.coded.evidence(len(scene.schema.features) + place, rows)
        evidence[place, np.isnan(scene.coded.residuals[place][rows])] = np.nan
    for column, own in cells.by_column:
        if relations := using.get(scene.feature(column)):
            among = evidence[np.array(relations)[:, None], places[own]]
            found[:, own] = np.fmax.reduce(among), np.fmin.reduce(among)
    return found


def _share_past_prediction(scene: Scene, relation: Relation, rows: Ints, errors: Floats) -> Floats:
    """Of the target's values, on the nearer side. A prediction beyond them all says little against a cell."""
    values, grid = (
        scene.parsed.encoded.values[relation.target, rows],
        scene.conditionals.grids[relation.target],
    )
    predicted = values * np.exp(-errors) if relation.logged[0] else values - errors
    counts = scene.conditionals.trees[relation.target].counts[0, :-1]
    past = np.minimum(counts.cumsum(), counts[::-1].cumsum()[::-1])
    return log_share(past[cast(Bins, grid).edges.searchsorted(predicted, "right")], counts.sum()) + 0 * errors


def _named(prefix: str, apart: Floats) -> dict[str, Floats]:
    return {prefix + name: each for name, each in zip(_APART, np.log(apart), strict=True)}


def apart_in_node(counts: NDArray[np.int32], grid: Bins, nodes: Nodes, codes: Codes) -> Floats:
    """For each cell: 1 plus the widest empty stretch between it and its node's median, the node's share
    beyond that, and 1 plus its distance from the median. Lengths are in the node's 15% to 85% range."""
    apart = np.empty((len(_APART), len(nodes)))
    _fill_apart(counts, grid.places, grid.blurs, nodes, codes, apart)
    return apart


@kernel
def _fill_apart(
    counts: NDArray[np.int32], places: Floats, blurs: Floats, nodes: Nodes, codes: Codes, apart: Floats
) -> None:
    bins = counts.shape[1] - 1
    for i in range(len(nodes)):
        node, own = int(nodes[i]), int(codes[i])
        rows = below = low = median = high = 0
        for code in range(bins):
            rows += counts[node, code]
        for code in range(bins - 1):
            below += counts[node, code]
            low, median, high = (
                low + (below < 0.15 * rows),
                median + (below < 0.5 * rows),
                high + (below < 0.85 * rows),
            )
        step = 1 if own > median else -1
        beyond, widest, cut_off, last = 0, 0.0, rows, median
        for code in range(median + step, bins if step > 0 else -1, step):
            beyond += counts[node, code]
        for code in range(median + step, min(own, bins - 1) + step, step):
            if counts[node, code] > 0 or code == own:
                if abs(places[code] - places[last]) > widest:
                    widest, cut_off = abs(places[code] - places[last]), beyond
                beyond, last = beyond - counts[node, code], code
        spread = places[high] - places[low] + blurs[median] if own < bins else np.nan
        apart[0, i], apart[2, i] = 1 + widest / spread, 1 + abs(places[last] - places[median]) / spread
        apart[1, i] = (cut_off - 0.5 if cut_off > 1 else 0.5) / (rows + (rows == 0)) + 0 * spread
