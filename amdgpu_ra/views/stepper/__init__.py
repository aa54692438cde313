"""The stepper: `step` for an allocation, and `Storyboard` for any other pass."""

from amdgpu_ra.errors import OutOfRegistersError
from amdgpu_ra.result import Result
from amdgpu_ra.views.stepper import collector
from amdgpu_ra.views.stepper.greedy.board import storyboard
from amdgpu_ra.views.stepper.panes import (
    Badge,
    Bar,
    Cell,
    Edge,
    Graph,
    Grid,
    Line,
    Listing,
    Node,
    Ranges,
    Row,
    Section,
    Table,
    Track,
)
from amdgpu_ra.views.stepper.storyboard import Storyboard
from amdgpu_ra.views.stepper.widget import Stepper

__all__ = [
    "Badge",
    "Bar",
    "Cell",
    "Edge",
    "Graph",
    "Grid",
    "Line",
    "Listing",
    "Node",
    "Ranges",
    "Row",
    "Section",
    "Stepper",
    "Storyboard",
    "Table",
    "Track",
    "step",
    "storyboard",
]


def step(
    result: Result | OutOfRegistersError,
    run: str | None = None,
    start: int | str | None = None,
    follow: object = None,
) -> Stepper:
    """Step through an allocation, one decision at a time. A failed one goes as far as it got.

    `run` is `"sgpr"`, `"lanes"`, `"wwm"` or `"vgpr"`; by default, the one where most happens.
    `start` is a step's number, `"end"`, or the first step of a kind: `"assign"`, `"evict"`,
    `"defer"`, `"split"`, `"placement"`, `"spill"`, `"lanes"`, `"recolour"` or `"rewrite"`.
    `follow` is a register to trace through every pane, such as `"%7"` or `"v3"`.
    """
    with collector.paused():
        return Stepper(storyboard(result, run, start, follow))
