"""A reconstruction of Lu, Chen, Wang and Lu's GLM-t. This low-rank Laplace approximation of it is ours.

Coordinate d of a row has eta_d = mu_d + A_d . u + eps_d, with u standard normal and eps_d Student-t. A real
is normal around eta_d, and an indicator is Bernoulli with logit eta_d.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from benchmarks.papers.rivals.coded import Coded

RANK, FREEDOM, ERROR_SCALE, NOISE = 3, 4, 0.5, 0.3
"""The length of u, the shape of eps, and a real's standard deviation. Like the step counts, they are ours."""


class Latent(NamedTuple):
    u: np.ndarray
    eps: np.ndarray


@dataclass(frozen=True)
class GLM:
    real: np.ndarray
    """Whether each coordinate is a real."""
    mu: np.ndarray
    loadings: np.ndarray

    def eta(self, latent: Latent) -> np.ndarray:
        return self.mu + latent.u @ self.loadings.T + latent.eps

    def loss(self, y: np.ndarray, latent: Latent) -> np.ndarray:
        """The negative log joint density of each row, up to a constant."""
        eta = self.eta(latent)
        cells = np.where(self.real, ((y - eta) / NOISE) ** 2 / 2, np.logaddexp(0, eta) - y * eta)
        errors = (FREEDOM + 1) / 2 * np.log1p(latent.eps**2 / (FREEDOM * ERROR_SCALE**2))
        return (latent.u**2).sum(axis=1) / 2 + (cells + errors).sum(axis=1)

    def row_step(self, y: np.ndarray, latent: Latent) -> tuple[Latent, np.ndarray, np.ndarray, np.ndarray]:
        """One reweighted least-squares step. Also gives its responses, their weights and u's covariance."""
        eta = self.eta(latent)
        p = expit(eta)
        v = np.where(self.real, NOISE**-2, (p * (1 - p)).clip(min=0.05))
        z = np.where(self.real, y, eta + (y - p) / v)
        t = (FREEDOM + 1) / (FREEDOM * ERROR_SCALE**2 + latent.eps**2)
        c = 1 / (1 / v + 1 / t)
        precision = np.tensordot(c, _outer(self.loadings), 1) + np.eye(self.loadings.shape[1])
        covariance = np.linalg.inv(precision)
        u = np.einsum("iqr,ir->iq", covariance, (c * (z - self.mu)) @ self.loadings)
        return Latent(u, c * (z - self.mu - u @ self.loadings.T) / t), z, c, covariance

    def start(self, y: np.ndarray) -> Latent:
        return Latent(np.zeros((len(y), self.loadings.shape[1])), np.zeros(y.shape))

    def mode(self, y: np.ndarray) -> Latent:
        latent = self.start(y)
        for _ in range(50):
            latent = self.row_step(y, latent)[0]
        return latent


def glm_t(table: Coded) -> np.ndarray:
    y = table.dummies()
    model = fit(y[: table.learned], np.arange(y.shape[1]) < table.reals.shape[1])
    return model.loss(y, model.mode(y))


def fit(y: np.ndarray, real: np.ndarray) -> GLM:
    _, singular, axes = np.linalg.svd(y - y.mean(axis=0), full_matrices=False)
    mu = logit(np.where(real, 0.5, (y.sum(axis=0) + 0.5) / (len(y) + 1)))
    model = GLM(real, mu, axes[:RANK].T * singular[:RANK] / np.sqrt(len(y)))
    latent = model.start(y)
    for _ in range(30):
        for _ in range(3):
            latent, z, c, covariance = model.row_step(y, latent)
        design = np.column_stack([np.ones(len(y)), latent.u])
        second_moments = _outer(design) + np.pad(covariance, [(0, 0), (1, 0), (1, 0)])
        ridge = np.diag(np.arange(design.shape[1]) > 0)
        solved = np.linalg.solve(
            np.tensordot(c.T, second_moments, 1) + ridge, ((c * z).T @ design)[..., None]
        )
        model = GLM(real, solved[:, 0, 0], solved[:, 1:, 0])
    return model


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, :, None] * vectors[:, None, :]
