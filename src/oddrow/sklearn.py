"""oddrow as a scikit-learn outlier detector. As is the custom there, a lower score is odder."""

import os
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from oddrow.api import fit
from oddrow.core.arrays import Floats, Ints
from oddrow.detectors import Detector
from oddrow.engine.local import LocalSource, Run
from oddrow.settings import Settings
from oddrow.tables import Table, open_table


class OutlierDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Finds the odd rows of an array, or of a raw frame with text, dates and blanks.

    `method`, `types`, `ignore` and `config` are those of `oddrow.fit`, and `random_state` gives its seed.
    `contamination` is the share of the training rows to call outliers; with None, the findings decide.

    After `fit`, `model_` is the `oddrow.Model`, and `offset_` the score below which a row is an outlier.
    """

    def __init__(
        self,
        method: str | Detector | None = None,
        *,
        contamination: float | None = None,
        types: Mapping[str, str] | None = None,
        ignore: Collection[str] | None = None,
        config: str | os.PathLike[str] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.contamination = contamination
        self.types = types
        self.ignore = ignore
        self.config = config
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn what is usual in `X`. `y` is not used."""
        settings = Settings.of(["Flagging"], self.config, contamination=self.contamination)
        table = self._table(X, reset=True)
        self.model_ = fit(table, self.method, self.types, self.ignore, self._seed(), config=self.config)
        self.offset_ = -self._run(table, Settings(contamination=settings.contamination)).cut().score
        return self

    def score_samples(self, X: Any) -> Floats:
        """oddrow's scores, negated. Shape (rows,)."""
        check_is_fitted(self, "model_")
        return -np.concatenate([[], *self._run(self._table(X, reset=False), Settings()).scores()])

    def decision_function(self, X: Any) -> Floats:
        """Negative for an outlier. Shape (rows,)."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        """-1 for an outlier and 1 for any other row. Shape (rows,)."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        # scikit-learn would take None to mean numpy's global generator, which oddrow leaves alone.
        state = np.random.RandomState() if self.random_state is None else self.random_state
        return int(check_random_state(state).randint(2**31 - 1))

    def _table(self, X: Any, reset: bool) -> Table:
        """A frame as it is. An array gets the names seen in `fit`, or else its columns' positions."""
        is_frame = hasattr(X, "columns")
        checks = {"dtype": None, "ensure_all_finite": False, "ensure_min_samples": 2 if reset else 0}
        X = validate_data(self, X, reset=reset, skip_check_array=is_frame, **checks)
        if is_frame:
            return open_table(X)
        names = getattr(self, "feature_names_in_", range(X.shape[1]))
        kind = pl.Object if X.dtype == object else None
        columns = [
            pl.Series(str(name), cells.tolist() if kind else cells, kind)
            for name, cells in zip(names, X.T, strict=True)
        ]
        return open_table(pl.DataFrame(columns))

    def _run(self, table: Table, settings: Settings) -> Run:
        return Run.score(self.model_.plan, LocalSource.open(table, settings), settings)
