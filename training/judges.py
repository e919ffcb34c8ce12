"""Fitting the judges to examples.

The hard part is that there are few real tables, so trees learn their columns by heart. The numbers here were
chosen by cross-validation over families of the training tables, with the same generator of slips.
"""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from oddrow.checks.cells.judge import Judge, Judges, probability
from oddrow.checks.cells.measuring import Measured
from oddrow.checks.cells.rates import Rates
from oddrow.checks.cells.repairs import compared
from oddrow.checks.cells.witnesses.companions import WAYS
from training.boosting import boosted, mean_of, stacked
from training.examples import Examples

_CLEARED = -4.5
"""It keeps 97% of the slips among the suspects, and under a quarter of the other cells."""
_FOLDS = 3
_DRAWS = 3
"""The slip judge is the mean of so many, each with its own sample and noise. One alone is too much luck."""
_SHORT_TABLE, _LONG_TABLE = 500, 10_000
"""Tables between these lengths count alike. A cell of a shorter one counts for no more, and one of a longer
one for no less: only there do the true values show that are rarer than one in ten thousand."""
_SETTINGS = {
    "untouched": 10.0,
    "scattered": 4.0,
    "habit": 5.0,
    "habits": 0.7,
    "dense": 0.05,
    "careless": 0.15,
    "minority": 1.0,
    "credits": 0.5,
    "contradictions": 10.0,
    "bad join": 14.0,
    "strangers": 6.0,
}
"""What a table counts for, if not 1. Real ones are mostly clean, and dense ones would hold most slips."""
_SIMULATED = 0.5
"""A simulated table counts for so much of that, since what is true in it is only our own idea."""
_PLAIN_Z = 10
"""An association that the best of 30 columns does not have by chance."""
_OWN_ERROR = 1.5
"""Real tables have errors of their own. An untouched cell is not taught as legitimate if a judge that has not
seen its table gives it these log odds."""
_ASKED = -1.0
"""Only likely slips are repaired, so those with lower log odds are no examples of a repair."""
_BLUR, _COLUMN_BLUR = 0.1, 0.7
"""The noise that is added to measurements, in standard deviations. Those of a whole column get more."""
_OF_COLUMNS = (
    "columns", "rows", "distinct", "distinct share", "singleton share", "commonest share", "log spread",
    "tree gain", "plain tail weight", "log tail weight", "negative share", "zero share",
    "apart rows", "even decimals", "length range",
)  # fmt: skip
_RISING = (
    "evidence", "node evidence", "marginal evidence", "relation evidence", "past the last bin", "plain z",
    "log z", "plain reach", "log reach", "plain gap", "log gap", "outvoted", "order broken", "evidence lead",
    "relation distance", "node gap", "node reach", "relation node gap", "relation node reach",
    "evidence over 0.1", "evidence over 0.03", "evidence over 0.01", "evidence over 0.002", "evidence undone",
    "surprise undone", "absence", "near ratio", "filler word", "companion absent", "length short by",
    "blame", "blame lead",
    "length over by", "spike", "spike over natural ones",
    "near matched", "near isolation", "crowded rare",
    "share past prediction", "level gap", "marginal level gap", "relation distance undone",
    "serial distance", "cliff", "cliff steepening", "steps past cliff",
)  # fmt: skip
_FALLING = (
    "dependants' exceptions",
    "dependants' clumping",
    "dependants' dissent",
    "near surprise",
    "near contrast",
    "dependency exceptions",
    "crowded common",
    "near edit share",
    "dependency clumping",
    "dissent",
    "plain gap mismatch",
    "log gap mismatch",
    "mirror mismatch",
    "mirror shift",
)
"""More of the first never makes a cell less likely a slip, and more of the second never likelier."""


@dataclass(frozen=True)
class Lesson:
    """The examples, with an entry for each of their cells in turn."""

    examples: list[Examples]
    seed: int

    @cached_property
    def labels(self) -> np.ndarray:
        return np.concatenate([each.is_slip for each in self.examples])

    @cached_property
    def weights(self) -> np.ndarray:
        return np.concatenate([_weights(each) for each in self.examples])

    def of_tables(self, values: list) -> np.ndarray:
        return np.repeat(values, [len(each.cells) for each in self.examples])

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, np.cumsum([len(each.cells) for each in self.examples])[:-1])

    def judge(self, hardness: np.ndarray, draw: int = 0, **settings: float) -> Judge:
        """A cell is kept with a chance of its `hardness` times its weight, and stands for those left out."""
        seed = self.seed * _DRAWS + draw
        rng, chances = np.random.default_rng(seed), np.minimum(hardness * self.weights, 1)
        kept = rng.random(len(chances)) < chances
        cells = stacked(
            [each.cells.take(own) for each, own in zip(self.examples, self.split(kept), strict=True)]
        )
        weights = self.weights[kept] / chances[kept]
        return boosted(
            _blurred(cells, rng),
            self.labels[kept],
            weights,
            None,
            _RISING,
            _FALLING,
            seed=seed,
            **settings,
        )


def fit(examples: list[Examples], seed: int) -> Judges:
    lesson = Lesson(examples, seed)
    evidence = np.concatenate([np.minimum(each.cells["evidence"], 15) for each in examples])
    screen = lesson.judge(
        np.where(lesson.labels, 3, 0.1 + evidence**2 / 300), num_trees=60, learning_rate=0.25, max_depth=6
    )
    rough = np.concatenate([screen.log_odds(each.cells) for each in examples])
    hardness = np.where(lesson.labels, 3, 0.5 + 9 * probability(rough)) * (rough > _CLEARED)

    def slip_judge(hardness: np.ndarray, trees: int, draws: int = 1) -> Judges:
        drawn = [
            lesson.judge(hardness, draw, num_trees=trees, learning_rate=32 / trees) for draw in range(draws)
        ]
        return Judges(screen, _CLEARED, mean_of(drawn))

    folds = [fold_of(each.table) for each in examples]
    unseen = [slip_judge(hardness * (lesson.of_tables(folds) != fold), 200) for fold in range(_FOLDS)]
    words = [unseen[fold].first_word(each.cells) for each, fold in zip(examples, folds, strict=True)]
    real = lesson.of_tables([not each.simulated for each in examples])
    trusted = lesson.labels | ~real | (np.concatenate(words) < _OWN_ERROR)
    judges = slip_judge(hardness * trusted, 300, _DRAWS)

    parts = [
        _with_rates(each, own, unseen[fold]) for each, own, fold in zip(examples, words, folds, strict=True)
    ]
    cells, doubted = stacked(parts), np.concatenate(words) > _CLEARED
    # No real table has a habit in most of its columns, so such tables say nothing about rates.
    realistic = lesson.of_tables([each.setting != "habits" for each in examples])
    weights = lesson.weights * trusted * realistic
    habit = boosted(
        cells, lesson.labels[doubted], weights[doubted], np.concatenate(words)[doubted], cells.names,
        num_trees=60, learning_rate=0.15, max_depth=3, feature_fraction=1, lambda_l2=20, seed=seed,
    )  # fmt: skip
    return Judges(screen, _CLEARED, judges.slip, habit, _repair_judge(examples, judges, seed))


def fold_of(table: str) -> int:
    """Tables whose names begin alike are of one family."""
    words = table.split("_")
    return zlib.crc32("_".join(words[: 3 if words[0] == "r" else 2])[:14].encode()) % _FOLDS


def _weights(examples: Examples) -> np.ndarray:
    """Cells that stand apart together are much like one example, so each counts for a little less."""
    groups = 2 * (examples.cells.columns * WAYS + examples.cells["way"].astype(np.int64)) + examples.is_slip
    table = (
        _SETTINGS.get(examples.setting, 1) * _SHORT_TABLE / np.clip(examples.rows, _SHORT_TABLE, _LONG_TABLE)
    )
    table *= _SIMULATED if examples.simulated else 1
    weights = table * (1 + np.bincount(groups)[groups] / 10) ** -0.25
    if examples.setting == "credits":  # Those that happen to fall as if at random are no example of a group.
        weights[(examples.cells["sign"] < 0) & ~(examples.cells["association z"] > np.log1p(_PLAIN_Z))] = 0
    return weights


def _blurred(cells: Measured, rng: Generator) -> Measured:
    for name in cells.names:
        line = cells[name]
        known = line[np.isfinite(line)]
        if len(np.unique(known)) > WAYS:  # It is a quantity, and not a code.
            of_column = (
                name in _OF_COLUMNS or name.startswith("column ") or name.endswith(("variety", "singletons"))
            )
            deviation = np.ptp(np.quantile(known, [0.16, 0.84])) / 2
            line += (
                (_COLUMN_BLUR if of_column else _BLUR)
                * deviation
                * rng.standard_normal(len(line), np.float32)
            )
    # The number of a text's form means nothing outside its own column.
    return replace(cells, names={name: line for name, line in cells.names.items() if name != "way"})


def _with_rates(examples: Examples, words: np.ndarray, judges: Judges) -> Measured:
    """The cells that are not cleared, with only the rates as their measurements."""
    history, rows = examples.history or (examples.cells, examples.rows)
    rates = Rates.of(history, judges.first_word(history) if examples.history else words, rows, examples.width)
    cells = examples.cells.take(words > _CLEARED)
    return Measured(cells.rows, cells.columns, {}, cells.table[:1]).beside(
        rates.measure(cells, words[words > _CLEARED])
    )


def _repair_judge(examples: list[Examples], judges: Judges, seed: int) -> Judge:
    tried = [each for each in examples if each.trials]
    cells = stacked([compared(each.trials, judges) for each in tried])
    asked = np.concatenate([judges.first_word(each.trials.before) for each in tried]) > _ASKED
    return boosted(
        cells.take(asked),
        np.concatenate([each.right for each in tried])[asked],
        num_trees=600,
        learning_rate=0.08,
        min_data_in_leaf=30,
        seed=seed,
    )
