"""Faults that are too common in a column to flag row by row.

No constant in this package was fitted. Each is a judgement, unless its line derives it.
"""

from oddrow.checks.patterns.dependencies import broken_dependencies
from oddrow.checks.patterns.fillers import fillers
from oddrow.checks.patterns.forms import second_forms
from oddrow.checks.patterns.notations import mixed_notations, mixed_units
from oddrow.checks.patterns.piles import piles
from oddrow.checks.patterns.sheet_errors import sheet_dates, sheet_errors
from oddrow.checks.patterns.short_codes import short_codes
from oddrow.checks.patterns.spellings import spellings
from oddrow.checks.sampled import Sampled
from oddrow.core.alerts import Alert

PATTERNS = (
    sheet_errors,
    sheet_dates,
    fillers,
    mixed_notations,
    mixed_units,
    spellings,
    second_forms,
    short_codes,
    broken_dependencies,
    piles,
)
"""Each is given a sample, and the fewest of its rows that are worth an alert."""
_COMMON, _FEWEST_ROWS = 0.03, 10
"""From about this share on, a fault is learned as usual, and its rows are no longer flagged."""
_LENIENCY = 3
"""A load raises no alert for a fault that its history had in a third of that share, since shares vary."""


def pattern_alerts(sample: Sampled, lenient: bool = False) -> list[Alert]:
    """At most one for each column. `lenient` also gives those that a part of the table might have."""
    fewest = max(_FEWEST_ROWS, _COMMON * len(sample)) / (_LENIENCY if lenient else 1)
    if len(sample) < fewest:
        return []
    alerts = [alert for pattern in PATTERNS for alert in pattern(sample, fewest)]
    return alerts if lenient else list({alert.column: alert for alert in reversed(alerts)}.values())[::-1]
