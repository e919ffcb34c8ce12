"""The default method: the RBM, the latent class mixture and per-column conditionals in one score."""

from oddrow.detectors.auto.fitting import Auto

__all__ = ["Auto"]
