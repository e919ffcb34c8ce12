"""Learning and scoring on a Spark cluster, with the same models as on one machine."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import polars as pl
from pyspark.sql import DataFrame

from oddrow.core.errors import OddrowError
from oddrow.detectors import Detector
from oddrow.engine.fitting import fit_plan
from oddrow.engine.spark import SparkRun, SparkSource
from oddrow.objects import Model, alerts_frame, settings_like, warn
from oddrow.settings import FIT, SCORE, Settings

# Spark reads the table itself, so the settings for reading do not apply.
_FIT, _SCORE = {*FIT} - {"Reading"}, {*SCORE} - {"Reading"}


def fit(
    df: DataFrame,
    method: str | Detector | None = None,
    types: Mapping[str, str] | None = None,
    ignore: Collection[str] | None = None,
    seed: int | None = None,
    *,
    like: Model | str | os.PathLike[str] | None = None,
    **options: Any,
) -> Model:
    """`oddrow.fit` for a Spark frame. The executors count and sample, and the driver learns from that."""
    settings = Settings.of(_FIT, method=method, types=types, ignore=ignore, seed=seed, **options)
    fitted = fit_plan(SparkSource.of(df), settings_like(settings, like))
    warn(fitted.notices, stacklevel=2)
    return Model(fitted.plan)


def score(
    model: Model, df: DataFrame, top: int | None = None, contamination: float | None = None, **options: Any
) -> DataFrame:
    """The frame with the columns of `Result.rows` added, prefixed `oddrow_`, in place of earlier ones.

    `top` and `contamination` apply to the whole frame, and so rank it before this returns.
    """
    return _run(model, df, top=top, contamination=contamination, **options).rows()


def findings(
    model: Model, df: DataFrame, top: int | None = None, contamination: float | None = None, **options: Any
) -> DataFrame:
    """`Result.findings` as a frame, with the `id` of each row in place of its line."""
    return _run(model, df, top=top, contamination=contamination, **options).findings()


def alerts(model: Model | None, df: DataFrame, **options: Any) -> pl.DataFrame:
    """`Result.alerts` of the frame as a load, on the driver. With no model, those of a scan of the frame."""
    if model is None:
        settings = Settings.of(_FIT, **options)
        return alerts_frame(fit_plan(SparkSource.of(df), settings).across.alerts)
    return alerts_frame(_run(model, df, **options).across().alerts)


def entities(model: Model, df: DataFrame, by: str | None = None, **options: Any) -> pl.DataFrame:
    """`Result.entities`, on the driver. `by` is needed unless the model was fitted with it."""
    run = _run(model, df, by=by, **options)
    if run.scorer.plan.settings.by is None or (ranked := run.across().entities) is None:
        raise OddrowError("There are no entities to rank. Name their column with --by.")
    return ranked


def _run(model: Model, df: DataFrame, **options: Any) -> SparkRun:
    if not isinstance(model, Model):
        raise OddrowError(f"score takes a model first, not a {type(model).__name__}. Use fit or oddrow.load.")
    return SparkRun.score(model.plan, SparkSource.of(df), Settings.of(_SCORE, **options))
