"""What oddrow is timed against: python rivals.py NAME IN.csv OUT.parquet. Each imports only what it needs."""

import sys


def script(source: str, out: str) -> None:
    """The usual script."""
    import pandas as pd
    from sklearn.ensemble import IsolationForest

    table = pd.read_csv(source)
    dummies = pd.get_dummies(table)
    table["score"] = -IsolationForest(n_jobs=-1, random_state=0).fit(dummies).score_samples(dummies)
    table.to_parquet(out)


def isotree(source: str, out: str) -> None:
    import pandas as pd
    from isotree import IsolationForest

    table = pd.read_csv(source)
    table = table.astype(dict.fromkeys(table.select_dtypes("str"), "category"))
    table["score"] = IsolationForest(ntrees=100, sample_size=256, ndim=1).fit(table).predict(table)
    table.to_parquet(out)


def floor(source: str, out: str) -> None:
    """Only reading the file and writing it back."""
    import polars as pl

    pl.scan_csv(source, infer_schema_length=10_000).sink_parquet(out)


if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    {"script": script, "isotree": isotree, "floor": floor}[name](*paths)
