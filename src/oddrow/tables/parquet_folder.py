"""Which files of a folder hold a Parquet table, and the columns that their paths add."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from oddrow.core.errors import OddrowError
from oddrow.tables.files import reading

_VERSIONED = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    ".hoodie_partition_metadata*": "a Hudi",
    "metadata/*.metadata.json*": "an Iceberg",
}


def data_files(folder: Path) -> list[Path]:
    with reading(str(folder)):
        inner = folder.resolve()
        while "=" in inner.name or inner.name == "data":  # A partition, or Iceberg's folder of data files.
            _refuse_versioned(inner := inner.parent)
        found = list(_walk(folder))
    if not found:
        raise OddrowError(f"{folder} is a folder without Parquet files. Name a file.")
    return found


def partition(path: Path) -> dict[str, str | None]:
    """The cells that folder names such as year=2024 give to every row of a file.

    pyarrow.dataset would read zip=007 as 7, pass over _year=2024 in silence, and import pandas.
    """
    pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }


def _walk(folder: Path) -> Iterator[Path]:
    _refuse_versioned(folder)
    for path in sorted(folder.iterdir()):
        hidden = path.name.startswith(("_", ".")) or path.name.endswith("_$folder$")
        if path.is_dir() and ("=" in path.name or not hidden):
            yield from _walk(path)
        elif path.is_file() and not hidden:
            yield path


def _refuse_versioned(folder: Path) -> None:
    for marker, kind in _VERSIONED.items():
        if any(folder.glob(marker)):
            raise OddrowError(
                f"{folder} holds {kind} table, whose files include old versions of rows and deleted rows. "
                "Export its current rows to plain Parquet, or load it with Spark and use oddrow.spark."
            )
