"""The energy paper's real tables: F-scores on six small ones, and KDD Cup 1999."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from benchmarks.papers import tasks
from benchmarks.papers.methods import FORESTS, PAPER_RBM, PAPER_RBM_ON_KDD, quantile_flags, rbm, rivals
from benchmarks.papers.metrics import f_score
from benchmarks.papers.report import Report, beside
from benchmarks.papers.rivals.bmm import bmm_flags
from benchmarks.papers.rivals.single_type import gmm

SEEDS, KDD_SEEDS = range(10), range(5)
PAPER, DEFAULTS = "RBM, paper's settings", "RBM, defaults"
TABLES = ("australian", "german", "heart", "thoracic", "auto_mpg", "cmc")
PUBLISHED = {
    PAPER: (0.90, 0.95, 0.94, 0.90, 1.00, 0.91),
    "GMM": (0.74, 0.86, 0.89, 0.71, 1.00, 0.62),
    "OCSVM": (0.84, 0.86, 0.76, 0.71, 1.00, 0.84),
    "PPCA": (0.38, 0.02, 0.64, 0.70, 0.67, 0.02),
    "BMM": (0.972, 0.934, 0.872, 0.939, 0.625, 0.673),
    "ODMAD": (0.942, 0.810, 0.630, 0.879, 0.575, 0.523),
    "GLM-t": (None, None, 0.72, None, 0.64, None),
}
PUBLISHED_ON_KDD = {PAPER: (0.71, 0.914), "GMM": (0.42, None), "OCSVM": (0.54, None), "PPCA": (0.55, None)}


def small_tables(folder: Path, report: Report) -> None:
    methods = {DEFAULTS: rbm("rbm"), PAPER: rbm(PAPER_RBM)}
    methods |= rivals(*FORESTS, "GMM", "OCSVM", "PPCA", "ODMAD", "GLM-t", "BMM ranking")
    f = defaultdict(lambda: np.empty((len(TABLES), len(SEEDS))))
    for place, table in enumerate(TABLES):
        for seed in SEEDS:
            problem, labels = tasks.with_altered_copies(folder, table, seed)
            flags = {name: quantile_flags(problem, method(problem)) for name, method in methods.items()}
            flags["BMM"] = bmm_flags(problem.coded, seed)
            for name, flagged in flags.items():
                f[name][place, seed] = f_score(labels[problem.learned :], flagged[problem.learned :])
    unpublished = [None] * len(TABLES)
    rows = {
        name: [*map(beside, runs.mean(axis=1), PUBLISHED.get(name, unpublished)), runs.mean()]
        for name, runs in f.items()
    }
    report.table("F-score (published)", [*TABLES, "mean"], rows)
    report.check("the default RBM's mean F-score", f[DEFAULTS].mean(), 0.91)


def kdd(folder: Path, report: Report) -> None:
    methods = {DEFAULTS: rbm("rbm"), PAPER: rbm(PAPER_RBM_ON_KDD), **rivals(*FORESTS, "OCSVM", "PPCA")}
    methods["GMM"] = lambda p: gmm(p.coded, p.seed, (4,))
    runs = defaultdict(list)
    for seed in KDD_SEEDS:
        problem, labels = tasks.kdd(folder, seed)
        test = slice(problem.learned, None)
        scores = {name: method(problem) for name, method in methods.items()}
        for name, score in scores.items():
            flags = quantile_flags(problem, score)
            runs[name].append([f_score(labels[test], flags[test]), roc_auc_score(labels[test], score[test])])
        if seed == 0:
            _plot(report, problem, labels, scores)
    rows = {
        name: [
            *map(beside, np.mean(figures, axis=0), PUBLISHED_ON_KDD.get(name, (None, None))),
            *(f"{low:.3f} to {high:.3f}" for low, high in np.quantile(figures, [0, 1], axis=0).T),
        ]
        for name, figures in runs.items()
    }
    report.table("KDD", ["F-score (published)", "AUC (published)", "range of F", "range of AUC"], rows)
    report.check("the default RBM's AUC on KDD", np.mean(runs[DEFAULTS], axis=0)[1], 0.88)


def _plot(report: Report, problem: tasks.Problem, labels: np.ndarray, scores: dict[str, np.ndarray]) -> None:
    odd = labels[problem.learned :]
    with report.plot("energy-kdd", 3) as (*histograms, roc):
        for axes, name in zip(histograms, (PAPER, DEFAULTS), strict=True):
            training, energy = np.split(scores[name], [problem.learned])
            bins = np.linspace(*np.quantile(energy, [0, 0.99]), 60)
            axes.hist(energy[~odd], bins, color="silver", label="normal", log=True)
            axes.hist(energy[odd], bins, color="C3", alpha=0.6, label="intrusion")
            axes.axvline(np.quantile(training, 1 - problem.share), color="k", ls="--", label="threshold")
            axes.set(title=name, xlabel="free energy + log Z", ylabel="test rows")
            axes.legend(fontsize=8)
        for name, score in scores.items():
            roc.plot(*roc_curve(odd, score[problem.learned :])[:2], label=name)
        roc.set(title="ROC", xlabel="false alarm rate", ylabel="detection rate")
        roc.legend(fontsize=8)
