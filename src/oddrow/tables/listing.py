"""Which files make up a table."""

import os
from collections.abc import Sequence
from pathlib import Path

from oddrow.core.display import counted, first_few
from oddrow.core.errors import OddrowError
from oddrow.tables.files import File, reading

_EXTENSIONS = {
    "Parquet": (".parquet", ".pq"),
    "Excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "SQLite": (".sqlite", ".sqlite3", ".db"),
    "JSON Lines": (".jsonl", ".ndjson", ".json"),
    "CSV": (".csv", ".tsv", ".tab"),
}


def named_format(name: str) -> str | None:
    name = name.lower().removesuffix(".gz")
    return next((form for form, endings in _EXTENSIONS.items() if name.endswith(endings)), None)


def tables_in(folder: Path, notices: list[str]) -> list[Path]:
    """The CSV, Excel and JSON Lines files of a folder. Empty if it is for the Parquet reader."""
    found: dict[Path, str | None] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if "=" in name or not name.startswith(("_", "."))]
        for path in (Path(parent, name) for name in names if not name.startswith((".", "~$"))):
            form = found[path] = named_format(path.name)
            if form == "Parquet" or (
                not form and path.is_file() and File(path, str(path)).magic[:4] == b"PAR1"
            ):
                return []
    # Beside other tables, such files are notes or metadata.
    doubtful = sorted(
        path for path in found if path.name.lower().removesuffix(".gz").endswith((".txt", ".json"))
    )
    tables = sorted(
        path for path, form in found.items() if form not in (None, "SQLite") and path not in doubtful
    )
    members = [p for p in tables if p.parent == folder] or [p for p in doubtful if p.parent == folder]
    if tables and not members:
        raise OddrowError(f"{folder} has tables only in its subfolders. Name those, or the files in them.")
    skipped = sorted({path.relative_to(folder).parts[0] for path in found.keys() - members} - {"_SUCCESS"})
    if members and skipped:
        notices.append(f"{folder}: read {counted(len(members), 'file')} and skipped {first_few(skipped)}.")
    return members


def refuse_repeats(named: Sequence[tuple[str, Path]]) -> None:
    seen: dict[object, str] = {}
    for name, path in named:
        with reading(name):
            status = None if name == "-" else path.stat()
        # Some network drives give every file the number zero.
        identity = status and (status.st_dev, status.st_ino or path.resolve())
        if identity in seen:
            alias = "" if seen[identity] == name else f", also as {seen[identity]}"
            raise OddrowError(f"{name} is given twice{alias}. Name each file once.")
        seen[identity] = name
