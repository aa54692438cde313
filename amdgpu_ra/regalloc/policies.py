"""The rules of thumb that steer greedy. Each is a small function, and each can be replaced:

    ra.allocate(fn, policies=Policies(priority=lambda waiting: waiting.size))

Those that steer can make an allocation better or worse, but never wrong. The last three are steps
that LLVM once got wrong, and are here so that the faulty step can be tried.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from struct import Struct
from typing import TYPE_CHECKING, NamedTuple

from amdgpu_ra.analysis.slots import SPACING
from amdgpu_ra.ir.instruction import Instruction, VirtReg
from amdgpu_ra.target.classes import RegClass
from amdgpu_ra.target.registers import PhysReg

if TYPE_CHECKING:
    from amdgpu_ra.regalloc.allocation import Allocation

_FLOAT = Struct("f")


def f32(number: float) -> float:
    """Round to a 32-bit float. LLVM's weights are those, and near ties go by their last bit."""
    rounded: float = _FLOAT.unpack(_FLOAT.pack(number))[0]
    return rounded


class Stage(IntEnum):
    """How far a range has come. Stages only advance, which is one reason that greedy ends."""

    NEW = 0
    ASSIGN = 1
    """It may take a free register or evict."""
    SPLIT = 2
    """It found nothing, and waits for all the others before it is split."""
    SPLIT2 = 3
    """A piece that may be split again only if that makes progress."""
    SPILL = 4
    """It will not be split again."""
    DONE = 5
    """Made by the spiller. It can be neither spilled nor evicted."""


class Waiting(NamedTuple):
    """What is known about a range as it joins the queue."""

    reg: VirtReg
    reg_class: RegClass
    stage: Stage
    size: int
    """Its length in slot units, 16 to an instruction."""
    is_local: bool
    """It is short, inside one block, and in stage ASSIGN."""
    distance_to_end: int
    """From its start to the end of the function, 4 to an instruction."""
    has_preference: bool
    """Its first hint is a physical register, or a virtual one that already has a register."""


def priority(waiting: Waiting) -> float:
    """The highest goes first. Four rules share one number, the strongest in the highest bits."""
    if waiting.stage is Stage.SPLIT:
        return waiting.size  # No high bits, so it goes after every other range.
    # Long global ranges go first. Local ones go in program order, which packs them well.
    order = waiting.distance_to_end if waiting.is_local else waiting.size
    return (
        1 << 31
        | waiting.has_preference << 30
        | (not waiting.is_local) << 29
        | waiting.reg_class.priority << 24
        | min(order, (1 << 24) - 1)
    )


class Usage(NamedTuple):
    """What is known about a range when it is weighed."""

    reg: VirtReg
    accesses: float
    """Its reads and writes, each counted by how often its block runs for one run of the entry."""
    size: int
    has_hint: bool
    rematerializable: bool
    """Its value can be computed again where it is needed, with no load."""


def spill_weight(usage: Usage) -> float:
    """How much it would hurt to spill the range: accesses per unit of length."""
    cost = usage.accesses
    if usage.has_hint:
        cost = f32(cost * f32(1.01))
    if usage.rematerializable:
        cost /= 2
    # The 25 extra instructions keep a tiny range from outweighing everything.
    return f32(cost / f32(usage.size + 25 * SPACING))


def first_free(reg: VirtReg, free: Iterator[PhysReg]) -> PhysReg | None:
    """Choose among the free registers. They come hints first, then in the class's order."""
    return next(free, None)


class Contest(NamedTuple):
    """One range wants a register that another holds."""

    evictor: VirtReg
    victim: VirtReg
    evictor_weight: float
    victim_weight: float
    evictor_claims_hint: bool
    victim_sits_in_hint: bool
    victim_can_split: bool


def should_evict(contest: Contest) -> bool:
    """The heavier range wins. So does one that claims its hint, if the victim has a way out."""
    if contest.evictor_claims_hint and contest.victim_can_split and not contest.victim_sits_in_hint:
        return True
    return contest.evictor_weight > contest.victim_weight


def always_split(reg: VirtReg, kind: str) -> bool:
    """Whether to try a kind: `local`, `instruction`, `block`, `region`, `hint`, `callee-saved`."""
    return True


def never_split(reg: VirtReg, kind: str) -> bool:
    """With this, a range that gets no register is spilled whole."""
    return False


def window_weight(frequency: float, instructions: int, size: int) -> float:
    """The weight that a local split's new piece would have. Its copies count as instructions."""
    return f32(f32(frequency * instructions) / (size + 25 * SPACING))


def tally(
    for_register: float, against: float, neighbours: list[tuple[float, int]]
) -> tuple[float, float]:
    """An edge bundle's two sums. A neighbour is a link's frequency and its far end's side."""
    for frequency, side in neighbours:
        if side > 0:
            for_register += frequency
        elif side < 0:
            against += frequency
    return for_register, against


def always_rematerialize(reg: VirtReg) -> bool:
    """Whether the spiller may compute a value again in place of storing and reloading it."""
    return True


def emits_no_code(instruction: Instruction) -> bool:
    """Whether a clause goes on past an instruction. If a debug value ended one, -g would matter."""
    return "meta" in instruction.opcode.traits


def assign_clone(allocation: "Allocation", clone: VirtReg, register: PhysReg) -> None:
    """A range fell apart after allocation. Its new part enters both the map and the matrix."""
    allocation.assign(clone, register)


def is_no_split_product(allocation: "Allocation", reg: VirtReg) -> bool:
    """Whether a pass after greedy may move a range. In LLVM 22 a piece may not be in the matrix."""
    return reg not in allocation.originals


def no_plan(allocation: "Allocation") -> None:
    """What to do before a run fills its queue. LLVM looks no further ahead than the next range."""


@dataclass(frozen=True, slots=True)
class Policies:
    """The defaults are LLVM's."""

    priority: Callable[[Waiting], float] = priority
    spill_weight: Callable[[Usage], float] = spill_weight
    choose: Callable[[VirtReg, Iterator[PhysReg]], PhysReg | None] = first_free
    should_evict: Callable[[Contest], bool] = should_evict
    may_split: Callable[[VirtReg, str], bool] = always_split
    window_weight: Callable[[float, int, int], float] = window_weight
    tally: Callable[[float, float, list[tuple[float, int]]], tuple[float, float]] = tally
    may_rematerialize: Callable[[VirtReg], bool] = always_rematerialize
    plan: Callable[["Allocation"], None] = no_plan
    clause_skips: Callable[[Instruction], bool] = emits_no_code
    enter_clone: Callable[["Allocation", VirtReg, PhysReg], None] = assign_clone
    may_reassign: Callable[["Allocation", VirtReg], bool] = is_no_split_product
