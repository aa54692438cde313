"""What splitting reports. Costs and frequencies are in runs of the entry block."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event


class Window(NamedTuple):
    """A run of consecutive uses that could become a range of its own in `register`."""

    register: PhysReg
    first: int
    last: int
    """Positions in the range's list of uses."""
    estimate: float
    """The weight that the new range would have."""
    obstacle: float
    """The heaviest range that it would have to evict."""


@dataclass(frozen=True, slots=True)
class LocalSplitWeighed(Event):
    """A range inside one block looked for a stretch of uses that could win a register."""

    reg: VirtReg
    uses: tuple[Slot, ...]
    windows: tuple[Window, ...]
    """For each register that has any, the window with the widest margin, even if it is negative."""
    chosen: Window | None


class Border(Enum):
    """Where a block would like the value to be as it crosses the block's entry or exit."""

    __hash__ = object.__hash__  # Enum's own is written in Python, and these are hashed often.

    ANYWHERE = "does not care"
    REGISTER = "prefers the register"
    MEMORY = "prefers it elsewhere"
    MUST_LEAVE = "cannot have it in the register"


Wishes = tuple[tuple[Border, Border], ...]
"""For each block with uses, where it wants the value at its entry and at its exit."""


class Constraint(NamedTuple):
    block: int
    entry: Border
    exit: Border
    frequency: float


class Link(NamedTuple):
    """A block that the value only passes through, unhindered: its two ends would rather agree."""

    block: int
    frequency: float


class Vote(NamedTuple):
    """An edge bundle added up its biases and its neighbours, and took a side: +1, 0 or -1."""

    bundle: int
    for_register: float
    against: float
    value: int


class Placement(NamedTuple):
    """How spill placement settled for one candidate, step by step."""

    bundles: tuple[tuple[int, int], ...]
    """For each block, the edge bundles at its entry and at its exit."""
    steps: tuple[Constraint | Link | Vote, ...]
    in_register: frozenset[int]


class Outcome(Enum):
    CHEAPEST = "is the cheapest so far"
    COSTLIER = "needs copies that cost no less than the best so far"
    NO_REGION = "is not worth having on any edge"
    PROLOGUE = "would need a copy before EXEC is restored"
    TOO_LARGE = "makes a region too large to search"


class RegionOption(NamedTuple):
    register: PhysReg
    outcome: Outcome
    cost: float | None
    """Of its copies. For one that was dropped early, the least that they could cost."""


@dataclass(frozen=True, slots=True)
class RegionSplitWeighed(Event):
    """A range asked, for each register, on which edges it could be in it and at what cost."""

    reg: VirtReg
    kind: str
    """`region`, `hint` or `callee-saved`."""
    bound: float
    """The cost to beat."""
    options: tuple[RegionOption, ...]
    chosen: PhysReg | None
    placement: Placement | None
    compact: Placement | None
    """The region that hugs the uses, whatever register it gets, if there is one."""


@dataclass(frozen=True, slots=True)
class Split(Event):
    """A range was cut. This comes after the edits that did it."""

    reg: VirtReg
    kind: str
    """`local`, `instruction`, `block`, `region`, `hint` or `callee-saved`."""
    pieces: tuple[VirtReg, ...]
    remainder: tuple[VirtReg, ...]
    """Those of the pieces that hold the value between the stretches that were cut out."""
    copies: tuple[int, ...]
    """The ids of the instructions that join the pieces: copies, or the value computed again."""
    cost: float
    """How often those run."""
