"""What a file of the newest format holds, field by field.

These structs belong to the format, not to the code that scores. A file that does not match them is refused,
so changing what is saved takes a new FORMAT, a migration, and new files in tests/models.
"""

from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta

from oddrow.model.container import Document

FORMAT = 2

Count = Annotated[int, Meta(ge=0)]
Finite = Annotated[float, Meta(ge=-np.finfo(float).max.item(), le=np.finfo(float).max.item())]
Positive = Annotated[float, Meta(gt=0, le=np.finfo(float).max.item())]
Share = Annotated[float, Meta(ge=0, le=1)]
Scorer = TypeVar("Scorer")


class Vector:
    """The name of a tensor of finite numbers."""

    axes: ClassVar[int] = 1
    gaps: ClassVar[bool] = False


class Matrix(Vector):
    axes = 2


class VectorWithGaps(Vector):
    gaps = True


class Part(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Column(Part, tag_field="kind", tag=str.lower):
    name: str
    why: str
    required: bool
    missing: list[str]


class Number(Column):
    markers: list[str]
    example: str
    decimal: Literal[".", ","] | None
    unit: str
    unit_spellings: list[str]
    percent: bool
    currency: Annotated[str, Meta(max_length=1)]
    clock: bool


class CountColumn(Number, tag="count"):
    pass


class Datetime(Column):
    markers: list[str]
    example: str
    marker_day: Finite | None
    order: Literal["dmy", "mdy", "ymd"] | None
    numbers: bool
    utc: bool
    parts: Annotated[list[Literal["instant", "hour", "weekday"]], Meta(min_length=1)]
    weekdays: Annotated[
        list[tuple[Annotated[int, Meta(ge=0, le=6)], Count]], Meta(min_length=7, max_length=7)
    ]
    recent: Finite
    end: Finite
    horizon: Finite
    later_is_usual: bool


class Category(Column):
    levels: list[str]
    counts: list[Count]
    na_is_level: bool
    check_typos: bool
    shape: str | None
    identifiers: bool
    salt: Annotated[str, Meta(pattern="^([0-9a-f]{32})?$")]


class Binary(Category):
    pass


class Choices(Column):
    separator: Literal[";", "|", ","]
    options: list[tuple[str, Count]]
    rows: Count


class Text(Column):
    shape: str | None
    free: bool
    patterns: list[tuple[str, Count]]
    identifier: bool
    any_number_is_usual: bool


AnyColumn = Number | CountColumn | Datetime | Category | Binary | Choices | Text


class Feature(Part):
    type: Literal["number", "count", "binary", "category"]
    counts: list[Count]
    cyclic: bool


class Levels(Part, tag=True):
    own: Count
    pooled: Count


class Bins(Part, tag=True):
    edges: Vector
    places: Vector
    widths: Vector
    blurs: Vector
    spike: int


class Relation(Part):
    target: Count
    terms: Vector
    weights: Vector
    logged: Vector
    category: int
    offsets: VectorWithGaps
    finest: Positive
    tight: bool


class Branches(Part):
    nodes: Matrix
    sizes: Vector


class Tree(Part):
    branches: Branches
    counts: Matrix
    surprise: Matrix
    evidence: Matrix
    quantiles: Matrix


class Conditionals(Part):
    grids: list[Levels | Bins]
    relations: list[Relation]
    trees: list[Tree]


class Groups(Part):
    table: Matrix
    starts: Vector
    ends: Vector


class Units(Part):
    kinds: Vector
    widths: Vector
    centres: Vector
    spreads: Vector


class RBM(Part):
    features: list[Feature]
    coding: Units
    visible_bias: Vector
    hidden_bias: Vector
    weights: Matrix
    offset: Finite
    curves: dict[str, Any]
    """A record of the fit, which scoring does not read."""
    above: "RBM | None"


class Term(Part):
    target: Count
    table: Matrix


class CellSum(Part):
    terms: list[Term]


class Baseline(Part):
    category: Count
    target: Count
    divisor: int
    logged: bool
    rows: Vector
    centres: Vector
    spreads: Vector


class Views(Part):
    sums: list[CellSum]
    groups: Groups
    machine: RBM | None
    baselines: list[Baseline]


class Weighting(Part):
    centres: Vector
    spreads: Vector
    below: Vector
    above: Vector
    knee: Positive
    midpoint: Finite
    width: Positive


class Auto(Part):
    features: list[Feature]
    conditionals: Conditionals
    views: Views
    weighting: Weighting


class LevelCoding(Part, tag="levels"):
    own: Count


class RealCoding(Part, tag="real"):
    count: bool
    centre: Finite
    spread: Positive


class Categorical(Part, tag="categorical"):
    natural: Matrix


class Gaussian(Part, tag="gaussian"):
    mean: Vector
    variance: Vector


class Mixture(Part):
    log_weights: Vector
    columns: list[Categorical | Gaussian]


class AMCEM(Part):
    features: list[Feature]
    codings: list[LevelCoding | RealCoding]
    weights: Vector
    mixtures: list[Mixture]
    usual: Vector
    traces: list[dict[str, Any]]
    """A record of the fit, which scoring does not read."""


class Slots(Part):
    form: Literal["levels", "values", "bins"]
    points: Vector


class Holoentropy(Part):
    features: list[Feature]
    slots: list[Slots]
    counts: list[Vector]
    rows: Positive
    weighted: bool
    picks: Count


class Calibration(Part):
    reference: Vector
    threshold: Finite
    step: Positive


class Training(Part):
    table_rows: Count
    learned_rows: Count
    odd_share: Share
    version: str


class Moving(Part):
    name: str
    recent: Finite
    familiar: tuple[Finite, Finite] | None
    horizon: tuple[Finite, Finite] | None


Limits = tuple[Finite, Finite, Finite]
"""The usual value of a statistic, and the lowest and highest that raise no alert."""
Logarithm = Annotated[float, Meta(ge=-750, le=709.78)]
"""Of a 64-bit float: its exponential does not overflow."""


class Profile(Part):
    limits: dict[str, dict[str, tuple[Logarithm, Finite, Finite]]]
    levels: dict[str, list[tuple[Count, Annotated[float, Meta(gt=0, le=1)], Share]]]
    orders: list[tuple[str, str, Limits]]


class Volume(Part):
    step: Annotated[float, Meta(ge=1, le=1e7)]
    usual: list[Annotated[float, Meta(ge=0, le=1e18)]]
    below: Positive
    above: Positive
    longest_gap: Count
    by_hour: list[Share]


class History(Part):
    columns: list[str]
    daily: Profile
    hourly: Profile | None
    volume: Volume | None
    repeats: dict[str, Limits]
    had: list[tuple[str, str]]
    replay: tuple[Count, Count] | None


class Likeness(Part):
    inputs: Matrix
    multipliers: Matrix
    cuts: Matrix
    values: Matrix


class Verdicts(Part):
    salt: str
    real: Vector
    fine: Vector
    confirmed: Vector
    dismissed: Vector
    likeness: Likeness | None
    scores: Vector
    chances: Vector
    floor: Finite


class Model(Part, Generic[Scorer]):
    method: str
    options: dict[str, Any]
    """The detector's own settings."""
    settings: dict[str, Any]
    """With the keys of a config file."""
    columns: list[AnyColumn]
    unmodelled: list[AnyColumn]
    time: str | None
    moving: list[Moving]
    history: History | None
    verdicts: Verdicts | None
    scorer: Scorer
    calibration: Calibration
    checks: list[dict[str, Any]]
    """Each check lays out and validates its own fields."""
    training: Training


_SCORERS = {"auto": Model[Auto], "rbm": Model[RBM], "amcem": Model[AMCEM], "holoentropy": Model[Holoentropy]}


def check(document: Document) -> None:
    """Raise ValueError unless the document has exactly this layout."""

    def tensor(kind: type[Vector], name: str) -> Vector:
        array = document.arrays[name]
        if array.ndim != kind.axes or not (np.isfinite(array) | (kind.gaps & np.isnan(array))).all():
            raise ValueError(f"{name} has the wrong shape, or holds what is no number")
        return kind()

    if any(np.isinf(array).any() for array in document.arrays.values()):
        raise ValueError("an array holds an infinity")
    msgspec.convert(document.model, _SCORERS[document.model["method"]], dec_hook=tensor)
