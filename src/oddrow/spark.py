"""Learning and scoring on a Spark cluster, with the same models as on one machine."""

from collections.abc import Collection, Mapping
from typing import Any

from pyspark.sql import DataFrame

from oddrow.core.errors import OddrowError
from oddrow.detectors import Detector
from oddrow.engine.learning import learn
from oddrow.engine.spark import SparkRun, SparkSource
from oddrow.objects import Model
from oddrow.settings import FIT, SCORE, Settings


def fit(
    df: DataFrame,
    method: str | Detector | None = None,
    types: Mapping[str, str] | None = None,
    ignore: Collection[str] | None = None,
    seed: int | None = None,
    **options: Any,
) -> Model:
    """`oddrow.fit` for a Spark frame. The executors count and sample, and the driver learns from that."""
    settings = Settings.of(
        {*FIT} - {"Reading"}, method=method, types=types, ignore=ignore, seed=seed, **options
    )
    return Model(learn(SparkSource.of(df), settings).plan)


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


def _run(model: Model, df: DataFrame, **options: Any) -> SparkRun:
    if not isinstance(model, Model):
        raise OddrowError(f"score takes a model first, not a {type(model).__name__}. Use fit or oddrow.load.")
    return SparkRun.score(model.plan, SparkSource.of(df), Settings.of({*SCORE} - {"Reading"}, **options))
