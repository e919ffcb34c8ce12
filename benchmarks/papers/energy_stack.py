"""The energy paper's outlook: stacks of RBMs, on its six small tables and on KDD Cup 1999."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.papers import tasks
from benchmarks.papers.energy_real import TABLES
from benchmarks.papers.methods import fitted, quantile_flags
from benchmarks.papers.metrics import f_score
from benchmarks.papers.report import Report
from oddrow.detectors import RBM

SEEDS, KDD_SEEDS = range(3), range(2)
HIDDEN, DEPTH = (5, 20), 3


def run(folder: Path, report: Report) -> None:
    suites = {
        "small tables": (
            tasks.with_altered_copies(folder, table, seed) for table in TABLES for seed in SEEDS
        ),
        "KDD": (tasks.kdd(folder, seed) for seed in KDD_SEEDS),
    }
    runs = defaultdict(lambda: defaultdict(list))
    for suite, problems in suites.items():
        for problem, labels in problems:
            test = slice(problem.learned, None)
            for name, scores in _scores(problem).items():
                flags = quantile_flags(problem, scores)
                runs[name][suite].append(
                    [f_score(labels[test], flags[test]), roc_auc_score(labels[test], scores[test])]
                )
    rows = {name: np.ravel([np.mean(own[suite], axis=0) for suite in suites]) for name, own in runs.items()}
    report.table("stack", [f"{figure}, {suite}" for suite in suites for figure in ("F", "AUC")], rows)


def _scores(problem: tasks.Problem) -> dict[str, np.ndarray]:
    """A stack is learned from the bottom up, so its lower machines are the shallower stacks."""
    scores = {}
    for hidden in HIDDEN:
        model = fitted(problem, RBM(hidden=hidden, depth=DEPTH))
        each = model.scorer.scores_by_depth(model.encode(problem.frame))
        ranks = [np.searchsorted(np.sort(own[: problem.learned]), own) for own in each]
        for depth in range(1, DEPTH + 1):
            scores[f"{hidden} hidden, depth {depth}"] = np.sum(each[:depth], axis=0)
        scores[f"{hidden} hidden, depth {DEPTH}, by mean rank"] = np.mean(ranks, axis=0)
        scores[f"{hidden} hidden, the second machine alone"] = each[1]
    return scores
