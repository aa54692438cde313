"""What a plan reports, before the greedy run that follows it."""

from dataclasses import dataclass

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event

PLANNED = 1 << 33
"""The priority of the first range of a plan, and one less for each after it. LLVM's are lower."""


@dataclass(frozen=True, slots=True)
class SpillsPlanned(Event):
    """These ranges leave their registers for a while. The edits that follow carry that out."""

    peak: int
    capacity: int
    stored: tuple[VirtReg, ...]
    recomputed: tuple[VirtReg, ...]


@dataclass(frozen=True, slots=True)
class Packed(Event):
    """The registers that the run will hand out, and the ranges that it must see to by itself."""

    registers: dict[VirtReg, PhysReg]
    left_over: tuple[VirtReg, ...]
