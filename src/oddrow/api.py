"""The functions of the Python interface. Each takes `config=` and any other setting as a keyword."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from oddrow.columns.schema import Schema
from oddrow.detectors import Detector
from oddrow.engine.fitting import fit_plan
from oddrow.engine.learning import survey
from oddrow.engine.local import LocalSource, Run
from oddrow.model import file
from oddrow.objects import Model, Result, settings_like, warn
from oddrow.settings import FIT, SCAN, Settings


def scan(
    table: object,
    method: str | Detector | None = None,
    types: Mapping[str, str] | None = None,
    ignore: Collection[str] | None = None,
    seed: int | None = None,
    top: int | None = None,
    contamination: float | None = None,
    **options: Any,
) -> Result:
    """Learn from a table and check that same table. Takes the options of `fit` and of `Model.score`."""
    options |= {"top": top, "contamination": contamination}
    settings = Settings.of(SCAN, method=method, types=types, ignore=ignore, seed=seed, **options)
    run = Run.scan(LocalSource.open(table, settings), settings)
    return Result(Model(run.scorer.plan), run, table)


def fit(
    table: object,
    method: str | Detector | None = None,
    types: Mapping[str, str] | None = None,
    ignore: Collection[str] | None = None,
    seed: int | None = None,
    *,
    like: Model | str | os.PathLike[str] | None = None,
    **options: Any,
) -> Model:
    """Learn what is usual in a table: one path or several, a database URI, or a frame.

    `method` is a name or a configured detector, `types` maps columns to kinds where inference should not
    decide, and the columns in `ignore` are not modelled. `like` is a model whose settings fill in the rest.
    """
    settings = Settings.of(FIT, method=method, types=types, ignore=ignore, seed=seed, **options)
    source = LocalSource.open(table, settings)
    fitted = fit_plan(source, settings_like(settings, like))
    warn([*source.table.notices, *fitted.notices], stacklevel=2)
    return Model(fitted.plan)


def schema(
    table: object,
    types: Mapping[str, str] | None = None,
    ignore: Collection[str] | None = None,
    **options: Any,
) -> Schema:
    """How each column would be read, and why."""
    settings = Settings.of(FIT, types=types, ignore=ignore, **options)
    return survey(LocalSource.open(table, settings), settings).schema


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. Nothing in it is ever executed."""
    return Model(file.load(path))
