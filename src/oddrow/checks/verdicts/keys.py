"""Hashes that recognise a row, or a finding, in another table without holding its cells."""

import hashlib
import math
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.checks.base import Rows
from oddrow.columns.base import Column, Measure
from oddrow.columns.cells import Cells
from oddrow.columns.schema import ParsedColumn
from oddrow.core.findings import Cause, Finding, Findings

Keys = NDArray[np.int64]
Words = NDArray[np.uint64]

_DROPPED_BITS = np.uint64(18)
"""A number keeps ten digits. A spreadsheet's rounding to 15 then changes the key of 3 cells in 100,000."""


def row_keys(rows: Rows, salt: str) -> Keys:
    """Of the values in the model's columns, whatever their order, notation and file format."""
    keys = np.zeros(len(rows), np.uint64)
    for name in sorted(rows.schema.names):
        keys = _mixed(keys + _cell_words(rows.schema[name], rows.parsed.columns[name], salt))
    return (keys ^ np.uint64(_hash(salt, salt))).view(np.int64)


def finding_keys(rows: Rows, found: Findings, salt: str, doublings: int = 0) -> Keys:
    """What findings share if they are the same oddity.

    That is the column, and for a number its distance from the expected one, to a power of two. `doublings`
    gives the keys of a greater or smaller distance.
    """
    places, own = np.unique(found["row"], return_inverse=True)
    part = rows.take(places)
    return np.array([_finding_key(part, each, salt, doublings) for each in found.replace(row=own)], np.int64)


def _finding_key(rows: Rows, finding: Finding, salt: str, doublings: int) -> int:
    text = _plain(rows.text(finding.row, finding.column))
    value = rows.parsed.encoded.values[finding.feature, finding.row] if finding.feature >= 0 else math.nan
    parts: tuple[object, ...]
    if finding.cause is Cause.FORM:
        parts = (finding.cause.value, re.sub(r"[^\W\d]+", "a", re.sub(r"\d", "9", text)))
    elif math.isnan(value) or math.isnan(finding.expected):
        parts = (finding.cause.value, text)
    elif rows.schema.features[finding.feature].discrete:
        parts = (finding.feature, text, finding.expected)
    else:
        fraction, exponent = math.frexp(value / 2 - finding.expected / 2)
        parts = (finding.feature, fraction > 0, exponent + doublings)
    return _hash(repr((finding.column, *parts)), salt) - 2**63


def _cell_words(column: Column, parsed: ParsedColumn, salt: str) -> Words:
    cells = parsed.cells
    if not isinstance(column, Measure):
        cells = cells if cells.index is not None else cells.distinct()
        return cells.spread(_text_words(column.values(cells), salt))
    values = column.values(cells)
    numbers = values.to_physical().cast(pl.Float64).fill_null(0).to_numpy() + 0.0
    words = (numbers.view(np.uint64) + (np.uint64(1) << _DROPPED_BITS >> np.uint64(1))) >> _DROPPED_BITS
    # A blank, a marker or a misfit has no number, so its text tells it from the others.
    if len(others := values.is_null().arg_true().to_numpy()):
        words[others] = _text_words(Column.values(column, Cells(cells.values.gather(others))), salt)
    return cells.spread(words)


def _text_words(texts: pl.Series, salt: str) -> Words:
    return np.array([_hash(_plain(text or ""), salt) for text in texts.to_list()], np.uint64)


def _plain(text: str) -> str:
    """Without the apostrophe that our CSV files put before what looks like a formula."""
    return text.strip().removeprefix("'").strip().replace("\r\n", "\n")


def _hash(text: str, salt: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{salt}{text}".encode(), digest_size=8).digest(), "little")


def _mixed(words: Words) -> Words:
    """The finaliser of SplitMix64."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
