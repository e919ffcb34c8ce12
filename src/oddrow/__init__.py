"""Find the odd rows of a table, and say why they are odd."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oddrow.core.errors import OddrowError, OddrowNotice

if TYPE_CHECKING:
    from oddrow import detectors
    from oddrow.api import fit, load, scan, schema
    from oddrow.columns.schema import Schema
    from oddrow.objects import Model, Result

__all__ = [
    "Model",
    "OddrowError",
    "OddrowNotice",
    "Result",
    "Schema",
    "detectors",
    "fit",
    "load",
    "scan",
    "schema",
]

_HOMES = {
    "fit": "api",
    "scan": "api",
    "schema": "api",
    "Schema": "columns.schema",
    "Model": "objects",
    "load": "api",
    "Result": "objects",
}


def __getattr__(name: str) -> Any:
    """Import on use, so that `oddrow --help` is quick and an extra is needed only by those who use it."""
    if name in ("detectors", "sklearn", "spark"):
        return import_module(f"oddrow.{name}")
    if name in _HOMES:
        return getattr(import_module(f"oddrow.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'oddrow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
