"""A cell among the rows of its node, in its feature's tree and in the trees of relations."""

import numpy as np
from numpy.typing import NDArray

from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import Testimony, log_share
from oddrow.core.arrays import Floats, Ints, matches
from oddrow.detectors.auto.grid import Codes
from oddrow.detectors.compiled import kernel

_FACTORS = np.array([-1, 1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 1e1, 1e2, 1e3])[:, None]
"""What undoes a wrong sign, and the powers of ten that slips commonly are."""
_APART = ("node gap", "node gap share", "node reach")


def in_trees(scene: Scene, which: Ints, features: Ints, rows: Ints) -> Testimony:
    """Of the cells `which` of a selection."""
    forest, coder = scene.conditionals.forest, scene.conditionals.coder
    nodes, codes = scene.coded.at(features, rows)
    node, first = forest.node(features, nodes), forest.entry(features, nodes, 0)
    places = np.array([first + codes, forest.entry(features, 0, codes)])
    (evidence, marginal), (surprise, root_surprise), (alike, root_alike), (gap, marginal_gap) = (
        table.take(places).astype(np.float64)
        for table in (forest.evidence, forest.surprise, forest.counts, forest.level_gaps)
    )
    (size, commonest, strays), split = forest.crowds.take(node, axis=1), forest.first_splits[features]
    yield which, {
        "node evidence": evidence,
        "marginal evidence": marginal,
        "surprise": surprise,
        "contrast": surprise - root_surprise,
        "node rows": np.log(size),
        "node alike": np.log(np.maximum(alike, 1)),
        "node impurity": np.log((size - commonest + 0.5) / size),
        "absence": forest.absence.take(places[0]),
        "node strays": strays,
        "node share of code": np.log(np.maximum(alike - 0.5, 0.5) / np.maximum(root_alike, 1)),
        "split by level": (split >= 0) & ~coder.binned[split],
        "tree gain": forest.gains[features],
        "level gap": gap,
        "marginal level gap": marginal_gap,
    }  # fmt: skip
    values = scene.parsed.encoded.values[features, rows]
    own = np.flatnonzero(coder.binned[features] & ~np.isnan(values))
    features, values, first = features[own], values[own], first[own]
    undone = first + coder.bins(features, _FACTORS * values)[0]
    repaired = forest.evidence.take(undone).astype(np.float64)
    low, _, median, _, high = forest.quantiles[node[own]].T
    yield which[own], {
        "evidence negated": repaired[0],
        "evidence rescaled": repaired[1:].min(axis=0),
        "evidence undone": np.log1p(evidence[own]) - np.log1p(repaired.min(axis=0)),
        "surprise undone": surprise[own] - forest.surprise.take(undone).min(axis=0),
        "past the last bin": coder.bins(features, values)[1],
        # In halves, so that no difference overflows.
        "node distance": np.arcsinh((values / 2 - median / 2) / (high / 2 - low / 2)),
        "node ratio": np.log(values / median),
        **_apart("", scene, features, first, codes[own]),
    }  # fmt: skip


def as_targets(cells: Selection) -> Testimony:
    """Of the cells whose first feature has a relation."""
    scene, forest, formulas = cells.scene, cells.scene.conditionals.forest, cells.scene.conditionals.formulas
    count = len(scene.schema.features)
    related = np.full(count + 1, -1)
    related[formulas.targets] = np.arange(len(formulas.targets))
    which = np.flatnonzero(related[cells.features] >= 0)
    places, rows, values = related[cells.features[which]], cells.rows[which], cells.values[which]
    targets, logged = count + places, formulas.logged[places]
    nodes, codes = scene.coded.at(targets, rows)
    first, (low, _, median, _, high) = (
        forest.entry(targets, nodes, 0),
        forest.quantiles[forest.node(targets, nodes)].T,
    )
    errors = scene.coded.residuals[places, rows] - median
    spread = np.maximum(high - low, formulas.finest[places])
    changes = np.where(logged, np.log(_FACTORS), (_FACTORS - 1) * values)
    distance, left = np.log1p(np.array([np.abs(errors), np.fmin.reduce(np.abs(errors + changes))]) / spread)
    predicted = np.where(logged, values * np.exp(-errors), values - errors)
    yield which, {
        "relation evidence": np.where(np.isnan(distance), np.nan, forest.evidence.take(first + codes)),
        "relation surprise": forest.surprise.take(first + codes),
        "relation distance": distance,
        "relation tight": formulas.tight[places],
        "share past prediction": _share_past(scene, cells.features[which], predicted) + 0 * errors,
        "relation distance left": left,
        "relation distance undone": distance - left,
        **_apart("relation ", scene, targets, first, codes),
    }  # fmt: skip


def as_terms(cells: Selection) -> Testimony:
    """The most and the least evidence of the relations that a cell's first feature is a term of."""
    coded, formulas = cells.scene.coded, cells.scene.conditionals.formulas
    which, uses = matches(formulas.terms, cells.features)
    places, rows, starts = formulas.users[uses], cells.rows[which], np.flatnonzero(np.diff(which, prepend=-1))
    evidence = coded.evidence(len(cells.scene.schema.features) + places, rows)
    evidence[np.isnan(coded.residuals[places, rows])] = np.nan
    yield which[starts], {
        "term evidence": np.fmax.reduceat(evidence, starts),
        "least term evidence": np.fmin.reduceat(evidence, starts),
    }  # fmt: skip


def _share_past(scene: Scene, features: Ints, predicted: Floats) -> Floats:
    """Of a feature's values, on the nearer side. A prediction beyond them all says little against a cell."""
    below = scene.conditionals.forest.rows_below
    bins, _ = scene.conditionals.coder.bins(features, predicted)
    rows = below[features, scene.conditionals.coder.last[features] + 1]
    return log_share(np.minimum(below[features, bins + 1], rows - below[features, bins]), rows)


def _apart(prefix: str, scene: Scene, targets: Ints, firsts: Ints, codes: Codes) -> dict[str, Floats]:
    forest, apart = scene.conditionals.forest, np.empty((len(_APART), len(codes)))
    fill_apart(forest.counts, *scene.conditionals.scales, forest.sizes, targets, firsts, codes, apart)
    return {prefix + name: each for name, each in zip(_APART, np.log(apart), strict=True)}


@kernel
def fill_apart(
    entries: NDArray[np.int32],
    all_places: Floats,
    all_blurs: Floats,
    sizes: Ints,
    targets: Ints,
    firsts: Ints,
    codes: Codes,
    apart: Floats,
) -> None:
    """For each cell: 1 plus the widest empty stretch between it and its node's median, the node's share
    beyond that, and 1 plus its distance from the median. Lengths are in the node's 15% to 85% range.

    The counts of its node begin at its place in `firsts`.
    """
    for i in range(len(codes)):
        counts, own, bins = entries[firsts[i] :], int(codes[i]), sizes[targets[i]] - 1
        places, blurs = all_places[targets[i]], all_blurs[targets[i]]
        rows = below = low = median = high = 0
        for code in range(bins):
            rows += counts[code]
        for code in range(bins - 1):
            below += counts[code]
            low, median, high = (
                low + (below < 0.15 * rows),
                median + (below < 0.5 * rows),
                high + (below < 0.85 * rows),
            )
        step = 1 if own > median else -1
        beyond, widest, cut_off, last = 0, 0.0, rows, median
        for code in range(median + step, bins if step > 0 else -1, step):
            beyond += counts[code]
        for code in range(median + step, min(own, bins - 1) + step, step):
            if counts[code] > 0 or code == own:
                if abs(places[code] - places[last]) > widest:
                    widest, cut_off = abs(places[code] - places[last]), beyond
                beyond, last = beyond - counts[code], code
        spread = places[high] - places[low] + blurs[median] if own < bins else np.nan
        apart[0, i], apart[2, i] = 1 + widest / spread, 1 + abs(places[last] - places[median]) / spread
        apart[1, i] = (cut_off - 0.5 if cut_off > 1 else 0.5) / (rows + (rows == 0)) + 0 * spread
