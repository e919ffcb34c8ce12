"""A reconstruction of Bouguessa's BMM: a real and a categorical score, then a beta mixture over the two."""

import warnings

import numpy as np
from scipy.spatial import KDTree
from scipy.special import betaln, digamma, logsumexp, polygamma, xlogy
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from benchmarks.papers.rivals.coded import Coded, matches

MOST_COMPONENTS = 5
SHAPE_LIMITS = (1e-2, 1e4)
"""Both are ours. The limits keep a component from collapsing onto one repeated score."""


def bmm_ranking(table: Coded) -> np.ndarray:
    """The original only flags. This ranking is ours."""
    return scaled_scores(table).mean(axis=1)


def bmm_flags(table: Coded, seed: int) -> np.ndarray:
    return highest_component(scaled_scores(table).clip(1e-4, 1 - 1e-4), table.learned, seed)


def scaled_scores(table: Coded) -> np.ndarray:
    """Shape (rows, 1 or 2), from 0 to 1 on the training rows."""
    learned, new = table.learned, np.arange(len(table)) >= table.learned
    nearest, gaps, rarity = round(np.sqrt(learned)), np.zeros(len(table)), np.zeros(len(table))
    for column in table.standardised().T:
        squares = KDTree(column[:learned, None]).query(column[:, None], nearest + 1)[0] ** 2
        # A training row's nearest value is its own.
        gaps += np.where(new, squares[:, :-1].sum(axis=1), squares[:, 1:].sum(axis=1))
    for column in table.levels.T:
        rarity -= np.log(matches(column[:, None], learned)[0] + new)
    scores = [score for score in (np.log1p(gaps), rarity) if np.ptp(score[:learned]) > 0]
    return np.column_stack([(s - s[:learned].min()) / np.ptp(s[:learned]) for s in scores])


def highest_component(scores: np.ndarray, learned: int, seed: int) -> np.ndarray:
    """Whether each row belongs to the component with the largest means, in the mixture of least ICL-BIC."""
    fits = [_fit(scores[:learned], size, seed) for size in range(1, MOST_COMPONENTS + 1)]
    _, weights, a, b = min(fits, key=lambda fit: fit[0])
    highest = (a / (a + b)).sum(axis=1).argmax()
    return (_log_joint(scores, weights, a, b).argmax(axis=1) == highest) & (len(weights) > 1)


def beta_shapes(scores: np.ndarray, resp: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weighted maximum likelihood by Newton steps from the moments. Both have shape (components, scores)."""
    share = resp.T / resp.sum(axis=0)[:, None]
    mean, log_s, log_rest = share @ scores, share @ np.log(scores), share @ np.log1p(-scores)
    total = mean * (1 - mean) / (share @ scores**2 - mean**2).clip(min=1e-12) - 1
    a, b = np.clip([mean * total, (1 - mean) * total], *SHAPE_LIMITS)
    for _ in range(8):
        off_a, off_b = digamma(a) - digamma(a + b) - log_s, digamma(b) - digamma(a + b) - log_rest
        cross = polygamma(1, a + b)
        aa, bb = polygamma(1, a) - cross, polygamma(1, b) - cross
        step = np.array([bb * off_a + cross * off_b, cross * off_a + aa * off_b]) / (aa * bb - cross**2)
        # A full step can overshoot zero.
        a, b = np.maximum([a, b] - step, [a / 2, b / 2]).clip(*SHAPE_LIMITS)
    return a, b


def _fit(scores: np.ndarray, size: int, seed: int) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        resp = np.eye(size)[KMeans(size, random_state=seed).fit_predict(scores)]
    previous = -np.inf
    for _ in range(100):
        resp = resp.clip(min=1e-12)
        weights, (a, b) = resp.mean(axis=0), beta_shapes(scores, resp)
        log_joint = _log_joint(scores, weights, a, b)
        log_density = logsumexp(log_joint, axis=1)
        resp = np.exp(log_joint - log_density[:, None])
        if abs(log_density.mean() - previous) < 1e-4:
            break
        previous = log_density.mean()
    penalty = (size - 1 + 2 * a.size) * np.log(len(scores)) - 2 * xlogy(resp, resp).sum()
    return penalty - 2 * log_density.sum(), weights, a, b


def _log_joint(scores: np.ndarray, weights: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    kernel = np.log(scores) @ (a - 1).T + np.log1p(-scores) @ (b - 1).T
    return np.log(weights) + kernel - betaln(a, b).sum(axis=1)
