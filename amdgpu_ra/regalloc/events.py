"""What greedy reports as it goes.

*State* events say what changed, and are enough to draw the allocator at any moment. *Decision*
events say why, with the numbers that were compared, and come just before the changes they cause.
Splitting and spilling have decision events of their own, in their folders.
"""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from amdgpu_ra.analysis.intervals import LiveInterval, LiveRange
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.policies import Stage, Usage, Waiting
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event


class Fixed(Enum):
    """What holds a register when no virtual register does. It cannot be evicted."""

    OPERAND = "the code names it"
    CALL = "a call overwrites it"


Blocker = VirtReg | Fixed


class Order(NamedTuple):
    """The registers that a range may have, in the order they are tried."""

    registers: tuple[PhysReg, ...]
    hints: tuple[PhysReg, ...]
    """The first few of them."""


# State


@dataclass(frozen=True, slots=True)
class RunStarted(Event):
    """One of greedy's runs began: `sgpr`, `wwm`, `vgpr`, or `all` for every class at once.

    `pre-wwm` is the plain first fit that places whole-wave values, with no queue or weights.
    """

    name: str
    allocatable: int
    """The units that it may hand out."""
    intervals: tuple[LiveInterval, ...]
    """The ranges that it has to place."""
    fixed: dict[int, LiveRange]
    """Where the code itself holds each unit of the files that those ranges use."""


@dataclass(frozen=True, slots=True)
class IntervalChanged(Event):
    """A range is new or has shrunk. With None, it is gone."""

    reg: VirtReg
    interval: LiveInterval | None


@dataclass(frozen=True, slots=True)
class Weighed(Event):
    """A range got its spill weight, which is infinite if spilling it would free nothing."""

    usage: Usage
    weight: float


@dataclass(frozen=True, slots=True)
class Queued(Event):
    waiting: Waiting
    priority: float


@dataclass(frozen=True, slots=True)
class Dequeued(Event):
    """The first range in the queue has its turn, which lasts until the next of these."""

    reg: VirtReg
    stage: Stage
    priority: float


@dataclass(frozen=True, slots=True)
class StageChanged(Event):
    reg: VirtReg
    stage: Stage


@dataclass(frozen=True, slots=True)
class Assigned(Event):
    reg: VirtReg
    register: PhysReg


@dataclass(frozen=True, slots=True)
class Unassigned(Event):
    reg: VirtReg
    register: PhysReg


# Decisions


@dataclass(frozen=True, slots=True)
class Searched(Event):
    """A range looked for a free register."""

    reg: VirtReg
    order: Order
    blockers: dict[PhysReg, Blocker]
    """Each register that was tried and taken, with the first thing found in its way."""
    found: PhysReg | None


class Verdict(Enum):
    """How a register fared when a range thought of evicting what is in it."""

    CHEAPEST = "is the cheapest so far"
    FIXED = "is held by the code itself or overwritten by a call"
    CROWDED = "has ten or more ranges in the way"
    PINNED = "holds a range that recolouring has pinned"
    DONE = "holds a range made by the spiller, which has nowhere else to go"
    CASCADE = "holds a range whose cascade number is not lower"
    COSTLIER = "costs no less than the best so far"
    TOO_HEAVY = "holds a range that is not lighter"
    NOWHERE_TO_GO = "holds a local range that has no other free register"
    CALLEE_SAVED = "is callee-saved and not yet used"


class EvictionCost(NamedTuple):
    """Compared by broken hints first."""

    broken_hints: float
    weight: float
    """That of the heaviest victim."""

    def plus(self, other: EvictionCost) -> EvictionCost:
        return EvictionCost(self.broken_hints + other.broken_hints, max(self.weight, other.weight))


class EvictionOption(NamedTuple):
    register: PhysReg
    verdict: Verdict
    victim: VirtReg | None = None
    """The range that the verdict is about; for CHEAPEST, the heaviest."""
    cost: EvictionCost | None = None


@dataclass(frozen=True, slots=True)
class EvictionWeighed(Event):
    """A range priced the eviction of whatever holds each register."""

    reg: VirtReg
    weight: float
    cascade: int
    options: tuple[EvictionOption, ...]
    chosen: PhysReg | None
    for_hint: bool
    """It had a free register, but would rather have its hint."""


@dataclass(frozen=True, slots=True)
class Evicted(Event):
    """A range lost its register, and goes back in the queue with the winner's cascade number."""

    victim: VirtReg
    winner: VirtReg
    register: PhysReg
    """The one that the winner gets. The victim's may only overlap it."""
    victim_weight: float
    winner_weight: float
    cascade: int


@dataclass(frozen=True, slots=True)
class HintBroken(Event):
    """A range settled for another register than its hint, so a copy may stay."""

    reg: VirtReg
    hint: VirtReg | PhysReg


@dataclass(frozen=True, slots=True)
class Deferred(Event):
    """A range could neither find nor win a register, and waits until the others are placed."""

    reg: VirtReg


@dataclass(frozen=True, slots=True)
class CalleeSavedWeighed(Event):
    """The free register would have to be saved and restored. Costs are in runs of the entry."""

    reg: VirtReg
    register: PhysReg
    cost: float
    taken: bool


@dataclass(frozen=True, slots=True)
class RecolouringTried(Event):
    """As a last chance, a range is pinned to a register and those in its way must move."""

    reg: VirtReg
    register: PhysReg
    displaced: tuple[VirtReg, ...]
    depth: int


@dataclass(frozen=True, slots=True)
class RecolouringEnded(Event):
    """If it failed, the events that follow put everything back."""

    reg: VirtReg
    register: PhysReg
    succeeded: bool
    depth: int


@dataclass(frozen=True, slots=True)
class HintRecoloured(Event):
    """After allocation, a range moved to the register of a copy partner."""

    reg: VirtReg
    old: PhysReg
    new: PhysReg
    old_cost: float
    """How often its copies would run, for one run of the entry."""
    new_cost: float


@dataclass(frozen=True, slots=True)
class RanOut(Event):
    """Nothing worked. This ends the trace."""

    reg: VirtReg
    message: str
    blockers: dict[PhysReg, Blocker] = field(default_factory=dict)
    """What is in the way in each register that it may have."""
    originals: dict[VirtReg, VirtReg] = field(default_factory=dict)
    """What it and its blockers are pieces of. The message goes by those."""


@dataclass(frozen=True, slots=True)
class CopyElided(Event):
    """The rewriter found both sides of a copy in one register."""

    instruction_id: int
    register: PhysReg
