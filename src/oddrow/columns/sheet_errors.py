"""What a spreadsheet leaves in a cell whose formula failed. It is no value, in any kind of column."""

import polars as pl

from oddrow.core.arrays import Bools

SHEET_ERRORS = frozenset(
    {
        *("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
        *("#BEZUG!", "#WERT!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!"),
        *("#¡REF!", "#¡DIV/0!", "#¡VALOR!", "#¿NOMBRE?", "#¡NUM!"),
    }
)
"""In English, German, French and Spanish. #N/A is a blank."""


def is_sheet_error(text: pl.Series) -> Bools:
    return text.is_in(list(SHEET_ERRORS)).to_numpy()
