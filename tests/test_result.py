"""Results and schemas in pandas and in a notebook."""

import polars as pl
import pytest

import oddrow


def test_rows_have_the_documented_columns(example_result, table_t):
    columns = ["score", "p_value", "is_outlier", "column", "expected", "reason"]
    assert example_result.rows.columns == ["line", *columns]
    assert oddrow.scan(table_t, "holoentropy").rows.columns == columns


def test_a_pandas_user_gets_their_own_index(table_t):
    frame = table_t.to_pandas().set_axis([f"order {row // 2}" for row in range(2000)])
    frame.iloc[7, 2] = 1e7
    found = oddrow.scan(frame).to_pandas()
    assert found.index.equals(frame.index)
    assert frame[found["score"] == found["score"].max()]["amount"].tolist() == [1e7]


def test_a_notebook_shows_findings_and_escapes_cells(table_t):
    table = table_t.rename({"items": "<b>items</b>"}).with_columns(
        country=pl.Series(["<script>", *table_t["country"][1:]])
    )
    result = oddrow.scan(table)
    for shown in (result._repr_html_(), result.model.schema._repr_html_()):
        assert "<table" in shown
        assert "<script>" not in shown
        assert "<b>" not in shown
    assert "country is &lt;script&gt;" in result._repr_html_()
    assert "2,000 rows, 4 columns" in repr(result)


def test_only_the_rbm_has_an_embedding(table_t, example, example_result):
    assert oddrow.fit(table_t, oddrow.detectors.RBM(hidden=3)).embed(table_t).shape == (2000, 3)
    with pytest.raises(oddrow.OddrowError, match="Only the RBM"):
        example_result.model.embed(example)


def test_blame_flags_and_reasons_are_those_of_the_findings(example, example_result, method):
    result = example_result if method == "auto" else oddrow.scan(example, method)
    findings, rows = result.findings, result.rows.with_row_index("row").filter("is_outlier")
    names = ["row", "line", "column", "value", "cause", "confidence", "suggestion", "reason", "group"]
    assert findings.columns == names
    first = findings.unique("row", keep="first", maintain_order=True)
    assert first.select("row", "line", "column").rows() == rows.select("row", "line", "column").rows()
    assert all(whole.startswith(own) for whole, own in zip(rows["reason"], first["reason"], strict=True))
    assert findings["confidence"].is_between(0, 1).all()
    assert findings.filter(row=1477).select("value", "cause", "suggestion").row(0) == (
        "boosk",
        "typo",
        "books",
    )


@pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")
def test_a_lone_row_has_the_result_that_it_has_among_others(example, example_result):
    table = pl.read_csv(example, infer_schema=False)
    lone, both = (example_result.model.score(table[rows].with_columns(note=1)) for rows in ([803], [803, 0]))
    assert lone.rows.equals(both.rows[:1])
    assert lone.findings.equals(both.findings)
    assert (lone.summary()["rows"], lone.summary()["flagged"]) == (1, 1)
    assert "added" in lone.alerts["check"]
