"""Each task with its views and the judge's scores, from which its scores under any weights follow."""

import hashlib
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np

import oddrow
from benchmarks.accuracy.protocols import Task, floods, kdd, large_categories, tasks
from oddrow.detectors.auto.fitting import VIEWS
from oddrow.detectors.auto.weighting import THRESHOLD, Weights, squeezed
from oddrow.detectors.calibration import CERTAIN, Calibration
from oddrow.engine import learning
from oddrow.engine.local import LocalSource, Run
from oddrow.settings import Settings


@dataclass(frozen=True, eq=False)
class Case:
    task: Task
    views: np.ndarray
    """Standardised. Shape (views, rows)."""
    judged: np.ndarray
    """The score that the judge gives each row, or 0."""

    @property
    def cell(self) -> str:
        return f"{self.task.group} {self.task.protocol}"

    def total(self, weights: Weights) -> np.ndarray:
        below, above = (np.array([side[name] for name in VIEWS]) for side in (weights.below, weights.above))
        return below @ np.minimum(self.views, 0) + above @ np.maximum(self.views, 0)

    def scores(self, weights: Weights) -> np.ndarray:
        return np.maximum(squeezed(self.total(weights), weights.midpoint, weights.width), self.judged)


def cases(folder: Path, seed: int, cache: Path) -> list[Case]:
    every = chain(
        tasks(folder, seed), large_categories(folder, seed), floods(folder, seed), [kdd(folder, seed)]
    )
    found, cache = [], cache / f"views-{_package_digest()}"
    for task in every:
        name = hashlib.sha256(f"{task.group} {task.table} {task.protocol} {seed}".encode()).hexdigest()[:24]
        if not (path := cache / f"{name}.npy").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            case = case_of(task, seed)
            np.save(path, np.vstack([case.views, case.judged]).astype(np.float32))
        saved = np.load(path)
        found.append(Case(task, saved[:-1], saved[-1]))
    return found


def case_of(task: Task, seed: int) -> Case:
    # Trial fits and the trial of the flags serve only the p-values, and take most of the time.
    with patch.object(learning, "fit_calibrated", _fit_once), patch.object(learning, "_ROWS_TO_TRY", 10):
        plan = learning.learn(LocalSource.open(task.train, Settings()), Settings(seed=seed)).plan
    run = Run.score(plan, LocalSource.open(task.test, Settings()), Settings())
    views, judged, scorer = [], [], plan.scorer
    for batch in run.source.table.batches():
        checked = run.scorer.score(batch.cells, np.zeros(len(batch)))
        views.append(scorer.views.of(checked.rows.parsed.encoded, scorer.conditionals))
        judged.append(checked.scores)
    return Case(task, scorer.weighting.standardised(np.hstack(views)), np.concatenate(judged))


def _package_digest() -> str:
    """Of all that a case depends on, so that a change to the method or to the judge is never missed."""
    package = Path(oddrow.__file__).parent
    paths = sorted(
        path for part in ("columns", "detectors", "checks", "engine") for path in (package / part).rglob("*")
    )
    sources = (path.read_bytes() for path in paths if path.suffix in (".py", ".msgpack"))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]


def _fit_once(detector, rows, rng):
    return detector.fit(rows, rng), Calibration(np.zeros(1), THRESHOLD, CERTAIN), len(rows)
