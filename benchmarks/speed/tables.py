"""The tables that are timed."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import polars as pl
from numpy.random import Generator

_ROWS_AT_A_TIME = 250_000

Maker = Callable[[Generator, int], pl.DataFrame]


def kdd(folder: Path) -> Maker:
    """Random connections of KDD Cup 1999: 38 numbers and 3 categories."""
    table = cache(lambda: pl.read_parquet(folder / "papers" / "kdd99_10.parquet").drop("class"))
    return lambda rng, rows: table()[rng.integers(len(table()), size=rows)]


def wide(columns: int) -> Maker:
    """Noisy mixtures of ten hidden factors, with every fifth column cut into a category."""

    def make(rng: Generator, rows: int) -> pl.DataFrame:
        loadings = np.random.default_rng(0).normal(0, 0.5, (columns, 10))
        values = loadings @ rng.normal(size=(10, rows)) + rng.normal(size=(columns, rows))
        letters = np.array(list("abcdefg"))
        return pl.DataFrame(
            {
                f"x{j}": column.round(3) if j % 5 else letters[np.digitize(column, range(-3, 3))]
                for j, column in enumerate(values)
            }
        )

    return make


def categorical(rng: Generator, rows: int) -> pl.DataFrame:
    """Twenty columns of 3 to 22 levels that depend on one of eight hidden classes."""
    design, classes = np.random.default_rng(0), rng.integers(8, size=rows)
    columns = {}
    for levels in range(3, 23):
        below = design.dirichlet(np.full(levels, 0.7), 8).cumsum(axis=1)[:, :-1]
        names = pl.Series([f"level {level}" for level in range(levels)])
        columns[f"c{levels}"] = names.gather((below[classes] < rng.random((rows, 1))).sum(axis=1))
    return pl.DataFrame(columns)


def sales(products: int) -> Maker:
    """Sales of so many products, each with its own price and shelf, to as many customers."""

    def make(rng: Generator, rows: int) -> pl.DataFrame:
        design = np.random.default_rng(0)
        prices, shelves = design.lognormal(3, 1, products).round(2), design.integers(20, size=products)
        names = pl.Series(
            ["".join(letters) for letters in design.choice(list(ascii_lowercase), (products, 8))]
        )
        product, quantity = rng.integers(products, size=rows), 1 + rng.poisson(2, rows)
        return pl.DataFrame(
            {
                "product": names.gather(product),
                "shelf": [f"shelf {shelf}" for shelf in shelves[product]],
                "customer": [f"C{customer:06}" for customer in rng.integers(products, size=rows)],
                "quantity": quantity,
                "total": (prices[product] * quantity).round(2),
            }
        )

    return make


def write_csv(path: Path, make: Maker, rows: int) -> Path:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for first in range(0, rows, _ROWS_AT_A_TIME):
            make(rng, min(_ROWS_AT_A_TIME, rows - first)).write_csv(file, include_header=not first)
    return path
