"""What a person has said about some rows, and how that moves those rows and others like them."""

from oddrow.checks.verdicts.applying import Moves, Verdicts
from oddrow.checks.verdicts.learning import Examples, Review, no_verdicts

__all__ = ["Examples", "Moves", "Review", "Verdicts", "no_verdicts"]
