"""Keeping users' text harmless where it is displayed."""

import re

_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_PASSWORD = re.compile(r"(://[^:@/]*:).*(?=@)|(password\s*=).*", re.IGNORECASE | re.DOTALL)


def inert(text: str) -> str:
    """The text with control codes and direction marks spelled out, so that they move and colour nothing."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def without_password(text: str) -> str:
    """The text with anything that could be the password of a database address hidden."""
    return _PASSWORD.sub(lambda match: (match[1] or match[2]) + "***", text)
