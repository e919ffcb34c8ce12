"""The shape of a code: its pattern of digits, letters and marks.

A shape is written with 9 for a digit, A for a letter and X for either. "…" after one means "or more".
"""

import math
import re
from collections import Counter

import numpy as np
import polars as pl

from oddrow.columns.base import Complaint, Sample
from oddrow.columns.number import is_counter
from oddrow.core.arrays import Bools
from oddrow.core.findings import Cause

EMAIL = "name@domain"
_MORE = "\N{HORIZONTAL ELLIPSIS}"
_CLASSES = {"9": r"\d", "A": r"\pL", "X": r"[\pL\d]", _MORE: "+"}
_NAMES = {"9": ("digit", "digits"), "A": ("letter", "letters"), "X": ("letter or digit", "letters or digits")}

# These numbers are judgements. None is fitted.
_LONGEST = 100
"""A longer shape is that of a text, not of a code."""
_DOMINANT = 0.95
"""The share of cells that must have a shape for the others to be findings. Lower flags rare valid forms."""
_VALUES_LOOKED_AT = 5000
"""Bounds the time to find a shape. A file may be sorted, so they are evenly spaced and all are counted."""
_WITH_DIGITS, _DISTINCT = 0.9, 0.9
"""Codes have a digit in this share of cells, or else are distinct in this share. Names and words are not."""
_SHORT_DIGITS = 2
"""A number of up to so many digits soon needs another."""
_JUST_LONGER, _JUST_SHORTER, _FEWEST_ADJACENT = 1.05, 0.095, 3
"""Three numbers within 5% of a shape's range, as 1000 to 1049 and 95 to 99 are of 999, continue it."""


def as_codes(text: pl.Series) -> pl.Series:
    """Without padding, and without the ".0" that a whole number gains in a column of floats."""
    text = text.str.strip_chars()
    return text.str.replace(r"^(\d+)\.0$", "${1}") if text.str.ends_with(".0").any() else text


def exact_shapes(text: pl.Series) -> pl.Series:
    return as_codes(text).str.replace_all(r"\pL", "A").str.replace_all(r"\d", "9")


def dominant_shape(sample: Sample) -> str | None:
    """The most specific shape that nearly all of a column's cells have, if they are codes and have one."""
    if not len(keep := np.flatnonzero(sample.filled)):
        return None
    keep = keep[:: math.ceil(len(keep) / _VALUES_LOOKED_AT)]
    text, counts = as_codes(sample.cells.text.gather(keep)), sample.filled[keep]

    def dominates(shape: str, rows: int) -> bool:
        if counts.sum() < min(2 * rows, sample.filled.sum()):  # It leads, and there are more values.
            rows = sample.filled[has_shape(sample.cells.text, shape)].sum()
        return bool(rows >= _DOMINANT * sample.filled.sum())

    if dominates(EMAIL, counts[has_shape(text, EMAIL)].sum()):
        return EMAIL
    exact = exact_shapes(text)
    runs = exact.str.replace_all("A+", "A" + _MORE).str.replace_all("9+", "9" + _MORE)
    either = exact.str.replace_all("[A9]", "X")
    candidates = [exact, runs, either, either.str.replace_all("X+", "X" + _MORE)]
    # Names and phrases vary in shape by nature; only a fixed length makes a code of letters alone.
    if counts[exact.str.contains("9").to_numpy()].sum() < _WITH_DIGITS * counts.sum():
        candidates = [exact, either] if sample.distinct_share > _DISTINCT else []
    for shapes in candidates:
        tally: Counter[str] = Counter()
        for shape, count in zip(shapes.to_list(), counts.tolist(), strict=True):
            tally[shape] += count
        [(commonest, rows)] = tally.most_common(1)
        if len(commonest) <= _LONGEST and dominates(commonest, rows):
            return _allowing_more_digits(commonest, sample, text) if shapes is exact else commonest
    return None


def _allowing_more_digits(shape: str, sample: Sample, text: pl.Series) -> str:
    """Let the shape's last number vary in length, if it is a serial number, is short, or already varies."""
    digits = text.str.extract(r"(\d+)\D*$").drop_nulls()
    numbers = digits.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    padded = digits.str.contains(r"^0\d").any()
    length = len(["", *re.findall("9+", shape)][-1])
    top = 10.0**length
    longer = (numbers >= top) & (numbers < _JUST_LONGER * top)
    shorter = (numbers >= _JUST_SHORTER * top) & (numbers < 0.1 * top)
    fixed = padded or (length > _SHORT_DIGITS and (longer | shorter).sum() < _FEWEST_ADJACENT)
    if not is_counter(sample, numbers) and fixed:
        return shape
    return re.sub(r"(9+)([^9]*)$", (r"\1" if padded else "9") + _MORE + r"\2", shape)


def wrong_shape(shape: str | None) -> Complaint:
    words = "others are e-mail addresses" if shape == EMAIL else f"others have {_in_words(shape or '')}"
    return Complaint(Cause.FORM, f"the shape {shape}", words)


def _in_words(shape: str) -> str:
    """Such as: a letter, "-", then 5 or more digits."""
    if len(shape) == 2 and shape[1] == _MORE:
        return f"only {_NAMES[shape[0]][1]}"
    parts = []
    for run, sign, more in re.findall(rf"(([9AX])\2*|[^9AX]+)({_MORE}?)", shape):
        if not sign:
            parts.append("a space" if run == " " else f'"{run}"')
        elif len(run) == 1 and not more:
            parts.append(f"a {_NAMES[sign][0]}")
        else:
            parts.append(f"{len(run)}{' or more' * bool(more)} {_NAMES[sign][1]}")
    return ", then ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def has_shape(text: pl.Series, shape: str) -> Bools:
    if shape == EMAIL:
        pattern = r"[^@\s]+@[^@\s]+\.[^@\s.]+"
    else:
        pattern = "".join(_CLASSES.get(sign) or pl.escape_regex(sign) for sign in shape)
    if not shape.strip("9" + _MORE):
        pattern += r"(?:\.0)?"
    return text.str.contains(rf"^\s*{pattern}\s*$").to_numpy()
