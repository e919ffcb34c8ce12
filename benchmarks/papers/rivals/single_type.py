"""Methods for numbers alone, from scikit-learn, on the dummy coding."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.mixture import GaussianMixture
from sklearn.svm import OneClassSVM

from benchmarks.papers.rivals.coded import Coded

MOST_SVM_ROWS = 2000
"""With the energy paper's nu = 0.7, most training rows are support vectors, so the cost is quadratic."""


def gmm(table: Coded, seed: int, sizes: tuple[int, ...] = (1, 6, 11, 16, 21, 26)) -> np.ndarray:
    """Negative log density under the Gaussian mixture of least BIC. The sizes are the energy paper's."""
    points = table.dummies()
    training = points[: table.learned]
    fits = [GaussianMixture(size, reg_covar=1e-3, random_state=seed).fit(training) for size in sizes]
    return -min(fits, key=lambda fit: fit.bic(training)).score_samples(points)


def ppca(table: Coded, share: float) -> np.ndarray:
    """Negative log density, keeping the fewest axes that leave out at most `share` of the variance."""
    points = table.dummies()
    training = points[: table.learned]
    explained = PCA().fit(training).explained_variance_ratio_.cumsum()
    model = PCA(min(int(explained.searchsorted(1 - share)) + 1, len(explained) - 1), svd_solver="full")
    model.fit(training)
    model.noise_variance_ = max(model.noise_variance_, 1e-6)
    return -model.score_samples(points)


def ocsvm(table: Coded) -> np.ndarray:
    points = table.dummies()
    model = OneClassSVM(nu=0.7, gamma="auto").fit(points[: min(table.learned, MOST_SVM_ROWS)])
    return -model.decision_function(points)


def isolation_forest(points: np.ndarray, learned: int, seed: int) -> np.ndarray:
    return -IsolationForest(random_state=seed).fit(points[:learned]).score_samples(points)
