"""AMCEM's settings, and the fit: column weights, then one mixture of each size."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta, structs

from oddrow.core.arrays import Floats
from oddrow.core.encoded import Encoded
from oddrow.detectors.amcem.ascent import Ascent, Trace
from oddrow.detectors.amcem.coding import Levels, Real, learn_coding
from oddrow.detectors.amcem.distributions import Data, Model, objective, take
from oddrow.detectors.amcem.samplers import Sampler, chain, direct, importance
from oddrow.detectors.amcem.samples import AllRows, DrawnCompletions, DrawnRows
from oddrow.detectors.amcem.scorer import AMCEMScorer, batches
from oddrow.detectors.amcem.weights import Weighting, column_weights
from oddrow.detectors.base import Scorer
from oddrow.detectors.mixture import Mixture
from oddrow.detectors.settings import Positive, check_settings

Classes = Annotated[int, Meta(ge=1, le=1024)]

MAX_EXACT_ROWS = 100_000
"""Twice the largest sample of rows. In a smaller table, sampling would save no time."""
PILOT_ROWS = 2000
"""Row sampling starts from exact EM on so many: enough to find the classes, and cheap to start often."""
WARM_UP = 10
"""Exact steps that every start gets: random responsibilities begin near a saddle, where gains are tiny."""
EXACT = Ascent(AllRows, 0, 0, tolerance=1e-4, check_sample=False, min_iterations=WARM_UP)
ROW_SAMPLING = Ascent(DrawnRows, size=1000, max_size=50_000, tolerance=1e-2)
"""The rows needed grow as 1 / tolerance, so this is looser than exact EM. The sizes are our choice."""
DRAWS, MAX_DRAWS, DRAWN_TOLERANCE = 100, 2000, 1e-3
"""For each row, when classes are drawn. With far fewer draws, the ratio estimators are badly biased."""


@dataclass(frozen=True)
class AMCEM:
    """Latent class mixtures, fitted by exact or ascent-based Monte Carlo EM."""

    classes: Classes | Annotated[tuple[Classes, ...], Meta(min_length=1)] = (1, 2, 4, 8)
    """One class misses odd combinations and many give outliers a class of their own, so average several."""
    weighting: Weighting = "pair"
    sampling: Literal["auto", "exact", "rows", "direct", "importance", "chain"] = "auto"
    """`auto` is `exact` up to 100,000 rows and `rows` above. The rest draw classes and missing cells."""
    starts: Positive = 3
    check_sample: bool = True
    """False gives the published rule, which judges a step on the draws that proposed it."""
    tolerance: Annotated[float, Meta(gt=0, le=1)] | None = None
    """Stop below this gain per row. None is 1e-4 for `exact`, 1e-2 for `rows` and 1e-3 for the others."""
    max_iterations: Positive = 200

    scorer: ClassVar[type[Scorer]] = AMCEMScorer
    sample_rows: ClassVar[int] = 1_000_000

    def __post_init__(self) -> None:
        check_settings(self)

    def fit(self, rows: Encoded, rng: np.random.Generator) -> AMCEMScorer:
        codings = [learn_coding(*pair) for pair in zip(rows.features, rows.values, strict=True)]
        data = [c.clipped(c.cells(values)) for c, values in zip(codings, rows.values, strict=True)]
        weights = column_weights(self.weighting, codings, data, rng)
        sizes = (self.classes,) if isinstance(self.classes, int) else self.classes
        fits = [self._fit_mixture(codings, data, size, weights, rng) for size in sizes]
        mixtures, traces = [model for model, _ in fits], [trace for _, trace in fits]
        scorer = AMCEMScorer(rows.features, codings, weights, mixtures, traces, np.zeros(len(data) + 1))
        totals = sum(scorer.shares(batch, clip=True).sum(axis=1) for batch in batches(rows))
        return structs.replace(scorer, usual=totals / len(rows))

    def _fit_mixture(
        self,
        codings: list[Levels | Real],
        data: Data,
        classes: int,
        weights: Floats,
        rng: np.random.Generator,
    ) -> tuple[Model, Trace]:
        rows = len(data[0])
        if classes == 1:
            # Rounding decides how many steps one class takes, and must not shift the other fits' seeds.
            [rng] = rng.spawn(1)

        def best_start(data: Data, ascent: Ascent, warm_up: int = 0) -> tuple[Model, Trace]:
            fits = []
            for _ in range(self.starts if classes > 1 else 1):
                model = random_start(codings, data, classes, rng)
                for _ in range(warm_up):
                    model = model.step(data)
                fits.append(ascent.run(model, data, rng))
            return max(fits, key=lambda fit: objective(fit[0], data))

        if self.sampling == "exact" or (self.sampling == "auto" and rows <= MAX_EXACT_ROWS):
            return best_start(data, self._adjusted(EXACT))
        if self.sampling in ("auto", "rows"):
            pilot, _ = best_start(take(data, rng.choice(rows, min(rows, PILOT_ROWS), replace=False)), EXACT)
            model, trace = self._adjusted(ROW_SAMPLING).run(pilot, data, rng)
            # One exact step, so that the rare values are counted.
            return model.m_step(AllRows(model, data).statistics), trace
        samplers: dict[str, Sampler] = {
            "direct": direct,
            "importance": partial(importance, weights),
            "chain": chain,
        }
        ascent = Ascent(partial(DrawnCompletions, samplers[self.sampling]), DRAWS, MAX_DRAWS, DRAWN_TOLERANCE)
        return best_start(data, self._adjusted(ascent), WARM_UP)

    def _adjusted(self, ascent: Ascent) -> Ascent:
        return replace(
            ascent,
            tolerance=self.tolerance or ascent.tolerance,
            check_sample=self.check_sample and ascent.check_sample,
            max_iterations=self.max_iterations,
        )


def random_start(codings: list[Levels | Real], data: Data, classes: int, rng: np.random.Generator) -> Model:
    """An M-step on flat Dirichlet responsibilities, over the observed cells."""
    resp = rng.dirichlet(np.ones(classes), len(data[0]))
    blank = Mixture(np.zeros(classes), [coding.blank(classes) for coding in codings])
    statistics = [resp.sum(axis=0)]
    for column, cells in zip(blank.columns, data, strict=True):
        observed = ~column.missing(cells)
        statistics.append(column.statistics(cells[observed], resp[observed]))
    return blank.m_step(statistics)
