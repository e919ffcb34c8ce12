"""Telling a row of units under the header from a row of data."""

import re
from collections.abc import Sequence

from oddrow.tables.figures import is_blank, is_figure, number_columns

_SYMBOL = (
    r"[pnµμumcdhkg]?(?:m|g|l|s|v|a|w|wh|ah|va|j|n|pa|bar|hz|mol|eq|t|b|cal|ohm|ω|sv|bq|iu|u)"
    r"|(?:milli|centi|kilo)?(?:met(?:er|re)|lit(?:er|re)|gram|second|watt|volt)s?"
    r"|(?:sec|min|minute|hr|hour|day|week|month|yr|year|tonne|ton|mile|pound|lb|unit|piece|pc|item|star|point"
    r"|euro|dollar|thousand|million|degree|acre|knot|person)s?"
    r"|[hdkcfy%‰$€£¥#]|in|inch|inches|ft|feet|yd|mi|oz|gal|ha|mph|kph|mpg|rpm|bpm|psi|atm|mmhg|hp|db|ntu|cfs"
    r"|pp[mbt]|deg ?[cfk]?|[°º] ?[cfk]?|celsius|fahrenheit|kelvin|percent|pct|count|each|ea|stk|qty|people"
    r"|[kmt]?(?:eur|usd|gbp|chf|jpy|cad|aud|cny|inr|sek|nok|dkk|pln|czk|brl|mxn|nzd|zar)"
)
_TERM = rf"(?:(?:10+|10\^\d+|in|per|sq) ?)?(?:{_SYMBOL})(?:\^?-?[123]|[²³])?\.?"
_UNIT = re.compile(
    r"(?!.?(?:n/?[ad]|nan|null|none|blank|empty|missing|unknown).?$)"
    rf"(?:(?:1/|/)?{_TERM}(?:(?:[/*·_ ]| per ){_TERM}){{0,3}}"
    r"|[\[(][^\d\[(][^\[(]*[\])])",
    re.IGNORECASE,
)
_FORMAT = re.compile(
    r"units?:?|text|string|id|code|name|date|time|utc|y(?:es)?/no?|(?:(?:yy|mm|dd|hh|ss)+[-/.: T]*)+",
    re.IGNORECASE,
)
"""What such a row says about columns that have no unit."""
_LONGEST = 30
"""A judgement: a longer cell is data or a remark, not a unit."""


def is_units(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether `row` has units above numbers, and nothing that would fit its column as a value."""
    filled = {position: cell for position, cell in enumerate(row) if not is_blank(cell)}
    if any(is_figure(cell) or len(cell) > _LONGEST for cell in filled.values()):
        return False
    numeric = number_columns(below)
    # A word that comes again in its column is a level, or a marker such as "s" for suppressed.
    repeated = {
        position for position, cell in filled.items() if any(cell == other[position] for other in below)
    }
    units = {i for i, cell in filled.items() if i not in repeated and _UNIT.fullmatch(cell)}
    unknown = {i for i, cell in filled.items() if i not in units and not _FORMAT.fullmatch(cell)}
    distinct = len({filled[position] for position in units & numeric})
    return not repeated and distinct > len(unknown - numeric) and distinct >= len(unknown)
