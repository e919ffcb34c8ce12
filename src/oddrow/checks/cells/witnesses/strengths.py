"""How well each column foretells each other one."""

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.compiled import kernel

_FEWEST_VOTES = 10
"""With fewer rows in groups, columns agree by chance."""


def strengths(codes: Ints, least: float) -> tuple[Floats, Floats]:
    """Goodman and Kruskal's lambda for each determinant and target, with one row of each group left out,
    and the share of rows that are in a group. `codes` has shape (columns, rows).

    A lambda under `least` may come out as 0.
    """
    agreeing, guessed = np.zeros((2, len(codes), len(codes)), np.int64)
    (grouped, others), counts = np.zeros((2, len(codes), 1)), np.zeros((2, codes.max() + 1), np.int64)
    for d, own in enumerate(codes):
        sizes = np.bincount(own)
        order = np.argsort(own, kind="stable")
        order, sizes = order[sizes[own[order]] > 1], sizes[sizes > 1]
        grouped[d], others[d] = len(order), len(order) - len(sizes)
        spare = int((1 - least) * others[d, 0]) + 1
        _count_votes(codes, order, sizes, spare, counts, agreeing[d], guessed[d])
    chance = guessed / np.maximum(grouped, 1)
    known = (others >= _FEWEST_VOTES) & (chance < 1)
    with np.errstate(all="ignore"):
        found = np.where(known, (agreeing / others - chance) / (1 - chance), 0)
    return found, known * others / codes.shape[1]


@kernel
def _count_votes(
    codes: Ints, order: Ints, sizes: Ints, spare: int, counts: Ints, agreeing: Ints, guessed: Ints
) -> None:
    """Adds for each target the rows that agree with one of their group's commonest value, and those of the
    value that is commonest in all. It gives up on a target once more than `spare` rows disagree.

    `order` lists the groups' rows. `counts` is zero before and after.
    """
    for t in range(len(codes)):
        own, start, dissent, commonest = codes[t], 0, 0, 0
        for size in sizes:
            most = 0
            for at in range(start, start + size):
                code = np.uint64(own[np.uint64(order[at])])
                counts[0, code] += 1
                counts[1, code] += 1
                most += counts[0, code] > most
                commonest += counts[1, code] > commonest
            for at in range(start, start + size):
                counts[0, np.uint64(own[np.uint64(order[at])])] = 0
            agreeing[t] += most - 1
            start, dissent = start + size, dissent + size - most
            if dissent > spare:
                break
        guessed[t] = commonest if dissent <= spare else 0
        agreeing[t] *= dissent <= spare
        for at in range(start):
            counts[1, np.uint64(own[np.uint64(order[at])])] = 0
