"""The one error and the one warning that oddrow raises on purpose.

A message is written once, with options spelled as on the command line. Python callers get it respelled.
"""

import re
from collections.abc import Collection
from difflib import get_close_matches

_KEYWORDS = {"type": "types", "table": "table_name"}
_SWITCHES = {"no_header", "flagged_only", "raw"}
_OPTION = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|`[^`]*`"""  # Quoted text is the user's own, or a whole command.
    r"|(?<![\w/.-])--(?P<name>[a-z]+(?:-[a-z]+)*)(?: (?P<value>dmy|mdy|ymd|space|comma|[.,](?= or |$)))?"
)


def in_python(message: str) -> str:
    """The message with keywords for flags: "--date-order dmy" becomes date_order="dmy"."""

    def keyword(match: re.Match[str]) -> str:
        if not match["name"]:
            return match[0]
        name = _KEYWORDS.get(match["name"], match["name"].replace("-", "_"))
        if match["value"]:
            return f'{name}="{match["value"]}"'
        return f"{name}=True" if name in _SWITCHES else f"`{name}`"

    return _OPTION.sub(keyword, message)


def suggestion(name: str, known: Collection[str]) -> str:
    """What to tell someone who gave a name that is not among the known ones."""
    folded = {other.lower(): other for other in known}
    if close := get_close_matches(name.lower(), folded, n=1):
        return f"Did you mean {folded[close[0]]!r}?"
    return f"Choose from {', '.join([*known][:30])}."


class OddrowError(ValueError):
    """Bad input. The message gives the place, the cause and the remedy."""

    @property
    def message(self) -> str:
        """As it was written, for the command line."""
        return super().__str__()

    def __str__(self) -> str:
        return in_python(self.message)


class OddrowNotice(UserWarning):
    """Something that was assumed or skipped, and that the user may want to know."""
