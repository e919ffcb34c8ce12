"""Every method in one form: from a problem to a score for each of its rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import oddrow
from benchmarks.papers.rivals import single_type
from benchmarks.papers.rivals.bmm import bmm_ranking
from benchmarks.papers.rivals.cnb import cnb
from benchmarks.papers.rivals.fpof import fpof
from benchmarks.papers.rivals.glm_t import glm_t
from benchmarks.papers.rivals.odmad import odmad
from benchmarks.papers.tasks import Problem
from oddrow.detectors import RBM

Method = Callable[[Problem], np.ndarray]

PAPER_RBM = RBM(
    training="cd",
    batch_size=None,
    optimiser="momentum",
    rate=0.01,
    centred=False,
    trim=0,
    max_copies=None,
    held_out=0,
    patience=None,
)
"""The energy paper's settings for its small tables, with none of our additions. The steps are our choice."""
PAPER_RBM_ON_KDD = replace(
    PAPER_RBM, hidden=2, batch_size=500, optimiser="adam", momentum=0.85, rate=0.001, steps=1500
)


def fitted(problem: Problem, method: str | RBM) -> oddrow.Model:
    training = problem.frame[: problem.learned]
    return oddrow.fit(training, method, problem.kinds, seed=problem.seed, threads=1)


def rbm(method: str | RBM) -> Method:
    return lambda problem: fitted(problem, method).score(problem.frame, 0, threads=1).rows["score"].to_numpy()


def quantile_flags(problem: Problem, scores: np.ndarray) -> np.ndarray:
    """The energy paper's Eq. (1): rows at or above the training quantile that matches the outlier share."""
    return scores >= np.quantile(scores[: problem.learned], 1 - problem.share)


RIVALS: dict[str, Method] = {
    "GMM": lambda p: single_type.gmm(p.coded, p.seed),
    "OCSVM": lambda p: single_type.ocsvm(p.coded),
    "PPCA": lambda p: single_type.ppca(p.coded, p.share),
    "BMM ranking": lambda p: bmm_ranking(p.coded),
    "ODMAD": lambda p: odmad(p.coded),
    "GLM-t": lambda p: glm_t(p.coded),
    "FPOF": lambda p: fpof(p.coded),
    "CNB": lambda p: cnb(p.coded),
    "Forest on dummies": lambda p: single_type.isolation_forest(p.coded.dummies(), p.learned, p.seed),
    "Forest on embedding": lambda p: single_type.isolation_forest(
        fitted(p, "rbm").embed(p.frame), p.learned, p.seed
    ),
}
FORESTS = ("Forest on dummies", "Forest on embedding")


def rivals(*names: str) -> dict[str, Method]:
    return {name: RIVALS[name] for name in names}
