"""What goes into a detector and what comes out. Arrays only: no files, frames or words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


class Feature(msgspec.Struct, frozen=True):
    """One modelled quantity. A column gives none, one or several."""

    type: Literal["number", "count", "binary", "category"]
    counts: tuple[int, ...] = ()
    """Binary and category: rows of the whole table at each level. A category has the largest first."""

    cyclic: bool = False
    """A number that is an hour of the day, so that 24 is next to 0."""

    @property
    def levels(self) -> int:
        """How many levels are known. This is also the code of a level that is not."""
        return len(self.counts)

    @property
    def discrete(self) -> bool:
        return self.type in ("binary", "category")


@dataclass(frozen=True)
class Encoded:
    """Rows as numbers, never infinite, with NaN for a missing cell.

    A number is in its column's own units and may be as large as float64 allows. A count is not negative.
    A binary is 0 or 1. A category is a code from 0 to `levels`, and `levels` stands for any other value.
    """

    features: tuple[Feature, ...]
    values: Floats
    """Shape (features, rows), so that each feature is contiguous."""
    table_rows: int | None = None
    """Rows of the table that `Feature.counts` were taken from, when these rows are there to learn from."""
    ahead: Mapping[int, Floats] = field(default_factory=dict)
    """For features that move on, such as dates: how far each cell lies past the recent value that stands in
    for it in `values`, or 0. The model has no comparable rows for such a cell."""

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: Ints | NDArray[np.bool_] | slice) -> "Encoded":
        places = rows if isinstance(rows, slice) else np.arange(len(self))[rows]
        ahead = {feature: distances[places] for feature, distances in self.ahead.items()}
        values = self.values[:, places] if isinstance(places, slice) else self.values.take(places, axis=1)
        return Encoded(self.features, values, self.table_rows, ahead)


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
    levels: tuple[tuple[int, int], ...] = ()
    """Of a discrete feature: the commonest codes and their rows."""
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

    def threshold(self) -> float | None:
        """The score above which a row is flagged, if the method knows better than the tail of its scores."""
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
