"""The default method: the RBM, the latent class mixture and per-column conditionals in one score.

Only `weights.json` is fitted. A constant in this package is a judgement, unless its line derives it.
"""

from oddrow.detectors.auto.fitting import Auto

__all__ = ["Auto"]
