"""What goes into a detector and what comes out. Arrays only: no files, frames or words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import msgspec
import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.core.encoded import Encoded, Feature

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
"""A reason quotes the outer two as the usual range, or the quartiles as the middle half."""
MEDIAN = QUANTILES.index(0.5)


@dataclass(frozen=True)
class Blame:
    """Why rows score as they do. Both arrays have shape (features, rows)."""

    surprise: Floats
    """Finite, and near 0 for an ordinary cell. The largest in a row is the most blamed."""
    expected: Floats
    """The value that the model would have expected, encoded as in `Encoded.values`."""


class Condition(NamedTuple):
    """That a feature lies from `low` up to but not including `high`, or equals `low` if the two are equal.

    Both are NaN for "is missing".
    """

    feature: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Peers:
    """What the rows comparable to some row hold in one feature."""

    rows: int
    where: tuple[Condition, ...] = ()
    """What makes them comparable."""
    given: tuple[int, ...] = ()
    """The features that `quantiles` were worked out from, when they are a prediction for this very row."""
    blanks: int = 0
    levels: tuple[tuple[float, int], ...] = ()
    """The commonest codes, or the one value that most of them share, with their rows."""
    alike: int | None = None
    """Of a discrete feature: the rows with the very level that is being compared."""
    quantiles: tuple[float, ...] = ()
    """Of any other: the values at QUANTILES."""


class Scorer(msgspec.Struct, frozen=True, dict=True, eq=False):
    """What a detector has learned.

    The fields are saved in the model file as they are, so they hold only numbers, strings, numpy arrays,
    lists and other structs, and never training rows. `__post_init__` raises ValueError if they do not fit
    together. What can be derived from them belongs in a `cached_property`.
    """

    features: tuple[Feature, ...]

    def score(self, rows: Encoded) -> Floats:
        """Finite, higher if odder, and the same to the last bit whatever other rows come along."""
        raise NotImplementedError

    def blame(self, rows: Encoded) -> Blame:
        raise NotImplementedError

    def peers(self, rows: Encoded, features: Ints) -> Sequence[Peers | None]:
        """For one feature of each row, the comparable rows, if the method has such a notion."""
        return [None] * len(rows)

    def score_features(self, rows: Encoded, features: Ints) -> Floats:
        """How odd each row is in just these features, given all the others. From 0 up."""
        return np.asarray(np.maximum(self.blame(rows).surprise[features], 0).sum(axis=0))

    def threshold(self) -> float | None:
        """The score above which a row is flagged, or None to take it from the tail of the scores."""
        return None

    def floor(self) -> float:
        """Only a row that scores above this may be flagged: the edge of the candidate set."""
        return -np.inf

    def score_learned(self, rows: Encoded) -> tuple[Floats, float]:
        """Scores and floor when `rows` are the whole table, and exactly the rows that were learned from."""
        return self.score(rows), self.floor()


class Detector(Protocol):
    """A method and its settings."""

    scorer: ClassVar[type[Scorer]]
    sample_rows: ClassVar[int]
    """The most rows worth learning from. A larger table is sampled."""

    def fit(self, rows: Encoded, rng: np.random.Generator) -> Scorer: ...
