"""The witnesses. The judge knows measurements by name, so a new one counts once it is retrained."""

from oddrow.checks.cells.witnesses.cliffs import Cliffs
from oddrow.checks.cells.witnesses.companions import Companions
from oddrow.checks.cells.witnesses.context import Blame, Context
from oddrow.checks.cells.witnesses.dependencies import Dependencies
from oddrow.checks.cells.witnesses.fit import Fit
from oddrow.checks.cells.witnesses.neighbours import Neighbours
from oddrow.checks.cells.witnesses.numbers import Numbers
from oddrow.checks.cells.witnesses.orders import Orders
from oddrow.checks.cells.witnesses.scales import Scales
from oddrow.checks.cells.witnesses.serials import Serials
from oddrow.checks.cells.witnesses.writing import Writing

AnyWitness = (
    Fit
    | Context
    | Numbers
    | Cliffs
    | Scales
    | Serials
    | Writing
    | Neighbours
    | Dependencies
    | Orders
    | Companions
    | Blame
)
