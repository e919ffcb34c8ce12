"""Printing a benchmark's figures."""

import polars as pl


def show(title: str, table: pl.DataFrame, decimals: int = 3) -> None:
    """As Markdown, ready for the docs."""
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=100,
        float_precision=decimals,
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    ):
        print(f"\n{title}\n\n{table}", flush=True)
