"""The shape of a code: its pattern of digits, letters and marks.

A shape is written with 9 for a digit, A for a letter and X for either. "…" after one means "or more".
"""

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
_LONGEST = 100
_RULING = 0.95
"""The share of cells that must have a shape for the others to be findings."""
_VALUES_LOOKED_AT = 5000


def as_codes(text: pl.Series) -> pl.Series:
    """Without padding, and without the ".0" that a whole number gains in a column of floats."""
    text = text.str.strip_chars()
    return text.str.replace(r"^(\d+)\.0$", "${1}") if text.str.ends_with(".0").any() else text


def exact_shapes(text: pl.Series) -> pl.Series:
    return as_codes(text).str.replace_all(r"\pL", "A").str.replace_all(r"\d", "9")


def ruling_shape(sample: Sample) -> str | None:
    """The most telling shape that 95% of a column's cells have, if they are codes and have one."""
    keep = np.flatnonzero(sample.filled)[:_VALUES_LOOKED_AT]
    if not len(keep):
        return None
    text, counts = as_codes(sample.cells.text.gather(keep)), sample.filled[keep]
    if counts[has_shape(text, EMAIL)].sum() >= _RULING * counts.sum():
        return EMAIL
    exact = exact_shapes(text)
    runs = exact.str.replace_all("A+", "A" + _MORE).str.replace_all("9+", "9" + _MORE)
    either = exact.str.replace_all("[A9]", "X")
    candidates = [exact, runs, either, either.str.replace_all("X+", "X" + _MORE)]
    # Names and phrases vary in shape by nature; only a fixed length makes a code of letters alone.
    if counts[exact.str.contains("9").to_numpy()].sum() < 0.9 * counts.sum():
        candidates = [exact, either] if sample.distinct_share > 0.9 else []
    for shapes in candidates:
        tally: Counter[str] = Counter()
        for shape, count in zip(shapes.to_list(), counts.tolist(), strict=True):
            tally[shape] += count
        [(commonest, rows)] = tally.most_common(1)
        if rows >= _RULING * counts.sum() and len(commonest) <= _LONGEST:
            return _with_room_to_count(commonest, sample, text) if shapes is exact else commonest
    return None


def _with_room_to_count(shape: str, sample: Sample, text: pl.Series) -> str:
    """Let a number outgrow its digits, if it is a serial, is short, or has begun to."""
    digits = text.str.extract(r"(\d+)\D*$").drop_nulls()
    numbers = digits.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    padded = digits.str.contains(r"^0\d").any()
    length = len(["", *re.findall("9+", shape)][-1])
    top = 10.0**length
    next_to = ((numbers >= top) & (numbers < 1.05 * top)) | ((numbers >= 0.095 * top) & (numbers < 0.1 * top))
    if not is_counter(sample, numbers) and (padded or (length > 2 and next_to.sum() < 3)):
        return shape
    return re.sub(r"(9+)([^9]*)$", (r"\1" if padded else "9") + _MORE + r"\2", shape)


def wrong_shape(shape: str | None) -> Complaint:
    return Complaint(Cause.FORM, f"the shape {shape}", f"others have the shape {shape}")


def has_shape(text: pl.Series, shape: str) -> Bools:
    if shape == EMAIL:
        pattern = r"[^@\s]+@[^@\s]+\.[^@\s.]+"
    else:
        pattern = "".join(_CLASSES.get(sign) or pl.escape_regex(sign) for sign in shape)
    if not shape.strip("9" + _MORE):
        pattern += r"(?:\.0)?"
    return text.str.contains(rf"^\s*{pattern}\s*$").to_numpy()
