"""The unit that follows a column's numbers, in each of its spellings."""

import polars as pl

from oddrow.columns.base import MOSTLY, Sample

_SPELLINGS = [
    line.split()
    for line in (
        "oz ounce", "lb pound", "kg kilo kilogram kilogramme", "g gr gram gramme", "mg milligram",
        "t ton tonne", "l ltr litre liter", "ml millilitre milliliter", "gal gallon", "m metre meter",
        "km kilometre kilometer", "cm centimetre centimeter", "mm millimetre millimeter", "mi mile",
        "in inch inches", "ft foot feet", "yd yard", "s sec second", "min minute", "h hr hour", "d day",
        "wk week", "mo month", "y yr year", "pc piece", "km/h kph kmh",
    )
]  # fmt: skip
_QUANTITIES = {"weight": "oz lb kg g mg t", "length": "m km cm mm mi in ft yd", "temperature": "°c °f"}


def spellings(unit: str) -> tuple[str, ...]:
    """The ways to write a unit, in lower case and without a dot. A letter has no plural: ms is not m."""
    word = unit.lower().removesuffix(".")
    for words in _SPELLINGS:
        forms = (*words, *(form + "s" for form in words if len(form) > 1))
        if word in forms:
            return forms
    return (word,) if word else ()


def shared_unit(sample: Sample) -> str:
    """The unit that follows the number in most cells, as in "12 kg", in its commonest spelling. Or ""."""
    if not sample.cells.is_text or sample.is_plain:
        return ""
    # A capital that touches the number, as in 12B, makes a code of it, unless the user says otherwise.
    touching = r"\pL" if sample.declared else "a-z"
    pattern = rf"^\s*[-+]?\d[\d.,' ]*(?:\s\pL|[{touching}°µ])[\pL/²³]*\.?\s*$"
    units = sample.cells.text.str.extract(pattern, 0).str.extract(r"([^\d\s.,'+-]\S*)\s*$")
    rows = pl.DataFrame({"unit": units, "rows": sample.filled}).drop_nulls().group_by("unit").sum()
    if rows.is_empty():
        return ""
    commonest: str = rows.sort("rows", "unit", descending=[True, False])["unit"][0]
    alike = units.str.to_lowercase().str.strip_suffix(".").is_in(spellings(commonest)).fill_null(False)
    return commonest if sample.share(alike.to_numpy()) >= MOSTLY else ""


def quantity(unit: str) -> str | None:
    """What a unit measures, if it is one of weight, length or temperature."""
    return next((name for name, units in _QUANTITIES.items() if spellings(unit)[0] in units.split()), None)
