"""Helpers for building what a detector is given."""

import numpy as np
import polars as pl

from oddrow.core.encoded import Encoded, Feature

SIX_ROWS = [[0, 0, 0, 0, 0, 1], [0, 0, 0, 1, 1, 2]]
"""(a,x) (a,x) (a,x) (a,y) (a,y) (b,z): small enough to work out with a calculator."""


def encoded(columns, types=None) -> Encoded:
    """Columns are categories unless `types` says otherwise."""
    values = np.array(columns, dtype=np.float64)
    features = []
    for kind, column in zip(types or ["category"] * len(values), values, strict=True):
        if kind in ("category", "binary"):
            counts = np.bincount(column[~np.isnan(column)].astype(int), minlength=2 * (kind == "binary"))
            features.append(Feature(kind, tuple(counts.tolist())))
        else:
            features.append(Feature(kind))
    return Encoded(tuple(features), values)


def like(rows: Encoded, columns) -> Encoded:
    """New rows with the same features."""
    return Encoded(rows.features, np.array(columns, dtype=np.float64))


def two_classes(rows: int, seed: int = 0, missing: float = 0.0, noise: float = 0.15) -> Encoded:
    """Four categories and two numbers, which all follow one hidden class."""
    rng = np.random.default_rng(seed)
    hidden = rng.random(rows) < 0.4
    categories = np.where(rng.random((4, rows)) < noise, rng.integers(3, size=(4, rows)), hidden)
    values = np.vstack([categories, rng.normal(hidden, 2 * noise, (2, rows))])
    values[rng.random(values.shape) < missing] = np.nan
    return encoded(values, ["category"] * 4 + ["number"] * 2)


def shop(rows: int = 300) -> pl.DataFrame:
    """Country, currency and tax agree, except in row 7. Row 11 has a colour of its own."""
    rng = np.random.default_rng(0)
    home = rng.random(rows) < 0.6
    frame = pl.DataFrame(
        {
            "country": np.where(home, "Norway", "Japan"),
            "tax": np.where(home, "high", "low"),
            "language": np.where(home, "Norwegian", "Japanese"),
            "currency": np.where(home ^ (np.arange(rows) == 7), "krone", "yen"),
            "colour": rng.choice(["red", "green", "blue"], rows, p=[0.7, 0.2, 0.1]),
        }
    )
    frame[11, "colour"] = "turquoise"
    return frame
