"""The mixed-variate RBM of Do, Tran, Phung and Venkatesh. A row's score is its free energy."""

from oddrow.detectors.rbm.scorer import RBMScorer
from oddrow.detectors.rbm.training import RBM

__all__ = ["RBM", "RBMScorer"]
