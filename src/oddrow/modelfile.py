"""The model file: arrays in safetensors, all else as JSON in its metadata, and nothing that can run."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from oddrow.atomic import replacing
from oddrow.display import without_password
from oddrow.errors import OddrowError

FORMAT = 1

Arrays = Mapping[str, NDArray[Any]]


def write(path: str | os.PathLike[str], content: object) -> None:
    """Save structs, numbers, strings and arrays. In the JSON, an array is the name of its tensor."""
    arrays: dict[str, NDArray[Any]] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise NotImplementedError(f"a model cannot hold a {type(value)}")
        name = f"array{len(arrays)}"
        arrays[name] = np.asarray(value, order="C")
        return name

    model = msgspec.to_builtins(content, enc_hook=set_aside)
    document = {"format": FORMAT, "sha256": _checksum(model, arrays), "model": model}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, {"oddrow": json.dumps(document)}))


def read(path: str | os.PathLike[str]) -> tuple[Any, Arrays]:
    """The checked JSON and arrays of a model file."""
    if not Path(path).is_file():
        raise OddrowError(
            f"{without_password(str(path))}: no such file. `oddrow fit TABLE -o MODEL` makes a model."
        )
    try:
        with safe_open(path, "numpy") as file:
            document = json.loads((file.metadata() or {})["oddrow"])
            if (version := document["format"]) != FORMAT:
                raise OddrowError(
                    f"{path} has model format {version}; this oddrow reads format {FORMAT}. Upgrade oddrow."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if _checksum(document["model"], arrays) != document["sha256"]:
            raise ValueError("wrong checksum")
    except OddrowError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error
    return document["model"], arrays


def restore(saved: object, kind: Any, arrays: Arrays) -> Any:
    """Rebuild a value of type `kind`. Raises ValueError if what was saved is not one."""

    def fetch(annotation: Any, name: str) -> NDArray[Any]:
        [element] = get_args(get_args(annotation)[-1]) or get_args(annotation)[-1:]
        if name not in arrays or not np.issubdtype(arrays[name].dtype, element):
            raise ValueError(f"{name} is missing or of the wrong type")
        return arrays[name]

    return msgspec.convert(saved, kind, dec_hook=fetch)


def damaged(path: str | os.PathLike[str]) -> OddrowError:
    return OddrowError(
        f"{path} is not an oddrow model, or is damaged. Make one with `oddrow fit TABLE -o MODEL`."
    )


def _checksum(model: object, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(model, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
