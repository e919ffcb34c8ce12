"""Pairs of columns that keep an order, as an end comes after its start, and the cells that break it."""

from typing import Self

import msgspec
import numpy as np

from oddrow.checks.cells.scene import RARE, Measurements, Scene, Witness, is_quantity, log_share
from oddrow.columns.base import Column
from oddrow.columns.datetime import Datetime
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools, Floats, Ints

_SEARCHED_CELLS = 20_000_000
_ORDERS = 2
"""The most that one column is the larger in."""
_HUGE = 1e150


class Order(msgspec.Struct, frozen=True, eq=False):
    smaller: str
    larger: str
    rows: int
    broken: int
    by_chance: float
    """The share of rows that would break it if the two columns were shuffled."""
    margin: float
    """The median difference."""
    sharpness: float
    """The difference that a twentieth of the rows are within, over `margin`: near 0 if it is a true limit."""

    def excess(self, scene: Scene) -> Floats:
        """Positive where the order is broken."""
        return _true_values(scene, scene.schema[self.smaller]) - _true_values(
            scene, scene.schema[self.larger]
        )


class Orders(Witness, frozen=True):
    found: list[Order]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        found = []
        for dates in (False, True):
            columns = [
                c for c in sample.schema.by_name if is_quantity(c) and isinstance(c, Datetime) == dates
            ]
            if len(columns) > 1:
                values = np.array([_true_values(sample, column) for column in columns])
                few = values[:, :: -(-len(sample) // max(300, _SEARCHED_CELLS // len(columns) ** 2))]
                shuffled = few[:, np.random.default_rng(0).permutation(few.shape[1])]
                for larger, column in enumerate(columns):
                    broken, by_chance = ((each > few[larger]).sum(axis=1) for each in (few, shuffled))
                    rows = (~np.isnan(few - few[larger])).sum(axis=1)
                    merit = np.where(
                        (broken <= RARE / 2 * rows) & (few < few[larger]).any(axis=1),
                        by_chance / (broken + 1),
                        0,
                    )
                    for smaller in np.argsort(-merit, kind="stable")[:_ORDERS]:
                        if merit[smaller] >= 3:
                            chance = by_chance[smaller] / rows[smaller]
                            found.append(
                                _measured(columns[smaller], column, values[larger] - values[smaller], chance)
                            )
        return cls(found=found)

    def validate(self, schema: Schema) -> None:
        names = {name for order in self.found for name in (order.smaller, order.larger)}
        if not all(name in schema.kinds and is_quantity(schema[name]) for name in names):
            raise ValueError("an order names no column")

    def of(self, column: Column) -> list[Order]:
        return [order for order in self.found if column.name in (order.smaller, order.larger)]

    def suspects(self, scene: Scene, column: Column) -> Bools | None:
        return (
            np.any([order.excess(scene) > 0 for order in self.of(column)], axis=0)
            if self.of(column)
            else None
        )

    def measure(self, scene: Scene, column: Column, rows: Ints) -> Measurements:
        surprise, count = np.zeros((2, len(rows)))
        details = np.full((5, len(rows)), np.nan)
        for order in self.of(column):
            excess, share = order.excess(scene)[rows], log_share(max(order.broken - 1, 0), order.rows)
            lift = np.log(order.by_chance) - share
            measured = np.broadcast_arrays(
                share,
                order.by_chance,
                order.sharpness,
                np.arcsinh(excess / order.margin),
                column.name == order.larger,
            )
            details = np.where((excess > 0) & (lift > surprise), measured, details)
            surprise, count = np.maximum(surprise, lift * (excess > 0)), count + (excess > 0)
        names = ("order exceptions", "order by chance", "order sharpness", "order excess", "order larger")
        return {"order broken": surprise, "orders broken": count, **dict(zip(names, details, strict=True))}


def _true_values(scene: Scene, column: Column) -> Floats:
    """An order holds for values that have moved on, too."""
    ahead = scene.parsed.encoded.ahead.get(scene.feature(column))
    values = scene.values(column).clip(-_HUGE, _HUGE) + (0 if ahead is None else ahead)
    # To a hundredth of a second, or equal days could differ by the rounding of that sum.
    return np.asarray(np.round(values, 7) if isinstance(column, Datetime) else values)


def _measured(smaller: Column, larger: Column, differences: Floats, by_chance: float) -> Order:
    differences = differences[~np.isnan(differences)]
    margin = float(np.median(differences[differences > 0]))
    sharpness = float(np.quantile(differences[differences >= 0], 0.05)) / margin
    return Order(
        smaller.name,
        larger.name,
        len(differences),
        int((differences < 0).sum()),
        float(by_chance),
        margin,
        sharpness,
    )
