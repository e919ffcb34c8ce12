"""The container of a model file: arrays in safetensors, all else as JSON, and nothing that can run."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from oddrow.core.atomic import replacing
from oddrow.core.display import without_password
from oddrow.core.errors import OddrowError

Arrays = dict[str, NDArray[Any]]


class Document(NamedTuple):
    format: int
    model: Any
    """Plain JSON values, in which an array is the name of its tensor."""
    arrays: Arrays


def write(path: str | os.PathLike[str], document: Document) -> None:
    entry = {"format": document.format, "sha256": _checksum(document), "model": document.model}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(document.arrays, {"oddrow": json.dumps(entry)}))


def read(path: str | os.PathLike[str], newest: int) -> Document:
    name = without_password(str(path))
    try:
        if not Path(path).is_file():
            raise OddrowError(f"{name}: no such file. `oddrow fit TABLE -o MODEL` makes a model.")
        Path(path).open("rb").close()  # safetensors calls a file that it may not read missing.
    except OSError as error:
        raise OddrowError(f"Cannot read {name}: {error.strerror}.") from error
    try:
        with safe_open(path, "numpy") as file:
            entry = json.loads((file.metadata() or {})["oddrow"])
            if entry["format"] > newest:
                raise OddrowError(
                    f"{path} has model format {entry['format']}; this oddrow reads formats up to {newest}. "
                    "Upgrade oddrow."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        document = Document(entry["format"], entry["model"], arrays)
        if _checksum(document) != entry["sha256"]:
            raise ValueError("wrong checksum")
    except OddrowError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise damaged(path) from error
    return document


def damaged(path: str | os.PathLike[str]) -> OddrowError:
    return OddrowError(
        f"{path} is not an oddrow model, or is damaged. Make one with `oddrow fit TABLE -o MODEL`."
    )


def _checksum(document: Document) -> str:
    digest = hashlib.sha256(json.dumps(document.model, sort_keys=True).encode())
    for name, array in sorted(document.arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
