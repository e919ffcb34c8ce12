"""A table as arrays, and the codings that the comparison methods need."""

from dataclasses import dataclass

import numpy as np
import polars as pl

BINS = 10
"""As in oddrow's holoentropy, so that all methods for categories see the same table."""


@dataclass(frozen=True)
class Coded:
    reals: np.ndarray
    """Shape (rows, real columns), NaN if missing. A count is log(1 + x)."""
    levels: np.ndarray
    """Shape (rows, discrete columns): codes from 1, and 0 if missing."""
    learned: int
    """The first rows are the training rows, and the others are new."""

    @classmethod
    def of(cls, frame: pl.DataFrame, kinds: dict[str, str], learned: int) -> "Coded":
        reals, levels = [np.empty((len(frame), 0))], [np.empty((len(frame), 0), dtype=np.int64)]
        for name, kind in kinds.items():
            if kind in ("number", "count"):
                values = frame[name].cast(pl.Float64).to_numpy()
                reals.append(np.log1p(values) if kind == "count" else values)
            else:
                levels.append(frame[name].rank("dense").fill_null(0).to_numpy())
        return cls(np.column_stack(reals), np.column_stack(levels), learned)

    def __len__(self) -> int:
        return len(self.reals)

    def standardised(self) -> np.ndarray:
        """The real columns, with 0 for a missing cell."""
        training = self.reals[: self.learned]
        spread = np.nanstd(training, axis=0)
        return np.nan_to_num((self.reals - np.nanmean(training, axis=0)) / np.where(spread > 0, spread, 1))

    def dummies(self) -> np.ndarray:
        """The standardised reals, then one indicator for a two-valued column or for each other value."""
        parts = [self.standardised()]
        for column in self.levels.T:
            seen = np.setdiff1d(column[: self.learned], [0])
            parts.append(column[:, None] == (seen[1:] if len(seen) == 2 else seen))
        return np.hstack(parts)

    def discretised(self) -> np.ndarray:
        """Every column as codes, with 0 for a missing cell."""
        return np.column_stack([self.levels, *(_binned(column, self.learned) for column in self.reals.T)])


def matches(levels: np.ndarray, learned: int) -> tuple[np.ndarray, np.ndarray]:
    """How many training rows equal each row in all these columns; and the count of every combination."""
    keys = np.ravel_multi_index(levels.T, levels.max(axis=0) + 1)
    counts = np.bincount(keys[:learned], minlength=keys.max() + 1)
    return counts[keys], counts


def _binned(values: np.ndarray, learned: int) -> np.ndarray:
    missing = np.isnan(values)
    seen = np.unique(values[:learned][~missing[:learned]])
    if len(seen) <= BINS:
        codes, known = seen.searchsorted(values), np.isin(values, seen)
    else:
        position = BINS * (values - seen[0]) / (seen[-1] - seen[0])
        codes, known = position.clip(0, BINS - 1), (position >= -1) & (position <= BINS + 1)
    return np.where(missing, 0, 1 + np.where(known, codes, BINS)).astype(np.int64)
