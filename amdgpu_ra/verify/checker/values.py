"""Symbolic values: names for what a 16-bit unit holds, which say only where it came from.

A value always means the one made most recently, so a loop needs no more of them than straight
code does. Its *rank* says how late it is made: blocks in reverse post-order, then within a block.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum

from amdgpu_ra.ir.instruction import Instruction

Rank = tuple[int, int]
EARLIEST: Rank = (-1, 0)


class Kind(Enum):
    EFFECT = "must stay, and in order: stores, branches, calls, changes to EXEC"
    PLACED = "may go if nothing reads its result, but may not pass an effect"
    REPEATABLE = "gives the same result wherever it is given the same inputs"


@dataclass(slots=True, eq=False)
class Step:
    """An instruction that does more than move values about, and the values that it read."""

    instruction: Instruction
    block: int
    kind: Kind
    signature: Hashable
    """What two steps must have in common, besides their inputs, to give the same results."""
    rank: Rank
    whole_wave: bool
    on_loan: bool
    """Spill code has borrowed EXEC and not given it back."""
    inputs: dict[int, list[Value]] = field(default_factory=dict)
    """By the operand's position, a value for each unit."""
    confined_to: frozenset[int] | None = None
    """The only blocks in which it can be repeated, if its result depends on a lane's last trip."""
    twin: Step | None = None
    """For a step of the allocated function, the step of the original that it stands for."""


class Value:
    __slots__ = ()

    @property
    def rank(self) -> Rank:
        return EARLIEST


@dataclass(frozen=True, slots=True, eq=False)
class Nothing(Value):
    """No value that a program may rely on."""

    reason: str


UNDEFINED = Nothing("nothing, for no value was put there")


@dataclass(frozen=True, slots=True)
class Initial(Value):
    """What a physical unit held when the function started."""

    unit: int


@dataclass(slots=True, eq=False)
class Result(Value):
    step: Step
    position: int
    unit: int
    first: int = 0
    """For a scalar load, the units from its base address to its result's start."""

    @property
    def rank(self) -> Rank:
        return self.step.rank


@dataclass(slots=True, eq=False)
class Join(Value):
    """What a cell holds at the top of a block, which depends on where control came from."""

    order: int
    sources: dict[int, Value] = field(default_factory=dict)
    """By predecessor. The function's caller is -1."""
    same_as: Value | None = None
    """Set if every path turned out to bring the same value."""

    @property
    def rank(self) -> Rank:
        return self.order, 0


@dataclass(slots=True, eq=False)
class Widened(Value):
    """A vector cell written while some lanes were off, seen once they are on again."""

    restore: Step
    written: Value
    missed: Value
    """What the lanes that were off still hold."""

    @property
    def rank(self) -> Rank:
        return self.restore.rank


@dataclass(slots=True, eq=False)
class Patchwork(Value):
    """A vector cell whose lanes, by known masks, belong to different values."""

    lanes: dict[Value, int]


def settled(value: Value) -> Value:
    """Look through joins that join nothing."""
    last = value
    while type(last) is Join and last.same_as:
        last = last.same_as
    while type(value) is Join and value.same_as:
        value.same_as, value = last, value.same_as
    return last


def lanes_of(value: Value, mask: int) -> dict[Value, int]:
    """What the lanes of `mask` hold."""
    parts = value.lanes if isinstance(value, Patchwork) else {value: mask}
    return {part: lanes & mask for part, lanes in parts.items() if lanes & mask}


def patched(old: Value, new: Value, mask: int, every_lane: int) -> Value:
    """`old`, with the lanes of `mask` taken from `new`."""
    lanes = lanes_of(old, every_lane & ~mask)
    for part, taken in lanes_of(new, mask).items():
        lanes[part] = lanes.get(part, 0) | taken
    return next(iter(lanes)) if len(lanes) == 1 else Patchwork(lanes)
