"""Timings that can be compared on a machine whose speed varies."""

from collections.abc import Callable, Mapping
from statistics import median

ROUNDS = 3


class Rounds(dict[str, list[float]]):
    """The seconds of each contender in each round."""

    @classmethod
    def of(cls, timers: Mapping[str, Callable[[], float]]) -> "Rounds":
        """The contenders take turns, so that a slow spell of the machine falls on all of them."""
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
        return cls({name: [each[name] for each in rounds] for name in timers})

    def median(self, name: str) -> float:
        return median(self[name])

    def ratio(self, above: str, below: str) -> float:
        """The median of the ratios within a round."""
        return median(a / b for a, b in zip(self[above], self[below], strict=True))
