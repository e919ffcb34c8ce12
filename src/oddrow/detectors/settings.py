"""Checking a detector's settings against the bounds in their annotations."""

from dataclasses import fields
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
import numpy as np

from oddrow.core.errors import OddrowError

Positive = Annotated[int, msgspec.Meta(ge=1)]


def check_settings(detector: Any) -> None:
    for field in fields(detector):
        value = getattr(detector, field.name)
        try:
            checked = msgspec.convert(value.item() if isinstance(value, np.generic) else value, field.type)
        except msgspec.ValidationError as error:
            listed = get_origin(field.type) is Literal
            cause = f"Choose from {', '.join(get_args(field.type))}" if listed else error
            raise OddrowError(f"{type(detector).__name__}({field.name}={value!r}): {cause}.") from None
        object.__setattr__(detector, field.name, checked)
