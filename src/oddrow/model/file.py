"""From a plan to its file and back, by way of the layout of the newest format."""

import operator
import os
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass
from functools import reduce
from typing import Any, get_args

import msgspec
import numpy as np

from oddrow.checks import CHECKS
from oddrow.checks.loads.history import History
from oddrow.checks.verdicts import Verdicts
from oddrow.columns.inference import KINDS
from oddrow.columns.moving import Moving
from oddrow.columns.schema import Schema
from oddrow.columns.timeline import check_timeline
from oddrow.detectors import DETECTORS
from oddrow.detectors.calibration import Calibration
from oddrow.model import container, layout
from oddrow.model.container import Arrays, Document
from oddrow.model.migrations import MIGRATIONS
from oddrow.model.plan import Plan, Training
from oddrow.settings import Settings


def save(plan: Plan, path: str | os.PathLike[str]) -> None:
    arrays: Arrays = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise NotImplementedError(f"a model cannot hold a {type(value)}")
        name = f"array{len(arrays)}"
        arrays[name] = np.asarray(value, order="C")
        return name

    detector = plan.settings.method
    content = {
        "method": plan.method,
        "options": asdict(detector) if is_dataclass(detector) and not isinstance(detector, type) else {},
        "settings": msgspec.structs.replace(plan.settings, method=None),
        "columns": [column.for_saving() for column in plan.schema.columns],
        "unmodelled": [column.for_saving() for column in plan.schema.unmodelled],
        "time": plan.schema.time,
        "moving": plan.schema.moving,
        "history": plan.history,
        "verdicts": plan.verdicts,
        "scorer": plan.scorer,
        "calibration": plan.calibration,
        "checks": plan.checks,
        "training": plan.training,
    }
    model = msgspec.to_builtins(content, enc_hook=set_aside)
    container.write(path, Document(layout.FORMAT, model, arrays))


def load(path: str | os.PathLike[str]) -> Plan:
    document = container.read(path, layout.FORMAT)
    try:
        while document.format != layout.FORMAT:
            document = MIGRATIONS[document.format](document)
        layout.check(document)
        return _plan(document.model, document.arrays)
    except (ValueError, LookupError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise container.damaged(path) from error


def _plan(saved: dict[str, Any], arrays: Arrays) -> Plan:
    def fetch(annotation: Any, name: str) -> Any:
        [element] = get_args(get_args(annotation)[-1]) or get_args(annotation)[-1:]
        if not np.issubdtype(arrays[name].dtype, element):
            raise ValueError(f"{name} is of the wrong type")
        return arrays[name]

    def part(key: str, kind: Any) -> Any:
        return msgspec.convert(saved[key], kind, dec_hook=fetch)

    detector, columns = DETECTORS[saved["method"]], _any_number_of(KINDS.values())
    plan = Plan(
        saved["method"],
        msgspec.structs.replace(part("settings", Settings), method=detector(**saved["options"])),
        Schema(
            part("columns", columns),
            part("unmodelled", columns),
            saved["time"],
            part("moving", tuple[Moving, ...]),
        ),
        part("scorer", detector.scorer),
        part("calibration", Calibration),
        part("checks", _any_number_of(CHECKS)),
        part("training", Training),
        part("history", History | None),
        part("verdicts", Verdicts | None),
    )
    check_timeline(plan.schema)
    if plan.history:
        plan.history.validate(plan.schema)
    if plan.verdicts:
        plan.verdicts.validate(plan.scorer)
    for check in plan.checks:
        check.validate(plan.schema, plan.scorer)
    return plan


def _any_number_of(kinds: Iterable[type]) -> Any:
    one: Any = reduce(operator.or_, kinds)
    return tuple[one, ...]
