"""Ascent-based Monte Carlo EM for latent class mixtures. A row's score is its share of minus Q."""

from oddrow.detectors.amcem.fitting import AMCEM
from oddrow.detectors.amcem.scorer import AMCEMScorer

__all__ = ["AMCEM", "AMCEMScorer"]
