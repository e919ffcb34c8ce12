"""Made-up tables."""

import numpy as np
import polars as pl

from benchmarks.papers.tasks import TRAINING_SHARE, Task, shuffled
from oddrow.core.encoded import Encoded, Feature

NOISE = 5.0
"""The paper gives no range. This one was fixed before any run; a cluster's coordinates have variance 1."""
CLASSES, LEVELS = 4, 6


def three_gaussians(seed: int) -> Task:
    """The energy paper's table: three clusters in 15 dimensions, 5% with noise, cut into mixed columns."""
    rng = np.random.default_rng(seed)
    clusters = [
        rng.uniform(-3, 3, 15) + rng.normal(size=(1000, 15)) @ rng.normal(size=(15, 15)) / np.sqrt(15)
        for _ in range(3)
    ]
    points, labels = np.concatenate(clusters), rng.permutation(3000) < 150
    points[labels] += rng.uniform(-NOISE, NOISE, (150, 15))
    columns = {}
    for j in range(3):
        columns[f"number_{j}"] = points[:, j]
        columns[f"binary_{j}"] = points[:, 3 + j] > np.quantile(points[:, 3 + j], rng.uniform(0.2, 0.8))
        columns[f"category_{j}"] = points[:, 6 + 3 * j : 9 + 3 * j].argmax(axis=1)
    kinds = {name: name.split("_")[0] for name in columns}
    return shuffled(pl.DataFrame(columns), kinds, labels, TRAINING_SHARE, seed)


def latent_classes(rows: int, columns: int, share: float, seed: int) -> Encoded:
    """Categories from a mixture, with a share of uniformly random rows. The seed alone fixes the mixture."""
    theta = np.random.default_rng(seed).dirichlet(np.full(LEVELS, 0.5), (columns, CLASSES))
    rng = np.random.default_rng([seed, rows])
    classes = rng.choice(CLASSES + 1, rows, p=[*(1 - share) * np.array([0.4, 0.3, 0.2, 0.1]), share])
    members = [np.flatnonzero(classes == k) for k in range(CLASSES + 1)]
    values, features = np.empty((columns, rows)), []
    for j in range(columns):
        codes = np.empty(rows, dtype=np.int64)
        for places, chances in zip(members, [*theta[j], None], strict=True):
            codes[places] = rng.choice(LEVELS, len(places), p=chances)
        counts = np.bincount(codes, minlength=LEVELS)
        values[j] = np.argsort(np.argsort(-counts))[codes]
        features.append(Feature("category", tuple(sorted(counts.tolist(), reverse=True))))
    return Encoded(tuple(features), values, rows)
