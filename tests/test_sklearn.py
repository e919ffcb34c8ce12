import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import oddrow
from oddrow.sklearn import OutlierDetector

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


@pytest.fixture(scope="module")
def orders():
    return pd.read_csv(Path(__file__).parents[1] / "examples" / "orders.csv", nrows=1000)


@pytest.fixture(scope="module")
def detector(orders):
    return OutlierDetector().fit(orders)


@pytest.fixture
def numbers():
    return np.random.default_rng(0).normal(size=(100, 3))


@parametrize_with_checks([OutlierDetector(contamination=0.1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_scikit_learn_conventions_for_column_names():
    check_dataframe_column_names_consistency("OutlierDetector", OutlierDetector())


def test_scores_and_flags_are_oddrows_with_the_signs_reversed(detector, orders):
    rows = oddrow.fit(orders).score(orders).rows
    assert rows["is_outlier"].any()
    assert_array_equal(detector.score_samples(orders), -rows["score"])
    assert_array_equal(detector.decision_function(orders) < 0, rows["is_outlier"])
    assert_array_equal(detector.predict(orders), np.where(rows["is_outlier"], -1, 1))


def test_contamination_fixes_the_offset_when_fitting(orders):
    detector = OutlierDetector(contamination=0.05)
    odd = detector.fit_predict(orders) == -1
    assert odd.sum() == 50
    assert set(detector.predict(orders[odd])) == {-1}
    assert set(detector.predict(orders[~odd])) == {1}


def test_a_pipeline_hands_it_raw_frames(orders):
    columns = ["country", "goods", "items", "amount", "weight_kg", "rating"]
    select = make_column_transformer(("passthrough", columns), verbose_feature_names_out=False)
    pipeline = make_pipeline(select, OutlierDetector(types={"rating": "category"}, ignore=["amount"]))
    pipeline.set_output(transform="pandas").fit(orders)
    assert list(pipeline[-1].feature_names_in_) == columns
    assert pipeline[-1].model_.schema.kinds["rating"] == "category"
    assert "amount" not in pipeline[-1].model_.schema.kinds
    assert pipeline.predict(orders.head(2).assign(weight_kg=[0.71, 7100])).tolist() == [1, -1]


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_give_the_same_scores(detector, orders, convert):
    assert_array_equal(detector.score_samples(convert(orders)), detector.score_samples(orders))


def test_an_array_of_objects_takes_the_names_seen_in_fit(detector, orders):
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_array_equal(detector.score_samples(orders.to_numpy()), detector.score_samples(orders))


def test_the_columns_of_an_array_are_named_by_position(numbers):
    detector = OutlierDetector(ignore=["1"]).fit(numbers)
    assert list(detector.model_.schema.kinds) == ["0", "2"]
    assert not hasattr(detector, "feature_names_in_")
    assert_array_equal(detector.score_samples(pd.DataFrame(numbers)), detector.score_samples(numbers))
    assert detector.predict(numbers[:0]).shape == (0,)


def test_random_states(numbers):
    def scores(state):
        return OutlierDetector("rbm", random_state=state).fit(numbers).score_samples(numbers)

    assert_array_equal(scores(np.random.RandomState(1)), scores(np.random.RandomState(1)))
    assert not np.array_equal(scores(1), scores(2))
    assert np.isfinite(scores(None)).all()


def test_too_few_rows_are_refused(numbers):
    with pytest.raises(oddrow.OddrowError, match="only 9 rows"):
        OutlierDetector().fit(numbers[:9])


def test_a_bad_contamination_is_refused(numbers):
    with pytest.raises(oddrow.OddrowError, match="must be a share below 1"):
        OutlierDetector(contamination="auto").fit(numbers)


def test_extras_are_imported_only_on_use():
    code = (
        "import sys, oddrow.api, oddrow.cli; assert not {'sklearn', 'pyspark', 'jinja2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
