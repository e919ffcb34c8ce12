"""The functions of the Python interface."""

import warnings
from collections.abc import Collection, Mapping
from typing import Unpack, cast

from oddrow.columns.base import DateOrder, DecimalMark, Notation
from oddrow.columns.schema import Schema
from oddrow.detectors import DEFAULT, Detector
from oddrow.errors import OddrowNotice
from oddrow.findings.flags import Quota
from oddrow.learning import LocalSource, Settings, learn, learn_and_check, survey
from oddrow.model import Model
from oddrow.result import Result
from oddrow.tables import ReadOptions, open_table


class Options(ReadOptions, total=False):
    """How to read a table, and how many threads to use (all cores unless given)."""

    decimal: DecimalMark | None
    date_order: DateOrder | None
    threads: int | None


def scan(
    table: object,
    method: str | Detector = DEFAULT,
    types: Mapping[str, str] | None = None,
    ignore: Collection[str] = (),
    seed: int = 0,
    top: int | None = None,
    contamination: float | None = None,
    **options: Unpack[Options],
) -> Result:
    """Learn from a table and check that same table. Takes the options of `fit` and of `Model.score`."""
    quota = Quota(top, contamination)
    return Result(*learn_and_check(*_prepared(table, method, types, ignore, seed, options), quota), table)


def fit(
    table: object,
    method: str | Detector = DEFAULT,
    types: Mapping[str, str] | None = None,
    ignore: Collection[str] = (),
    seed: int = 0,
    **options: Unpack[Options],
) -> Model:
    """Learn what is usual in a table: a path, a database URI, or a pandas, polars or Arrow table.

    `method` is a name or a configured detector, `types` maps columns to kinds where inference should not
    decide, and the columns in `ignore` are not modelled.
    """
    source, settings = _prepared(table, method, types, ignore, seed, options)
    model, _ = learn(source, settings)
    for notice in source.table.notices:
        warnings.warn(notice, OddrowNotice, stacklevel=2)
    return model


def schema(
    table: object,
    types: Mapping[str, str] | None = None,
    ignore: Collection[str] = (),
    **options: Unpack[Options],
) -> Schema:
    """How each column would be read, and why."""
    return survey(*_prepared(table, DEFAULT, types, ignore, 0, options))[0]


def _prepared(
    table: object,
    method: str | Detector,
    types: Mapping[str, str] | None,
    ignore: Collection[str] | None,
    seed: int,
    options: Options,
) -> tuple[LocalSource, Settings]:
    notation = Notation(options.pop("decimal", None), options.pop("date_order", None))
    threads = options.pop("threads", None)
    settings = Settings.of(method, types, ignore, seed, notation)
    return LocalSource(open_table(table, **cast(ReadOptions, options)), threads), settings
