"""The stepper: `step` for an allocation, and `Storyboard` for any other pass."""

from typing import Any

from amdgpu_ra import collector
from amdgpu_ra.errors import AllocationError, Error, OutOfRegistersError
from amdgpu_ra.result import Result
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
lazy from amdgpu_ra.verify.simulator import Run, SimulationError
lazy from amdgpu_ra.views import lanes, passes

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
    result: Result | OutOfRegistersError | Run | SimulationError,
    run: str | None = None,
    start: int | str | None = None,
    follow: object = None,
    **shown: Any,
) -> Stepper:
    """Step through an allocation, one decision at a time. A failed one goes as far as it got.

    `run` is `"sgpr"`, `"lanes"`, `"wwm"` or `"vgpr"`; by default, the one where most happens.
    It may also name a pass with a stepper of its own, such as `"amdgpu-nsa-reassign"`.
    `start` is a step's number, `"end"`, or the first step of a kind: `"assign"`, `"evict"`,
    `"defer"`, `"split"`, `"placement"`, `"spill"`, `"lanes"`, `"recolour"` or `"rewrite"`.
    `follow` is a register to trace through every pane, such as `"%7"` or `"v3"`.

    A simulation with `history=True`, or its error, is stepped one instruction at a time. It takes
    `wave`, `lanes` and `registers` to show, and starts at `"exec"`, `"store"`, `"fault"`,
    `"replay"` or `"error"`.
    """
    with collector.paused(then_age=True):
        if isinstance(result, Result | AllocationError):
            if shown:
                raise Error(f"an allocation's stepper takes no {', '.join(shown)}.")
            if isinstance(result, Result) and passes.shows(result, run):
                return Stepper(passes.storyboard(result, run, start, follow))
            return Stepper(storyboard(result, run, start, follow))
        if run is not None:
            raise Error("run chooses part of an allocation. For a simulation, choose a wave.")
        return Stepper(lanes.storyboard(result, start, follow, **shown))
