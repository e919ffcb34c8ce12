"""How a cell compares with comparable rows, by the default method's trees and relations."""

from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from oddrow.checks.cells.scene import Measurements, Scene, Witness
from oddrow.columns.base import Column
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.auto.blaming import Blamer
from oddrow.detectors.auto.grid import Bins, Codes
from oddrow.detectors.auto.trees import SPLIT, Nodes, Tree

SUSPECT = 4.5
"""Evidence that about one legitimate cell in a hundred has."""
_WORTH_REPAIRING = 6.0
"""A row with no more evidence than this, one cell's in 400, is not worth the cost of trial repairs."""
_TAILS = (0.1, 0.03, 0.01, 0.002)
_POWERS = 10.0 ** np.array([-6, -4, -3, -2, -1, 1, 2, 3])

Table = NDArray[np.float32]


class Context(Witness, frozen=True):
    ragged: dict[str, tuple[float, ...]]
    """For each column, the evidence that each of _TAILS of its cells exceed."""

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        highest = np.quantile(sample.shared(_by_column), 1 - np.array(_TAILS), axis=1, method="lower").T
        return cls(ragged=dict(zip(sample.schema.places, map(tuple, highest.tolist()), strict=True)))

    def validate(self, schema: Schema) -> None:
        if any(len(levels) != len(_TAILS) for levels in self.ragged.values()):
            raise ValueError("a column's evidence is not all there")

    def suspects(self, scene: Scene, column: Column) -> Bools:
        place = scene.schema.places[column.name]
        return np.asarray(
            np.maximum(scene.shared(_by_column)[place], scene.shared(_marginal)[place]) > SUSPECT
        )

    def measure(self, scene: Scene, column: Column, rows: Ints) -> Measurements:
        place, blame = scene.schema.places[column.name], scene.shared(_blame)[:, rows]
        evidence, marginal = scene.shared(_by_column)[:, rows], scene.shared(_marginal)[:, rows]
        others, others_marginal, others_blame = (
            np.delete(table, place, axis=0) for table in (evidence, marginal, blame)
        )
        measured: Measurements = {
            "evidence": evidence[place],
            "row evidence": evidence.max(axis=0),
            "other evidence": others.max(axis=0, initial=0),
            "other odd cells": (others > _WORTH_REPAIRING).sum(axis=0),
            "other marginal evidence": others_marginal.max(axis=0, initial=0),
            "marginal lead": marginal[place] - others_marginal.max(axis=0, initial=0),
            "other misfits": scene.shared(_misfits)[rows] - scene.marked(column, "misfit")[rows],
            "other blanks": scene.shared(_rare_blanks)[rows]
            - (scene.marked(column, "blank")[rows] & column.required),
            "blame": blame[place],
            "blame lead": blame[place] - others_blame.max(axis=0, initial=0),
        }
        if usual := self.ragged.get(column.name):
            elsewhere = np.array(
                [levels for name, levels in self.ragged.items() if name != column.name and max(levels) > 0]
                or [usual]
            )
            for tail, own, typical in zip(_TAILS, usual, np.mean(np.log1p(elsewhere), axis=0), strict=True):
                measured |= {f"column evidence {tail}": own, f"table evidence {tail}": typical}
                measured[f"evidence over {tail}"] = np.log((evidence[place] + 1) / (own + 1))
        span = scene.schema.spans[column.name]
        if span.stop > span.start:
            oddest = scene.evidence[span][:, rows].argmax(axis=0)
            measured["part"] = oddest
            for part in np.unique(oddest).tolist():
                for name, values in _in_tree(scene, span.start + part, rows[oddest == part]).items():
                    measured.setdefault(name, np.full(len(rows), np.nan))[oddest == part] = values  # type: ignore[index]
            measured |= _in_relations(scene, span.start, rows)
        return measured


def _in_tree(scene: Scene, feature: int, rows: Ints) -> dict[str, Floats | Table]:
    tree, grid = scene.conditionals.trees[feature], scene.conditionals.grids[feature]
    nodes, codes = scene.nodes[feature][rows], scene.coded.codes[feature, rows]
    root_split = int(tree.branches.nodes[0, SPLIT])
    size, surprise = tree.rows[nodes], tree.surprise[nodes, codes]
    measured = {
        "node evidence": tree.evidence[nodes, codes],
        "marginal evidence": tree.evidence[0, codes],
        "surprise": surprise,
        "contrast": surprise - tree.surprise[0, codes],
        "node rows": np.log(size),
        "node alike": np.log1p(np.maximum(tree.counts[nodes, codes] - 1, 0)),
        "node impurity": np.log((size - tree.commonest[nodes] + 0.5) / size),
        "absence": tree.absence[nodes, codes],
        "node strays": tree.strays[nodes],
        "node share of code": np.log(
            np.maximum(tree.counts[nodes, codes] - 0.5, 0.5) / np.maximum(tree.counts[0, codes], 1)
        ),
        "split by level": np.full(
            len(rows), float(root_split >= 0 and scene.schema.features[root_split].discrete)
        ),
        "tree gain": np.full(len(rows), tree.gain),
    }
    if isinstance(grid, Bins):
        values = scene.parsed.encoded.values[feature, rows]
        low, _, median, _, high = tree.quantiles[nodes].T / 4  # Quarters, so that no difference overflows.
        with np.errstate(all="ignore"):
            rescaled = np.searchsorted(grid.edges, np.outer([-1, *_POWERS], values), "right")
            distance, ratio = (values / 4 - median) / (high - low), np.log(values / 4 / median)
        evidence = np.where(np.isnan(values), np.nan, tree.evidence[nodes, rescaled])
        measured |= _apart_in_node(tree, grid, nodes, codes) | {
            "past the last bin": grid.beyond(values),
            "node distance": np.arcsinh(distance),
            "node ratio": ratio,
            "evidence negated": evidence[0],
            "evidence rescaled": evidence[1:].min(axis=0),
        }
    return measured


def _apart_in_node(tree: Tree, grid: Bins, nodes: Nodes, codes: Codes) -> dict[str, Floats]:
    """The widest empty stretch between a cell and its node's median, and the rows beyond that stretch."""
    counts, cells, bins = (
        tree.counts[nodes, :-1].astype(np.int64),
        np.arange(len(nodes)),
        np.arange(grid.size - 1),
    )
    own = np.minimum(codes, grid.size - 2).astype(np.int64)
    below = counts.cumsum(axis=1)
    low, median, high = ((below >= share * below[:, -1:]).argmax(axis=1) for share in (0.15, 0.5, 0.85))
    filled = (counts > 0) | (bins == own[:, None])
    previous = np.maximum.accumulate(np.where(filled, bins, 0), axis=1)
    between = (bins[1:] > np.minimum(own, median)[:, None]) & (bins[1:] <= np.maximum(own, median)[:, None])
    gaps = (grid.places[1:] - grid.places[previous[:, :-1]]) * (filled[:, 1:] & between)
    widest = gaps.argmax(axis=1)
    beyond = np.where(own > median, below[:, -1] - below[cells, widest], below[cells, widest])
    spread = grid.places[high] - grid.places[low] + grid.blurs[median]
    measured = {
        "node gap": np.log1p(gaps[cells, widest] / spread),
        "node gap share": np.log(np.maximum(beyond - 0.5, 0.5) / np.maximum(below[:, -1], 1)),
        "node reach": np.log1p(np.abs(grid.places[own] - grid.places[median]) / spread),
    }
    return {name: np.where(codes == grid.size - 1, np.nan, each) for name, each in measured.items()}


def _in_relations(scene: Scene, feature: int, rows: Ints) -> Measurements:
    measured: Measurements = {}
    as_term, features = [], len(scene.schema.features)
    for target, relation in enumerate(scene.conditionals.relations, features):
        if feature == relation.target or feature in relation.terms:
            residual = scene.coded.residuals[target - features][rows]
            evidence = np.where(np.isnan(residual), np.nan, scene.evidence[target, rows])
            if feature != relation.target:
                as_term.append(evidence)
                continue
            tree, nodes = scene.conditionals.trees[target], scene.nodes[target][rows]
            low, _, median, _, high = tree.quantiles[nodes].T
            grid = cast(Bins, scene.conditionals.grids[target])
            apart = _apart_in_node(tree, grid, nodes, scene.coded.codes[target, rows])
            measured |= {
                "relation evidence": evidence,
                "relation surprise": tree.surprise[nodes, scene.coded.codes[target, rows]],
                "relation distance": np.arcsinh(
                    np.abs(residual - median) / np.maximum(high - low, relation.finest)
                ),
                **{f"relation {name}": each for name, each in apart.items()},
                "relation tight": relation.tight,
            }
    if as_term:
        measured |= {"term evidence": np.fmax.reduce(as_term), "least term evidence": np.fmin.reduce(as_term)}
    return measured


def _highest_of_each_column(scene: Scene, by_feature: Table | Floats) -> Table:
    result = np.zeros((len(scene.schema.columns), by_feature.shape[1]), np.float32)
    for place, span in enumerate(scene.schema.spans.values()):
        result[place] = by_feature[span].max(axis=0, initial=0)
    return result


def _by_column(scene: Scene) -> Table:
    """Each cell's highest evidence, in the trees of its features and of their relations."""
    features = len(scene.schema.features)
    evidence = scene.evidence[:features].copy()
    for target, relation in enumerate(scene.conditionals.relations, features):
        np.maximum(evidence[relation.target], scene.evidence[target], out=evidence[relation.target])
    return _highest_of_each_column(scene, evidence)


def _marginal(scene: Scene) -> Table:
    parts = zip(scene.conditionals.trees, scene.coded.codes[: len(scene.schema.features)], strict=False)
    return _highest_of_each_column(scene, np.array([tree.evidence[0].take(codes) for tree, codes in parts]))


def _blame(scene: Scene) -> Table:
    blame = scene.shared(_by_column).copy()
    if len(odd := np.flatnonzero(blame.max(axis=0) > _WORTH_REPAIRING)):
        surprise = Blamer(scene.conditionals).blame(scene.parsed.encoded.take(odd)).surprise
        blame[:, odd] = _highest_of_each_column(scene, surprise)
    return blame


def _misfits(scene: Scene) -> Ints:
    return np.asarray(np.sum([scene.marked(column, "misfit") for column in scene.schema], axis=0))


def _rare_blanks(scene: Scene) -> Ints:
    return np.asarray(
        np.sum([scene.marked(column, "blank") & column.required for column in scene.schema], axis=0)
    )
