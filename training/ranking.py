"""python -m training.ranking DATA_FOLDER [--seed N]: fit the weights of the rank's views."""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable, Collection
from importlib.resources import files
from itertools import product
from pathlib import Path

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import rankdata

import oddrow
from benchmarks.accuracy.cases import Case, cases
from benchmarks.accuracy.protocols import family
from oddrow.detectors.auto.fitting import VIEWS
from oddrow.detectors.auto.weighting import Weights, squeezed

FOLDS = 5
_PROTOCOLS = {"dirty": 8.0, "clean": 1.0, "swapped": 1.0, "flooded": 2.0}
"""How much a suite counts under each. `scan` of a dirty table is the commonest use, and the hardest."""
_KDD = 0.2
"""Of a suite. It is one table, but the only one with a flood."""
_PAIRS = 60_000
"""For each suite and protocol."""
_PENALTY = 2e-3
"""On squared weights. It spreads them over views that agree, and cross-validated better than less."""
_MIDPOINTS, _WIDTHS = (0.5, 1.0, 1.5, 2.0, 3.0), (0.5, 1.0, 2.0)
"""Less of either gains under .001 of average precision, and crowds many rows just under 10."""


def fit(examples: list[Case], seed: int) -> Weights:
    return _with_squeeze(fit_views(examples, seed), examples)


def fit_views(examples: list[Case], seed: int, without: Collection[str] = ()) -> Weights:
    """Weights that are not negative and misorder the fewest pairs of an outlier and a normal row."""
    rng, tables = np.random.default_rng(seed), Counter(case.cell for case in examples)
    pairs = [_differences(case, _PAIRS // tables[case.cell], rng) for case in examples]
    sizes = [len(each) for each in pairs]
    shares = np.repeat(_importance(examples) / sizes, sizes).astype(np.float32)
    bounds = [(0, 0 if view in without else None) for view in VIEWS] * 2
    found = minimize(
        misordered,
        np.full(len(bounds), 0.3),
        (np.vstack(pairs).astype(np.float32), shares),
        "L-BFGS-B",
        jac=True,
        bounds=bounds,
        options={"ftol": 1e-6},
    ).x.reshape(2, -1)
    # The weights above the median add up to 1, so the total is in the views' own spreads.
    below, above = (
        dict(zip(VIEWS, side.tolist(), strict=True)) for side in (found / found[1].sum()).round(4)
    )
    return Weights(below, above, 0.0, 1.0)


def misordered(weights: np.ndarray, differences: np.ndarray, shares: np.ndarray) -> tuple[float, np.ndarray]:
    """The smooth share of pairs in which the normal row ranks higher, with the penalty; and its gradient."""
    wrong = expit(-(differences @ weights.astype(differences.dtype)))
    gradient = 2 * _PENALTY * weights - (shares * wrong * (1 - wrong)) @ differences
    return float(shares @ wrong) + _PENALTY * float(weights @ weights), gradient


def folds(examples: list[Case], seed: int) -> dict[str, int]:
    """A fold for each family of tables. They are dealt out suite by suite, so that each fold has of all."""
    rng, dealt = np.random.default_rng(seed), {}
    for group in dict.fromkeys(case.task.group for case in examples):
        for name in rng.permutation(sorted({_family(case) for case in examples if case.task.group == group})):
            dealt.setdefault(str(name), len(dealt) % FOLDS)
    return dealt


def cross_validated(
    examples: list[Case], seed: int, fit: Callable[[list[Case], int], Weights] = fit
) -> list[Weights]:
    """For each case, weights that were fitted without its table and those related to it."""
    dealt = folds(examples, seed)
    own = [dealt[_family(case)] for case in examples]
    fitted = {
        fold: fit([case for case, at in zip(examples, own, strict=True) if at != fold], seed)
        for fold in set(own)
    }
    return [fitted[fold] for fold in own]


def auroc_and_precision(labels: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """AUROC and average precision, as scikit-learn has them, in a tenth of its time."""
    ranks, outliers = rankdata(scores)[labels], np.sort(scores[labels])
    auroc = (ranks.mean() - (len(outliers) + 1) / 2) / (len(scores) - len(outliers))
    found, passed = (len(among) - np.searchsorted(among, outliers) for among in (outliers, np.sort(scores)))
    return float(auroc), float((found / passed).mean())


def _family(case: Case) -> str:
    return family(case.task.table)


def _importance(examples: list[Case]) -> np.ndarray:
    """Adds up to 1. The tables of a suite share its part equally."""
    tables = Counter(case.cell for case in examples)
    parts = [
        _PROTOCOLS[c.task.protocol] * (_KDD if c.task.group == "kdd" else 1) / tables[c.cell]
        for c in examples
    ]
    return np.array(parts) / sum(parts)


def _differences(case: Case, pairs: int, rng: np.random.Generator) -> np.ndarray:
    """A random outlier's views less a random normal row's: the parts below the median, then those above."""
    labels = case.task.labels
    odd, usual = (case.views.T[rng.choice(np.flatnonzero(side), pairs)] for side in (labels, ~labels))
    return np.hstack([np.minimum(odd, 0) - np.minimum(usual, 0), np.maximum(odd, 0) - np.maximum(usual, 0)])


def _with_squeeze(weights: Weights, examples: list[Case]) -> Weights:
    """The squeeze decides how ranks and the judge's doubts interleave, which matters most at the top."""
    totals, importance = [case.total(weights) for case in examples], _importance(examples)

    def precision(squeeze: tuple[float, float]) -> float:
        return importance @ [
            auroc_and_precision(case.task.labels, np.maximum(squeezed(total, *squeeze), case.judged))[1]
            for case, total in zip(examples, totals, strict=True)
        ]

    return Weights(weights.below, weights.above, *max(product(_MIDPOINTS, _WIDTHS), key=precision))


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the rank's weights, and write them into the package.")
    parser.add_argument("folder", type=Path, help="holds the folders that docs/benchmarks.md lists")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, default=Path(".cache/peers"), help="keeps each task's views")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", oddrow.OddrowNotice)
    examples = cases(arguments.folder, arguments.seed, arguments.cache)
    target = Path(str(files("oddrow.detectors.auto") / "weights.json"))
    target.write_bytes(msgspec.json.format(msgspec.json.encode(fit(examples, arguments.seed))) + b"\n")
    print(f"Wrote {target}, from {len(examples)} tasks")


if __name__ == "__main__":
    main()
