"""The methods. Each is a frozen set of settings whose `fit` gives a `Scorer`."""

from collections.abc import Mapping

from oddrow.detectors.amcem import AMCEM
from oddrow.detectors.auto import Auto
from oddrow.detectors.base import Detector
from oddrow.detectors.holoentropy import Holoentropy
from oddrow.detectors.rbm import RBM

__all__ = ["AMCEM", "DEFAULT", "DETECTORS", "RBM", "Auto", "Detector", "Holoentropy"]

DEFAULT = "auto"
DETECTORS: Mapping[str, type[Detector]] = {
    "auto": Auto,
    "rbm": RBM,
    "amcem": AMCEM,
    "holoentropy": Holoentropy,
}
