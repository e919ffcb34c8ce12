"""The energy paper's synthetic study."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.manifold import TSNE

from benchmarks.papers.generated import three_gaussians
from benchmarks.papers.methods import FORESTS, PAPER_RBM, Method, fitted, quantile_flags, rbm, rivals
from benchmarks.papers.metrics import f_score
from benchmarks.papers.report import Report, beside
from benchmarks.papers.rivals.single_type import gmm

SEEDS = range(10)
HIDDEN = (2, 5, 10, 20, 50, 100)
RATES = (0.001, 0.01, 0.05, 0.1)
EPOCHS = 30
EPOCH, SHORT_EPOCH = 21, 19
"""Batches of 100 in the 2,100 training rows, and in what is left when 10% are held out."""
MACHINE = replace(PAPER_RBM, hidden=50, rate=0.05, batch_size=100, steps=10 * EPOCH)
PUBLISHED = {"GMM": 0.35, "PPCA": 0.11}


def run(folder: Path, report: Report) -> None:
    tasks = [three_gaussians(seed) for seed in SEEDS]

    def mean_f(method: Method) -> float:
        return np.mean(
            [f_score(labels[p.learned :], quantile_flags(p, method(p))[p.learned :]) for p, labels in tasks]
        )

    by_size = [mean_f(rbm(replace(MACHINE, hidden=hidden))) for hidden in HIDDEN]
    others = {
        "RBM, defaults": rbm("rbm"),
        "GMM, 3 components": lambda p: gmm(p.coded, p.seed, (3,)),
        **rivals("GMM", "PPCA", *FORESTS),
    }
    levels = {name: mean_f(method) for name, method in others.items()}
    report.table("hidden units", HIDDEN, {"F-score (published: 0.50 or more)": by_size})
    report.table(
        "", levels, {"F-score (published)": [beside(f, PUBLISHED.get(n)) for n, f in levels.items()]}
    )

    problem, labels = tasks[0]
    with report.plot("energy-synthetic", 3) as (view, curves, sizes):
        points = TSNE(random_state=0).fit_transform(problem.coded.dummies())
        view.scatter(*points[~labels].T, s=2, color="silver", label="usual")
        view.scatter(*points[labels].T, s=8, color="C3", label="with noise")
        view.set(title="t-SNE of the dummy coding", xticks=[], yticks=[])

        for rate in RATES:
            machine = replace(
                MACHINE, rate=rate, held_out=0.1, steps=SHORT_EPOCH * EPOCHS, check_every=SHORT_EPOCH
            )
            learned = fitted(problem, machine).scorer.curves
            [line] = curves.plot(learned.training, label=f"rate {rate}")
            curves.plot(learned.held_out, "--", color=line.get_color())
        curves.set(title="50 hidden units (dashed: held out)", xlabel="epoch", ylabel="reconstruction loss")

        sizes.semilogx(HIDDEN, by_size, "ko-", label="RBM, CD-1")
        for colour, (name, level) in enumerate(levels.items()):
            sizes.axhline(level, color=f"C{colour}", linestyle=":", label=name)
        sizes.set(title="F-score", xlabel="hidden units", ylim=(0, 0.8))
        sizes.set_xticks(HIDDEN, map(str, HIDDEN))
        view.legend(fontsize=8, ncols=2)
        curves.legend(fontsize=8, loc="upper right")
        sizes.legend(fontsize=8, ncols=2)
