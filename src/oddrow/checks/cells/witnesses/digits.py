"""What the digits of a number show: where they end, and whether they spell a code for missing."""

import numpy as np

from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.compiled import kernel, part

MOST_DECIMALS, MOST_ZEROS = 7, 6
RESOLUTIONS = MOST_DECIMALS + 1 + MOST_ZEROS
_FILLER_DAYS = (-719162, -79257, -25569, -25568, -25567, 0, 2932896)
"""0001-01-01, 1753-01-01, the three first days of spreadsheets, 1970-01-01 and 9999-12-31."""
_ROUNDING = 1e-12
"""The relative error that parsing and scaling a decimal number can leave."""


def decimals(values: Floats) -> Ints:
    """How many decimals each value needs: 2 for 1.25, and -2 for 1,200. Zero and NaN need none."""
    needed = np.empty(len(values), np.int64)
    _count_decimals(np.require(values, np.float64, ["C", "W"]), needed)
    return needed


def finer(values: Floats, lines: Ints, usual: Ints) -> Bools:
    """Which values of each of some lines need more than its `usual` decimals, which are 0 or more."""
    found = np.zeros((len(lines), values.shape[1]), bool)
    _mark_finer(values, lines, np.power(10.0, usual), found)
    return found


@kernel
def _count_decimals(values: Floats, needed: Ints) -> None:
    for i in range(len(values)):
        size, places = abs(values[i]), 0
        if 0 < size < 1e15:
            while places < MOST_DECIMALS and _has_fraction(size):
                size, places = size * 10, places + 1
            whole = int(size + 0.5)
            while -MOST_ZEROS < places <= 0 and whole % 10 == 0:
                whole, places = whole // 10, places - 1
        needed[i] = -MOST_ZEROS if size >= 1e15 and not places else places


@kernel
def _mark_finer(values: Floats, lines: Ints, factors: Floats, found: Bools) -> None:
    for j in range(len(lines)):
        given, own, factor = values[lines[j]], found[j], factors[j]
        for i in range(len(own)):
            own[i] = _has_fraction(abs(given[i]) * factor)


@part
def _has_fraction(size: float) -> bool:
    return size < 1e15 and abs(size - int(size + 0.5)) > _ROUNDING * size


def filler_likeness(values: Floats, dates: Bools | bool) -> Floats:
    """3 for what is all nines, such as -99.9; 2 for -9, 998 or 777; 1 for 0, -1 and 9; or else 0."""
    places = decimals(values)
    digits = np.minimum(np.abs(values), 1e15) * 10.0 ** places.clip(0, 3)
    nines = 10.0 ** (np.floor(np.log10(np.maximum(digits, 1))) + 1) - 1
    short = np.rint(nines - digits)
    almost = (
        (places <= 0) & (nines > 9) & ((short <= 2) | (9 * digits == 7 * nines) | (9 * digits == 8 * nines))
    )
    likeness = np.maximum(2.0 * (almost | (values == -9)), (values == 0) | (values == -1) | (values == 9))
    likeness[(short == 0) & (nines > 9) & (np.abs(values) > 9)] = 3
    return (
        np.where(dates, 3.0 * np.isin(np.floor(values), _FILLER_DAYS), likeness)
        if np.any(dates)
        else likeness
    )
