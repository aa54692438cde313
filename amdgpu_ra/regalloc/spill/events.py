"""What the spiller reports. Instructions go by their ids, and costs are in runs of the entry."""

from dataclasses import dataclass

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.trace import Event


@dataclass(frozen=True, slots=True)
class Spilled(Event):
    """A range has no register and no way left to get one. The events that follow carry this out."""

    reg: VirtReg
    original: VirtReg
    weight: float
    snippets: tuple[VirtReg, ...]
    """Small pieces of the same original that are spilled along with it."""


@dataclass(frozen=True, slots=True)
class Rematerialized(Event):
    """The value is computed again, into `reg`, just before an instruction that reads it."""

    reg: VirtReg
    instruction: int
    before: int
    cost: float


@dataclass(frozen=True, slots=True)
class SlotAccessed(Event):
    """A store to a spill slot, or a reload from it, was added."""

    instruction: int
    slot: int
    is_store: bool
    cost: float
    folded: bool
    """It replaces a copy, and so needs no new range."""


@dataclass(frozen=True, slots=True)
class StoreDropped(Event):
    """The slot holds this value already."""

    instruction: int
    slot: int


@dataclass(frozen=True, slots=True)
class StoreHoistedInBlock(Event):
    """A store went up to just after the value's definition, which frees `source` sooner."""

    source: VirtReg
    instruction: int
    copy: int


@dataclass(frozen=True, slots=True)
class StoresHoisted(Event):
    """After allocation, stores of one value gave way to fewer or colder ones."""

    slot: int
    removed: tuple[int, ...]
    blocks: tuple[int, ...]
    """Where new stores go. There may be none, if the rest dominate those removed."""
    old_cost: float
    new_cost: float
