import os
import re
import shutil
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pyspark.sql import SparkSession

import oddrow
from oddrow.detectors import DETECTORS

ROOT = Path(__file__).parents[1]
ORDERS = ROOT / "examples" / "orders.csv"

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice", "ignore:.*pandas.*:FutureWarning")


@pytest.fixture(scope="module")
def spark():
    if shutil.which("java") is None and "JAVA_HOME" not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Java is not installed, and Spark needs it")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "700",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def orders():
    return pl.read_csv(ORDERS, infer_schema=False)


@pytest.fixture(scope="module")
def model(orders):
    return oddrow.fit(orders)


@pytest.fixture
def spread(spark):
    """A polars frame as a Spark frame with its rows in order, in so many partitions."""

    def spread(frame, partitions=3):
        schema = spark.createDataFrame(frame.to_arrow()).schema
        return spark.createDataFrame(spark.sparkContext.parallelize(frame.rows(), partitions), schema)

    return spread


def findings(scored):
    return pl.DataFrame(scored).select(
        pl.col("^oddrow_.*$").name.map(lambda name: name.removeprefix("oddrow_"))
    )


@pytest.mark.parametrize("method", DETECTORS)
def test_findings_equal_local_ones_after_a_shuffle(spread, orders, method, tmp_path):
    oddrow.fit(orders, method=method).save(tmp_path / "model")
    model = oddrow.load(tmp_path / "model")
    shuffled = spread(orders).repartition(5, "country")
    scored = pl.DataFrame(oddrow.spark.score(model, shuffled).toArrow())
    assert_frame_equal(scored.select(orders.columns), orders, check_row_order=False)
    assert_frame_equal(findings(scored), model.score(scored).rows, check_exact=True)


@pytest.mark.parametrize("quota", [{"top": 0}, {"top": 25}, {"top": 5000}, {"contamination": 0.02}], ids=str)
def test_a_quota_applies_to_the_whole_frame(spread, orders, model, quota):
    lopsided = orders[model.score(orders).rows["score"].arg_sort()].tail(900)
    scored = oddrow.spark.score(model, spread(lopsided), **quota).toArrow()
    assert_frame_equal(findings(scored), model.score(lopsided, **quota).rows, check_exact=True)


@pytest.mark.parametrize("quota", [{"top": 25}, {"contamination": 0.4}], ids=str)
def test_equal_scores_are_treated_as_they_are_locally(spread, orders, model, quota):
    repeated = pl.concat([orders.head(3)] * 20)
    scored = oddrow.spark.score(model, spread(repeated).repartition(4), **quota).toArrow()
    assert_frame_equal(findings(scored), model.score(scored, **quota).rows)


def test_a_sorted_frame_larger_than_the_sample_gives_the_local_model(spread, monkeypatch, tmp_path):
    monkeypatch.setattr(DETECTORS["holoentropy"], "sample_rows", 400)
    rng = np.random.default_rng(0)
    rare = [f"depot {number}" for number in range(100, 120)]
    shops = rng.choice(["north", "south", "west"], 5900).tolist() + rare * 5
    table = pl.DataFrame({"shop": shops, "amount": rng.lognormal(3, 1, 6000)}).sort("amount")

    model = oddrow.spark.fit(spread(table, 4), method="holoentropy", seed=7)

    assert (model.plan.training.table_rows, model.plan.training.learned_rows) == (6000, 400)
    assert set(rare) < set(model.schema["shop"].levels)
    model.save(tmp_path / "spark")
    oddrow.fit(table, method="holoentropy", seed=7).save(tmp_path / "local")
    assert (tmp_path / "spark").read_bytes() == (tmp_path / "local").read_bytes()


def test_typed_columns_and_awkward_names_pass_through(spark):
    start = datetime(2025, 1, 1, tzinfo=UTC)
    schema = (
        "`a.b` double, `A.B` int, `x``y` decimal(8,2), place timestamp, lot date, score boolean, "
        "tags array<string>, nested struct<n:int>, pairs map<string,int>, nothing void"
    )
    rows = [
        (
            *(n % 13 / 7, n % 5 or None, Decimal(n % 17) / 4, start + timedelta(hours=7 * n)),
            *(date(2025, 1, 1 + n % 28), n % 3 == 0, ["a", "b", "c"][n % 3 :], (n % 2,), {"k": n % 4}, None),
        )
        for n in range(120)
    ]
    df = spark.createDataFrame(rows, schema)
    model = oddrow.spark.fit(df)
    scored = oddrow.spark.score(model, df, top=3)
    assert scored.schema.fields[: len(df.columns)] == df.schema.fields
    table = scored.toArrow()
    assert table.select(df.columns).equals(df.toArrow())
    local = oddrow.fit(df.toArrow()).score(df.toArrow(), top=3).rows
    assert_frame_equal(findings(table.drop_columns(df.columns)), local, check_exact=True)


def test_every_partition_reads_numbers_in_the_same_notation(spread):
    amounts = np.random.default_rng(0).uniform(1, 3, 200)
    model = oddrow.fit(pl.DataFrame({"amount": amounts}))
    new = pl.DataFrame({"amount": ["1,5", "2,25", "1,75", "2,5", "1,1", "1,250"]})
    with pytest.raises(oddrow.OddrowError, match='decimal=","'):
        oddrow.spark.score(model, spread(new, 6))
    scored = oddrow.spark.score(model, spread(new, 6), decimal=",").toArrow()
    assert_frame_equal(findings(scored), model.score(new, decimal=",").rows, check_exact=True)
    assert not any(scored["oddrow_is_outlier"].to_pylist())


def test_findings_and_rules_equal_local_ones(spread, orders):
    model = oddrow.spark.fit(spread(orders), rules=["items < 6"])
    found, local = pl.DataFrame(oddrow.spark.findings(model, spread(orders)).toArrow()), model.score(orders)
    assert found.drop("id").equals(local.findings.drop("line"))
    assert found["id"].equals(orders["order_id"].gather(found["row"]))
    assert "rule" in found["cause"]


def test_alerts_repeats_and_entities_equal_local_ones(spread, orders, tmp_path):
    options = {"by": "goods", "focus": ["amount", "rating"], "time": "ordered_at"}
    history, load = (
        orders.head(2000),
        pl.concat([orders.tail(1000), orders.tail(40)]).with_columns(rating=pl.lit("")),
    )
    oddrow.spark.fit(spread(history), **options).save(tmp_path / "spark")
    oddrow.fit(history, **options).save(tmp_path / "local")
    assert (tmp_path / "spark").read_bytes() == (tmp_path / "local").read_bytes()

    model, df = oddrow.load(tmp_path / "spark"), spread(load)
    local = model.score(load, top=30)
    assert {"repeat", "blank"} <= set(local.alerts["check"])
    assert_frame_equal(oddrow.spark.alerts(model, df), local.alerts)
    assert_frame_equal(oddrow.spark.entities(model, df, top=30), local.entities)
    found = pl.DataFrame(oddrow.spark.findings(model, df, top=30).toArrow())
    assert_frame_equal(found.drop("id"), local.findings.drop("line"))
    assert found["id"].equals(load["order_id"].gather(found["row"]))
    assert_frame_equal(oddrow.spark.alerts(None, df), oddrow.scan(load).alerts)
    assert oddrow.spark.alerts(model, spread(load.clear()))["check"].to_list() == ["empty"]


@pytest.mark.parametrize("quota", [{}, {"top": 25}, {"top": 5000}], ids=str)
def test_verdicts_do_as_they_do_locally(spread, orders, model, quota):
    oddest = orders[model.score(orders).rows["score"].arg_sort(descending=True)].head(6)
    verdicts = oddest.with_columns(oddrow_verdict=pl.Series(["fine", "real"] * 3))
    scored = findings(oddrow.spark.score(model, spread(orders), verdicts=verdicts, **quota).toArrow())
    assert_frame_equal(scored, model.score(orders, verdicts=verdicts, **quota).rows, check_exact=True)
    assert scored["reason"].str.contains("Marked real").sum() == 3


def test_earlier_findings_are_replaced(spread, orders, model):
    once = oddrow.spark.score(model, spread(orders.head(50).with_columns(oddrow_line=1)), top=9)
    twice = oddrow.spark.score(model, once, top=2)
    assert twice.columns == [
        *orders.columns,
        *(f"oddrow_{name}" for name in model.score(orders[:1]).rows.columns),
    ]
    assert twice.where("oddrow_is_outlier").count() == 2


def test_an_empty_frame_can_be_scored_but_not_learned_from(spread, orders, model):
    empty = spread(orders.clear())
    assert oddrow.spark.score(model, empty, contamination=0.1).collect() == []
    with pytest.raises(oddrow.OddrowError, match="has no rows"):
        oddrow.spark.fit(empty)


def test_bad_input_is_refused_on_the_driver(spark, spread, orders, model):
    df = spread(orders.head(5))
    refused = {
        "lacks 'amount'": lambda: oddrow.spark.score(model, df.drop("amount")),
        "lacks 'order_id'": lambda: oddrow.spark.score(model, spark.range(3)),
        "not both": lambda: oddrow.spark.score(model, df, top=1, contamination=0.1),
        "takes a model first": lambda: oddrow.spark.score(df, model),
        "Did you mean 'amount'": lambda: oddrow.spark.fit(df, ignore=["amuont"]),
        "both named 'amount'": lambda: oddrow.spark.fit(df.select("amount", "amount")),
        "takes a Spark DataFrame": lambda: oddrow.spark.fit(orders),
        "foreachBatch": lambda: oddrow.spark.score(model, spark.readStream.format("rate").load()),
    }
    for message, call in refused.items():
        with pytest.raises(oddrow.OddrowError, match=message):
            call()


def test_the_documented_examples_run(spark, capsys):
    # The executors do not share the driver's working directory.
    page = (ROOT / "docs" / "spark.md").read_text().replace("examples/orders.csv", ORDERS.as_posix())
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "A-00804" in capsys.readouterr().out
