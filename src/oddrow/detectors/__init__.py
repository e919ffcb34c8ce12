"""The methods. Each is a frozen set of settings whose `fit` gives a `Scorer`."""

from collections.abc import Mapping

from oddrow.detectors.amcem import AMCEM
from oddrow.detectors.base import Detector
from oddrow.detectors.holoentropy import Holoentropy
from oddrow.detectors.rbm import RBM

__all__ = ["AMCEM", "DEFAULT", "DETECTORS", "RBM", "Detector", "Holoentropy"]

DEFAULT = "rbm"
DETECTORS: Mapping[str, type[Detector]] = {"rbm": RBM, "amcem": AMCEM, "holoentropy": Holoentropy}
