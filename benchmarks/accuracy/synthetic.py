"""Clean tables, each built in its own way with unequal groups and skewed amounts, and faults to plant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray


def _orders(rng: Generator, rows: int) -> pl.DataFrame:
    """Three countries with a currency each, and log-normal amounts that are a hundred times larger in one."""
    country = rng.choice(3, rows, p=[0.55, 0.3, 0.15])
    return pl.DataFrame(
        {
            "country": np.array(["US", "DE", "JP"])[country],
            "currency": np.array(["USD", "EUR", "JPY"])[country],
            "amount": (np.array([50, 45, 5000])[country] * rng.lognormal(0, 0.6, rows)).round(2),
            "items": 1 + rng.poisson(1.5, rows),
        }
    )


def _claims(rng: Generator, rows: int) -> pl.DataFrame:
    """Gamma amounts, a column of mostly zeros, a long-tailed category, blanks and a group of 3%."""
    kind = rng.choice(4, rows, p=[0.62, 0.25, 0.1, 0.03])
    office = rng.choice(12, rows, p=np.arange(12, 0, -1) / 78)
    age = 18 + rng.binomial(70, rng.beta(2, 4, rows))
    return pl.DataFrame(
        {
            "kind": np.array(["glass", "collision", "theft", "injury"])[kind],
            "office": [f"office {letter}" for letter in np.array(list("ABCDEFGHIJKL"))[office]],
            "region": np.array(["north", "south", "west"])[office % 3],
            "paid": (np.array([60, 700, 1500, 20_000])[kind] * rng.gamma(5, 1, rows)).round(),
            "recovered": (rng.lognormal(6, 1, rows) * (rng.random(rows) < 0.06)).round(2),
            "earlier_claims": rng.negative_binomial(1, 0.7, rows),
            "age": pl.Series(np.where(rng.random(rows) < 0.1, np.nan, age)).fill_nan(None),
            "garage": [f"G{number}" for number in rng.zipf(1.5, rows) % 900],
        }
    )


def _invoices(rng: Generator, rows: int) -> pl.DataFrame:
    """A price for each of 60 products, Pareto quantities, and a total that is their product."""
    popularity = 1 / np.arange(3, 63)
    product = rng.choice(60, rows, p=popularity / popularity.sum())
    price = (np.geomspace(2, 3000, 60)[product * 37 % 60] * rng.lognormal(0, 0.08, rows)).round(2)
    quantity = np.ceil(3 * rng.pareto(2.5, rows)).astype(int)
    return pl.DataFrame(
        {
            "product": [f"P{number:02}" for number in product],
            "department": np.array(["tools", "paint", "garden", "timber", "lighting"])[product % 5],
            "price": price,
            "quantity": quantity,
            "total": (price * quantity).round(2),
            "terms": rng.choice(["30 days", "prepaid", "60 days", "cash"], rows, p=[0.7, 0.2, 0.09, 0.01]),
        }
    )


def _meters(rng: Generator, rows: int) -> pl.DataFrame:
    """Correlated readings with Student-t noise, and categories that overlap instead of following a rule."""
    site = rng.choice(3, rows, p=[0.8, 0.15, 0.05])
    load = rng.normal(0, 1, rows)
    tariffs = np.array([[0.7, 0.3, 0, 0], [0.1, 0.3, 0.6, 0], [0, 0, 0.2, 0.8]])
    return pl.DataFrame(
        {
            "site": np.array(["home", "shop", "plant"])[site],
            "tariff": np.array(["flat", "night", "business", "bulk"])[
                (tariffs.cumsum(1)[site] < rng.random((rows, 1))).sum(1)
            ],
            "energy": (
                np.array([9, 70, 2500])[site] * np.exp(0.5 * load + 0.1 * rng.standard_t(5, rows))
            ).round(2),
            "voltage": (np.array([230, 230, 400])[site] - 2 * load + 2 * rng.standard_t(6, rows)).round(1),
            "temperature": (12 - 4 * load + rng.normal(0, 5, rows)).round(1),
            "outages": rng.poisson(0.03, rows),
        }
    )


@dataclass(frozen=True)
class Design:
    clean: Callable[[Generator, int], pl.DataFrame]
    amounts: tuple[str, ...]
    """The columns that can get a wrong scale."""
    rule: tuple[str, str]
    """A category, and another that it can contradict."""

    def spoiled(self, rng: Generator, rows: int, share: float) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
        """Half of the faults are amounts 100 times too large or small, and half contradicting categories."""
        columns = self.clean(rng, rows).to_dict(as_series=False)
        follower, leader = self.rule
        pairs = set(zip(*self.clean(rng, 20_000)[follower, leader].get_columns(), strict=True))
        levels = sorted({level for level, _ in pairs})
        faulty = rng.choice(rows, round(share * rows), replace=False)
        for row in faulty[::2]:
            columns[rng.choice(self.amounts)][row] *= rng.choice([100, 0.01])
        for row in faulty[1::2]:
            columns[follower][row] = str(
                rng.choice([x for x in levels if (x, columns[leader][row]) not in pairs])
            )
        return pl.DataFrame(columns), np.isin(np.arange(rows), faulty)


DESIGNS = {
    "orders": Design(_orders, ("amount",), ("currency", "country")),
    "claims": Design(_claims, ("paid",), ("region", "office")),
    "invoices": Design(_invoices, ("price", "total"), ("department", "product")),
    "meters": Design(_meters, ("energy", "voltage"), ("tariff", "site")),
}
