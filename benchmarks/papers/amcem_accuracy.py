"""The AMCEM paper's accuracy: AUC, NRMSE, and detection and false alarm rates across thresholds."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

import oddrow
from benchmarks.papers.methods import FORESTS, rivals
from benchmarks.papers.metrics import detection_rate, false_alarm_rate, nrmse
from benchmarks.papers.report import Report, beside
from benchmarks.papers.tasks import RARE_CLASS_TASKS, Problem, rare_class
from oddrow.detectors import AMCEM, Holoentropy

SEEDS = range(10)
TABLES = RARE_CLASS_TASKS[:4]
"""Those with published figures."""
SHARES = np.linspace(0, 0.6, 31)
DETECTORS = {
    "ITB-SP unweighted": Holoentropy(weighted=False),
    "ITB-SP": Holoentropy(),
    "ITB-SS unweighted": Holoentropy("ss", weighted=False),
    "ITB-SS": Holoentropy("ss"),
    "AMCEM unweighted": AMCEM(weighting="none"),
    "AMCEM": AMCEM(),
    "AMCEM, profile weights": AMCEM(weighting="profile"),
}
OTHERS = rivals("FPOF", "CNB", "GLM-t", "BMM ranking", *FORESTS)
PLOTTED = ("ITB-SP", "ITB-SS", "AMCEM", "FPOF", "CNB", "Forest on dummies")
PUBLISHED = {
    "ITB-SP unweighted": (0.894, 0.98, 0.76, 0.96),
    "ITB-SP": (0.991, 0.985, 0.75, 0.96),
    "ITB-SS unweighted": (0.898, 0.99, 0.84, 0.98),
    "ITB-SS": (0.993, 0.992, 0.912, 0.99),
    "AMCEM unweighted": (0.995, 0.994, 0.93, 0.994),
    "AMCEM": (0.996, 0.995, 0.945, 0.996),
    "FPOF": (0.90, 0.92, 0.88, 0.92),
    "CNB": (0.99, 0.84, 0.86, 0.89),
}
PUBLISHED_BOUNDS = (125, 171, 340, 144)
REFERENCE = {
    "ITB-SP unweighted": (0.988, 0.787, 0.675, 0.803),
    "ITB-SP": (0.986, 0.803, 0.661, 0.846),
    "ITB-SS unweighted": (0.990, 0.788, 0.683, 0.822),
    "ITB-SS": (0.988, 0.809, 0.665, 0.846),
    "AMCEM unweighted": (0.983, 0.794, 0.645, 0.827),
    "AMCEM": (0.983, 0.794, 0.645, 0.831),
    "FPOF": (0.985, 0.815, 0.671, 0.848),
    "CNB": (0.980, 0.810, 0.689, 0.872),
}
"""The AUCs of a separate prototype of the same formulas."""
TOLERANCES, ITB_TOLERANCES = (0.01, 0.06, 0.015, 0.02), (0.01, 0.06, 0.005, 0.005)
"""How far below those each table's AUC may lie. They allow for the spread between seeds."""


class Run(NamedTuple):
    labels: np.ndarray
    scores: np.ndarray
    bound: int
    """The most rows that the method will flag."""

    def top(self, rows: int) -> np.ndarray:
        return np.argsort(np.argsort(-self.scores, kind="stable")) < min(rows, self.bound)


def run(folder: Path, report: Report) -> None:
    runs = defaultdict(lambda: defaultdict(list))
    supervised = defaultdict(list)
    for table in RARE_CLASS_TASKS:
        for seed in SEEDS:
            problem, labels = rare_class(folder, table, seed)
            for name, detector in DETECTORS.items():
                runs[name][table].append(Run(labels, *_scan(problem, detector)))
            for name, method in OTHERS.items():
                runs[name][table].append(Run(labels, method(problem), len(labels)))
            supervised[table].append(_supervised_auc(problem, labels))

    def means(name: str, measure) -> list[float]:
        return [np.mean([measure(run) for run in runs[name][table]], axis=0) for table in RARE_CLASS_TASKS]

    auc = {name: means(name, lambda run: roc_auc_score(run.labels, run.scores)) for name in runs}
    rows = {name: map(beside, row, [*PUBLISHED.get(name, ()), *[None] * 7]) for name, row in auc.items()}
    rows["logistic regression on the labels"] = map(np.mean, supervised.values())
    report.table("AUC (published)", RARE_CLASS_TASKS, rows)

    bounds = {
        name: np.rint(means(name, lambda run: run.bound)[:4]).astype(int) for name in ("ITB-SP", "AMCEM")
    }
    report.table("upper bound on outliers", TABLES, {**bounds, "published": PUBLISHED_BOUNDS})
    errors = {name: means(name, lambda r: nrmse(r.labels, r.top(r.labels.sum())))[:4] for name in runs}
    report.table("NRMSE", TABLES, errors)

    with report.plot("amcem-rates", 4, 2) as axes:
        for line, rate in zip((axes[:4], axes[4:]), (detection_rate, false_alarm_rate), strict=True):
            for name in PLOTTED:
                curves = means(name, lambda run, rate=rate: _across_thresholds(run, rate))
                for panel, table, curve in zip(line, TABLES, curves, strict=False):
                    panel.plot(SHARES, curve, label=name)
                    panel.set(title=table, xlabel="share of rows asked for")
            line[0].set_ylabel(rate.__name__.replace("_", " "))
        axes[0].legend(fontsize=8)

    for name, reference in REFERENCE.items():
        least = np.subtract(reference, ITB_TOLERANCES if name.startswith("ITB") else TOLERANCES)
        for table, measured, wanted in zip(TABLES, auc[name], least, strict=False):
            report.check(f"the AUC of {name} on {table}", measured, wanted)
    for name in ("ITB-SP", "AMCEM"):
        report.check(f"the AUC of {name} on breast_w", auc[name][0], 0.975)
        report.check(f"the AUC of {name} on ecoli", auc[name][3], 0.81)


def _scan(problem: Problem, detector: AMCEM | Holoentropy) -> tuple[np.ndarray, int]:
    """The scores, and the upper bound: the rows that are flagged when all are asked for."""
    frame = problem.frame
    rows = oddrow.scan(frame, detector, problem.kinds, seed=problem.seed, top=len(frame), threads=1).rows
    return rows["score"].to_numpy(), rows["is_outlier"].sum()


def _supervised_auc(problem: Problem, labels: np.ndarray) -> float:
    """A yardstick for the published figures, and the one place where labels are learned from."""
    model, points = LogisticRegression(max_iter=1000), problem.coded.dummies()
    return roc_auc_score(labels, cross_val_predict(model, points, labels, cv=5, method="decision_function"))


def _across_thresholds(run: Run, rate) -> list[float]:
    return [rate(run.labels, run.top(round(share * len(run.labels)))) for share in SHARES]
