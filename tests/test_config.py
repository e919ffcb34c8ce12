"""Settings from a file: rules, missing codes and accepted causes, and what a bad file is told."""

import subprocess
import sys
import tomllib

import numpy as np
import polars as pl
import pytest

import oddrow
from oddrow.outputs.config import starting_config
from oddrow.settings import FIT, Settings

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


@pytest.fixture
def config(tmp_path):
    def written(text):
        (path := tmp_path / "config.toml").write_text(text)
        return path

    return written


@pytest.fixture(scope="module")
def stays():
    rng = np.random.default_rng(0)
    start, nights = rng.integers(19_800, 20_000, 600), rng.integers(10, size=600)
    days = pl.DataFrame({"start": start, "end day": start + nights}).cast(pl.Int32).cast(pl.Date)
    return days.select(pl.all().dt.to_string("%d.%m.%Y")).with_columns(
        weight=pl.Series([f"{weight:.1f} kg" for weight in rng.normal(70, 9, 600)]),
        ward=rng.choice(["A", "B", "C"], 600),
        paid=rng.choice(["yes", "no"], 600),
        insured=rng.choice(["0", "1"], 600),
        note=rng.choice(["", "seen"], 600),
    )


def broken(result):
    return result.findings.filter(cause="rule")["row"].to_list()


def test_a_broken_rule_flags_its_row_under_every_method_and_is_saved(stays, method, config, tmp_path):
    model = oddrow.fit(stays, method, config=config('rules = ["weight < 85"]'))
    model.save(tmp_path / "model")
    result = oddrow.load(tmp_path / "model").score(stays)
    heavy = stays["weight"].str.strip_suffix(" kg").cast(pl.Float64) >= 85
    assert broken(result) == heavy.arg_true().to_list() != []
    assert result.rows["is_outlier"].filter(heavy).all()
    assert (
        result.rows["reason"]
        .filter(heavy)
        .str.contains(r"^weight is [\d.]+ kg; breaks the rule weight < 85")
        .all()
    )
    assert (
        result.rows.filter("is_outlier")["score"].min() > result.rows.filter(is_outlier=False)["score"].max()
    )


START, END = (pl.col(name).str.to_date("%d.%m.%Y") for name in ("start", "end day"))


@pytest.mark.parametrize(
    ("text", "breaks"),
    [
        ("""rules = ['"end day" > start']""", END == START),
        (r"""rules = ["\"end day\" <= start + INTERVAL '8 days'"]""", (END - START).dt.total_days() > 8),
        ("""rules = ["start >= '2024-04-01'"]""", pl.date(2024, 4, 1) > START),
        (
            """rules = ["ward IN ('A', 'B') OR insured = 1"]""",
            (pl.col("ward") == "C") & (pl.col("insured") == "0"),
        ),
        ("""rules = ["paid OR ward <> 'A'"]""", (pl.col("paid") == "no") & (pl.col("ward") == "A")),
        ("""rules = ["note <> 'seen'"]""", pl.col("note") == "seen"),
        ("[columns.start]\nmin = 2024-04-01", pl.date(2024, 4, 1) > START),
        ('[columns.ward]\nallowed = ["A", "B"]', pl.col("ward") == "C"),
        ("[columns.insured]\nallowed = [0]", pl.col("insured") == "1"),
        ('ignore = ["note"]\n[columns.note]\nrequired = true', pl.col("note") == ""),
    ],
)
@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_rules_see_parsed_values(stays, config, text, breaks):
    result = oddrow.scan(stays, "holoentropy", config=config(text))
    assert broken(result) == stays.select(breaks).to_series().arg_true().to_list() != []


def test_rules_can_be_given_when_scoring(stays, config):
    model = oddrow.fit(stays, "holoentropy")
    assert len(broken(model.score(stays, config=config("[columns.weight]\nmax = 0")))) == len(stays)
    with pytest.raises(oddrow.OddrowError, match="Fit the model again"):
        model.score(stays, config=config('[columns.weight]\ntype = "category"'))


def test_missing_codes_are_blanks(table_t, config):
    gone = pl.int_range(pl.len()) % 40 == 0
    coded, blank = (
        table_t.with_columns(amount=pl.when(gone).then(cell).otherwise("amount")) for cell in (-999, None)
    )
    path = config("[columns.amount]\nmissing = [-999]")
    expected = oddrow.scan(blank).rows["score"]
    for table in (coded, coded.cast(pl.String)):
        assert oddrow.scan(table, config=path).rows["score"].equals(expected)


def test_an_accepted_cause_flags_nothing_but_others_still_do(example, example_result, config):
    result = oddrow.scan(
        example, config=config('[columns.order_id]\naccept = ["form"]\n[columns.goods]\naccept = ["high"]')
    )
    assert result.findings.equals(example_result.findings.filter(pl.col("column") != "order_id"))
    assert result.rows["is_outlier"].sum() == 9


def test_options_override_the_config(table_t, config):
    path = config('contamination = "2%"\nmethod = "rbm"\nignore = ["items"]')
    result = oddrow.scan(table_t, "holoentropy", top=3, config=path)
    assert (result.model.method, result.rows["is_outlier"].sum()) == ("holoentropy", 3)
    assert "items" not in result.model.schema.kinds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule = []", r"config.toml: rule is not a setting. Did you mean 'rules'\?"),
        (
            "[columns.weight]\nmissng = [1]",
            r"columns.weight.missng is not a setting. Did you mean 'missing'\?",
        ),
        ("[columns.weight]\nrules = []", r"columns.weight.rules .* Move it above"),
        ("[columns.weight]\nmissing = 999", r"columns.weight.missing is 999, but must be a list"),
        (
            '[columns.weight]\naccept = ["big"]',
            r"columns.weight.accept is \['big'\], but must be a list of causes: rule",
        ),
        ('[columns.weight]\ntype = "float"', r"columns.weight.type: 'float'.* is not a kind"),
        ("[columns.wieght]\nmin = 0", r"'wieght'.* Did you mean 'weight'\?"),
        ("[columns.ward]\nmin = 0", r"columns.ward.min does not fit the table.*ward is a category"),
        ("seed = -1", r"seed is -1, but must be a whole number"),
        ("ignore = note", r"is not TOML.*line 1"),
        (
            'rules = ["wieght > 0"]',
            r"rules: 'wieght > 0' names the column 'wieght'.* Did you mean 'weight'\?",
        ),
        ('rules = ["weight + 1"]', "not true or false"),
        ('rules = ["weight > 1 kg"]', "it is not SQL"),
        ('rules = ["1 = 1"]', "names no column"),
        ('rules = ["weight < 2 * avg(weight)"]', "calls avg, but a rule sees only its own row"),
        ("""rules = ['weight < "max"(weight)']""", "sees only its own row"),
        ('rules = ["weight < max/**/(weight)"]', "no query, window or comment"),
        ('rules = ["weight = ANY(weight)"]', "sees only its own row"),
        ("""rules = ["ward IN (SELECT * FROM read_csv('x.csv'))"]""", "no query, window or comment"),
    ],
)
def test_a_bad_config_is_told_the_key_and_the_remedy(stays, config, text, message):
    with pytest.raises(oddrow.OddrowError, match=message):
        oddrow.fit(stays, config=config(text))


def test_python_errors_name_keywords_and_the_command_names_flags(example):
    with pytest.raises(oddrow.OddrowError, match=r"^`header_row` is '--top', but"):
        oddrow.scan(example, header_row="--top")
    with pytest.raises(oddrow.OddrowError, match=r"no option 'contamination'"):
        oddrow.fit(example, contamination=0.1)
    command = [sys.executable, "-m", "oddrow", "scan", example, "--date-order", "md"]
    assert "--date-order is 'md'" in subprocess.run(command, capture_output=True, text=True).stderr


def test_the_starting_config_changes_nothing_until_it_is_edited(example, example_result, config):
    command = [sys.executable, "-m", "oddrow", "schema", example, "--toml"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert oddrow.scan(example, config=config(text)).rows.equals(example_result.rows)
    edited = oddrow.scan(
        example, config=config(text.replace("# allowed", "allowed").replace("# type", "type"))
    )
    assert edited.model.schema.kinds == example_result.model.schema.kinds
    assert edited.findings.filter(cause="rule")["value"].to_list() == ["boosk"]


def test_the_starting_config_keeps_the_settings_of_an_ignored_column(stays, config):
    note = {"type": "category", "required": True}
    options = {"ignore": ["note", "paid"], "columns": {"note": note}}
    text = starting_config(oddrow.schema(stays, **options), Settings.of(FIT, **options))
    assert tomllib.loads(text)["columns"]["note"] == note
    assert len(broken(oddrow.scan(stays, "holoentropy", config=config(text)))) == (stays["note"] == "").sum()


def test_names_and_levels_stay_text_in_the_starting_config():
    name = 'a"]\nrules = ["x"]\x1b\x7f'
    schema = oddrow.schema(pl.DataFrame({name: ["x\ny = 1", "b", "c"] * 9}))
    assert tomllib.loads(starting_config(schema, Settings())) == {"columns": {name: {}}}
