"""Pairs of columns that keep an order, as an end comes after its start, and the cells that break it."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from oddrow.checks.cells.scene import Scene, Selection, is_quantity
from oddrow.checks.cells.witnesses.base import ALL, RARE, Screens, Testimony, Witness, heard, log_share
from oddrow.checks.cells.witnesses.spread import HUGE
from oddrow.columns.base import Column
from oddrow.columns.datetime import Datetime
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Bools, Floats

_SEARCHED_CELLS, _FEWEST_SEARCHED = 20_000_000, 300
"""All pairs of columns are tried, so the rows fall with the square of the width, down to so many."""
_LEAST_MERIT = 3
"""Shuffled columns must break an order so many times as often. The judge weighs weak ones."""
_ORDERS = 2
"""The most that one column is the larger in."""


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

    def broken_in(self, scene: Scene) -> Bools:
        return scene.shared(_broken, self.smaller, self.larger)


class Orders(Witness, frozen=True):
    found: list[Order]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        quantities = [column for column in sample.schema.by_name if is_quantity(column)]
        sorts = ([c for c in quantities if isinstance(c, Datetime) == dates] for dates in (False, True))
        return cls(
            found=[order for columns in sorts if len(columns) > 1 for order in _orders(sample, columns)]
        )

    def validate(self, schema: Schema) -> None:
        names = {name for order in self.found for name in (order.smaller, order.larger)}
        if not all(name in schema.kinds and is_quantity(schema[name]) for name in names):
            raise ValueError("an order names no column")

    def of(self, column: Column) -> list[Order]:
        return self._by_column.get(column.name, [])

    @cached_property
    def _by_column(self) -> dict[str, list[Order]]:
        orders: dict[str, list[Order]] = {}
        for order in self.found:
            for name in (order.smaller, order.larger):
                orders.setdefault(name, []).append(order)
        return orders

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        columns, orders, names = self._screens
        live, names = heard(names, muted)
        if live:
            passed = np.array([orders[each].broken_in(scene) for each in live])
            yield Screens([scene.schema.places[columns[each]] for each in live], passed, names)

    @cached_property
    def _screens(self) -> tuple[list[str], list[Order], list[str]]:
        """Of each: its column, its order and its name."""
        pairs = [(name, order) for order in self.found for name in (order.smaller, order.larger)]
        names = [f"{name} where {order.smaller} exceeds {order.larger}" for name, order in pairs]
        return [name for name, _ in pairs], [order for _, order in pairs], names

    def measure(self, cells: Selection) -> Testimony:
        scene, (surprise, count) = cells.scene, np.zeros((2, len(cells)))
        for column, own in cells.by_column:
            for order in self.of(column):
                if not len(which := own.start + np.flatnonzero(order.broken_in(scene)[cells.rows[own]])):
                    continue
                share = log_share(max(order.broken - 1, 0), order.rows)
                count[which] += 1
                which = which[surprise[which] < np.log(order.by_chance) - share]
                surprise[which] = np.log(order.by_chance) - share
                smaller, larger = (
                    scene.shared(_compared, name)[cells.rows[which]] for name in (order.smaller, order.larger)
                )
                yield which, {
                    "order exceptions": share,
                    "order by chance": order.by_chance,
                    "order sharpness": order.sharpness,
                    "order excess": np.arcsinh((smaller - larger) / order.margin),
                    "order larger": column.name == order.larger,
                }  # fmt: skip
        yield ALL, {"order broken": surprise, "orders broken": count}


def _orders(sample: Scene, columns: list[Column]) -> Iterator[Order]:
    values = [_compared(sample, column.name) for column in columns]
    step = -(-len(sample) // max(_FEWEST_SEARCHED, _SEARCHED_CELLS // len(columns) ** 2))
    few = np.array([each[::step] for each in values]).clip(-HUGE, HUGE)
    shuffled = few[:, np.random.default_rng(0).permutation(few.shape[1])]
    for larger, own in enumerate(few):
        broken = np.count_nonzero(few > own, axis=1)
        tried = np.flatnonzero(broken <= RARE / 2 * len(own))
        by_chance = np.count_nonzero(shuffled[tried] > own, axis=1)
        rows = np.count_nonzero(~(np.isnan(few[tried]) | np.isnan(own)), axis=1)
        kept = (broken[tried] <= RARE / 2 * rows) & (few[tried] < own).any(axis=1)
        merit = np.where(kept, by_chance / (broken[tried] + 1), 0)
        for best in np.argsort(-merit, kind="stable")[:_ORDERS]:
            if merit[best] >= _LEAST_MERIT:
                differences = values[larger].clip(-HUGE, HUGE) - values[tried[best]].clip(-HUGE, HUGE)
                yield _measured(
                    columns[tried[best]], columns[larger], differences, by_chance[best] / rows[best]
                )


def _broken(scene: Scene, smaller: str, larger: str) -> Bools:
    return scene.shared(_compared, smaller) > scene.shared(_compared, larger)


def _compared(scene: Scene, name: str) -> Floats:
    """An order holds for values that have moved on, too."""
    values = scene.true_values(scene.schema[name])
    # To a hundredth of a second, or equal days could differ by rounding.
    return np.round(values, 7) if isinstance(scene.schema[name], Datetime) else values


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
