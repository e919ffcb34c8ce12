"""Names for the arrays that pass between layers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def matches(keys: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Every pair of places at which `wanted` and the sorted `keys` are equal, in the order of `wanted`."""
    firsts = keys.searchsorted(wanted)
    counts = keys.searchsorted(wanted, "right") - firsts
    which = np.arange(len(wanted)).repeat(counts)
    return which, np.arange(len(which)) + (firsts + counts - counts.cumsum())[which]
