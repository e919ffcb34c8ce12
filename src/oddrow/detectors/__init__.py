"""The methods. Each is a frozen set of settings whose `fit` gives a `Scorer`."""

from collections.abc import Mapping

from oddrow.detectors.base import Detector
from oddrow.detectors.rbm import RBM

__all__ = ["DEFAULT", "DETECTORS", "RBM", "Detector"]

DEFAULT = "rbm"
DETECTORS: Mapping[str, type[Detector]] = {"rbm": RBM}
