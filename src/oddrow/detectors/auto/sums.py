"""The views of a row that add up a table's entry for each of its cells."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats
from oddrow.core.cached import cached_property
from oddrow.detectors.auto.conditionals import Conditionals
from oddrow.detectors.auto.forest import Lookup
from oddrow.detectors.auto.grid import Bins, Codes, Grid, Levels
from oddrow.detectors.auto.trees import Nodes, Table, Tree

SUMS = ("marginal", "tail", "conditional", "number contrast", "level contrast", "relation")
_SLIGHT, _SHARPNESS = 1.5, 2
"""A contrast is a softplus of the nats past _SLIGHT by which a cell is odder in its node than in the table.
So the small differences of many ordinary cells do not add up."""


class Term(msgspec.Struct, frozen=True, eq=False):
    target: int
    table: NDArray[np.float32]
    """Shape (nodes, codes), or (1, codes) if it is the same in every node."""


class CellSum(msgspec.Struct, frozen=True, dict=True, eq=False):
    terms: list[Term]

    def check(self, trees: list[Tree]) -> None:
        for term in self.terms:
            nodes, codes = trees[term.target].counts.shape
            if term.table.shape not in ((nodes, codes), (1, codes)):
                raise ValueError("a view's table does not match its tree")

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup.of([term.target for term in self.terms], [term.table for term in self.terms])

    def of(self, nodes: Nodes, codes: Codes) -> Floats:
        return np.asarray(self._lookup.summed(nodes, codes, np.zeros(len(self.terms), np.int64), 1)[0])


def learn_sums(conditionals: Conditionals, codes: Codes) -> list[CellSum]:
    """One for each of SUMS. The tails are those of the rows with these `codes`."""
    tables: dict[str, dict[int, Table | Floats]] = {name: {} for name in SUMS}
    for target, (grid, tree) in enumerate(zip(conditionals.grids, conditionals.trees, strict=True)):
        if target >= len(conditionals.trees) - len(conditionals.relations):
            tables["relation"][target] = conditionals.excess(target)
            continue
        tables["marginal"][target] = tree.surprise[:1]
        tables["tail"][target] = _tail_surprise(grid, codes[target])[None]
        tables["conditional"][target] = tree.surprise
        kind = "level" if isinstance(grid, Levels) else "number"
        contrast = tree.surprise - tree.surprise[0] - _SLIGHT
        tables[f"{kind} contrast"][target] = np.logaddexp(0, _SHARPNESS * contrast) / _SHARPNESS
    return [
        CellSum([Term(target, table.astype(np.float32)) for target, table in own.items()])
        for own in tables.values()
    ]


def _tail_surprise(grid: Grid, codes: Codes) -> Floats:
    """-log of the share of rows in a bin's smaller tail, as in ECOD, or with a level or a blank."""
    rows = np.bincount(codes, minlength=grid.size)
    if isinstance(grid, Bins):
        rows[:-1] = np.minimum(np.cumsum(rows[:-1]), np.cumsum(rows[-2::-1])[::-1])
    return np.asarray(-np.log((rows + 1) / (len(codes) + 1)))
