"""A Gaussian process over rows, whose kernel is the share of random partitions that keep two rows together.

Each partition asks a few yes-or-no questions of a row, and the answers name its leaf. The posterior mean is
a sum of one value for each leaf, so it holds no rows, and scoring costs the same for any number of them.
"""

import math
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats
from oddrow.core.encoded import Encoded
from oddrow.detectors.auto.conditionals import Conditionals
from oddrow.detectors.auto.grid import Bins
from oddrow.detectors.compiled import kernel

Inputs = NDArray[np.uint32]
"""Shape (inputs, rows): each target's bin or level, and then each target's evidence in whole nats."""
Leaves = NDArray[np.uint8]
"""Shape (partitions, rows)."""

PARTITIONS = 512
"""The kernel is a share of them, so its standard error is about 0.02. Each adds to the time to score."""
DEPTH = 6
"""The most questions. Partitions ask from 1 to DEPTH, so that both broad and narrow likeness count."""
VARIANCE, NOISE = 1.0, 0.1
"""Of the process, and of one verdict about it. With less noise, one verdict moves like rows further. Like
the two above, these were set by hand with the review benchmark in view."""
ABOUT_EVIDENCE = 0.3
"""The share of questions that ask how odd a cell is, and not what it holds."""
_MOST_EVIDENCE = 15
"""Nats: one chance in three million. Cells past it count as equally odd."""
_TOLERANCE, _MOST_STEPS = 1e-4, 300
"""Conjugate gradients stop at this root mean square residual, far below a change that a person would see."""
_BLOCK = 2048
"""Rows at a time. Their leaves take a megabyte, which stays in the processor's cache."""


def inputs_of(rows: Encoded, conditionals: Conditionals) -> Inputs:
    coded = conditionals.code(rows)
    codes = coded.codes.astype(np.uint32)
    for j, feature in enumerate(rows.features):
        if feature.discrete:  # The trees pool rare levels, but a verdict may be about one of them.
            codes[j] = np.fmin(rows.values[j], feature.levels + 1)
    evidence = coded.evidence(np.arange(len(codes))[:, None], np.arange(len(rows)))
    return np.vstack([codes, evidence.clip(0, _MOST_EVIDENCE).astype(np.uint32)])


class Likeness(msgspec.Struct, frozen=True, eq=False):
    """A question is whether (input x multiplier) mod 2^32 reaches a cut. Levels are shuffled that way."""

    inputs: NDArray[np.uint32]
    multipliers: NDArray[np.uint32]
    cuts: NDArray[np.uint32]
    """These three have shape (partitions, DEPTH). A cut of 0 asks nothing."""
    values: NDArray[np.float64]
    """Shape (partitions, 2^DEPTH)."""

    def check(self, inputs: int) -> None:
        partitions, depth = self.inputs.shape
        if (
            {self.multipliers.shape, self.cuts.shape} != {self.inputs.shape}
            or depth > 8
            or self.values.shape != (partitions, 2**depth)
            or (self.inputs >= inputs).any()
        ):
            raise ValueError("the partitions do not match the features")

    @classmethod
    def draw(cls, conditionals: Conditionals, rng: np.random.Generator) -> Self:
        """Partitions with no values yet."""
        questions = np.zeros((PARTITIONS, DEPTH, 3), np.uint32)
        for partition in range(PARTITIONS):
            for place in range(1 + partition % DEPTH):
                questions[partition, place] = _question(conditionals, rng)
        inputs, multipliers, cuts = (questions[..., part].copy() for part in range(3))
        return cls(inputs, multipliers, cuts, np.zeros((PARTITIONS, 2**DEPTH)))

    def updated(self, inputs: Inputs, targets: Floats, conditionals: Conditionals) -> Self:
        """With what these examples add, shifted so that an average row is left where it was."""
        values = self.values + self.posterior(inputs, targets - self.predict(inputs))
        shares = np.ones(values.shape)
        for (partition, place), cut in np.ndenumerate(self.cuts):
            question = int(self.inputs[partition, place]), int(self.multipliers[partition, place]), int(cut)
            yes = _share_of_yes(conditionals, *question) if cut else 1.0
            shares[partition] *= np.where(np.arange(values.shape[1]) >> place & 1, yes, 1 - yes)
        return msgspec.structs.replace(self, values=values - (shares * values).sum(axis=1, keepdims=True))

    def leaves(self, inputs: Inputs) -> Leaves:
        leaves = np.zeros((len(self.inputs), inputs.shape[1]), np.uint8)
        _answer(inputs, self.inputs, self.multipliers, self.cuts, leaves)
        return leaves

    def predict(self, inputs: Inputs) -> Floats:
        blocks = (inputs[:, first : first + _BLOCK].copy() for first in range(0, inputs.shape[1], _BLOCK))
        return np.concatenate([[], *(_gather(self.leaves(block), self.values) for block in blocks)])

    def posterior(self, inputs: Inputs, targets: Floats) -> Floats:
        """The leaves' values that give k(row, examples) (K + NOISE I)^-1 targets, by conjugate gradients."""
        leaves = self.leaves(inputs)

        def values(weights: Floats) -> Floats:
            sums = np.zeros(self.values.shape)
            _scatter(leaves, weights, sums)
            return VARIANCE / len(leaves) * sums

        weights, residual = np.zeros(len(targets)), targets.copy()
        direction, size = residual, float((residual**2).sum())
        for _ in range(_MOST_STEPS):
            if size <= _TOLERANCE**2 * len(targets):
                break
            image = _gather(leaves, values(direction)) + NOISE * direction
            step = size / (direction * image).sum()
            weights, residual = weights + step * direction, residual - step * image
            before, size = size, float((residual**2).sum())
            direction = residual + size / before * direction
        return values(weights)


def _question(conditionals: Conditionals, rng: np.random.Generator) -> tuple[int, int, int]:
    """An input, a multiplier and a cut."""
    targets = len(conditionals.trees)
    target = int(rng.integers(targets))
    if rng.random() < ABOUT_EVIDENCE:
        return targets + target, 1, round(_MOST_EVIDENCE ** rng.random())
    if not isinstance(conditionals.grids[target], Bins):
        return target, int(rng.integers(2**32)), 2**31
    # Half the cuts are even in rank, and half even in the bins, which tells far values from very far ones.
    rows = np.cumsum(conditionals.trees[target].counts[0])
    code = np.searchsorted(rows, rng.random() * rows[-1]) if rng.random() < 0.5 else rng.integers(len(rows))
    return target, 1, int(code + rng.integers(2))


def _share_of_yes(conditionals: Conditionals, asked: int, multiplier: int, cut: int) -> float:
    """Among the learned rows. Evidence is -log of a tail's share, so it reaches a cut about that often."""
    if asked >= len(conditionals.trees):
        return math.exp(-cut)
    counts = conditionals.trees[asked].counts[0]
    return float(counts @ (np.arange(len(counts)) * multiplier % 2**32 >= cut) / max(counts.sum(), 1))


@kernel
def _answer(inputs: Inputs, asked: Inputs, multipliers: Inputs, cuts: Inputs, leaves: Leaves) -> None:
    for partition in range(len(asked)):
        own = leaves[partition]
        for place in range(asked.shape[1]):
            cells, bit = inputs[asked[partition, place]], np.uint8(1 << place)
            multiplier, cut = multipliers[partition, place], cuts[partition, place]
            for i in range(len(own)):
                own[i] |= bit if np.uint32(cells[i] * multiplier) >= cut else np.uint8(0)


def _gather(leaves: Leaves, values: Floats) -> Floats:
    total = np.zeros(leaves.shape[1])
    _add_leaves(leaves, values, total)
    return total


@kernel
def _add_leaves(leaves: Leaves, values: Floats, total: Floats) -> None:
    for partition in range(len(leaves)):
        for i in range(len(total)):
            total[i] += values[partition, leaves[partition, i]]


@kernel
def _scatter(leaves: Leaves, weights: Floats, sums: Floats) -> None:
    for partition in range(len(leaves)):
        for i in range(len(weights)):
            sums[partition, leaves[partition, i]] += weights[i]
