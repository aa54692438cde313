"""What bank reassignment reports as it goes."""

from dataclasses import dataclass
from typing import NamedTuple

from amdgpu_ra.ir.instruction import Instruction, Register, VirtReg
from amdgpu_ra.passes.banks_stalls import Read
from amdgpu_ra.passes.reassigning import Barred, Pin
from amdgpu_ra.regalloc.events import Blocker
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event


class Weight(NamedTuple):
    """The reasons to take a candidate early."""

    loop_depth: int
    just_written: int
    """How many of the two registers are written so shortly before that no stall can be hidden."""
    is_narrower: bool

    @property
    def total(self) -> int:
        return 10 * self.loop_depth + self.just_written + self.is_narrower


class Candidate(NamedTuple):
    """One side of a conflict, with the banks that the instruction's other inputs leave it."""

    instruction: Instruction
    reg: VirtReg
    rival: Register
    free_banks: tuple[int, ...]
    """Those that its first dword could be in."""
    weight: Weight


@dataclass(frozen=True, slots=True)
class StallFound(Event):
    """An instruction's inputs conflict. This takes the place of any earlier report on it."""

    instruction: Instruction
    reads: tuple[Read, ...]
    stalls: int
    candidates: tuple[Candidate, ...]
    pinned: dict[Register, Pin]
    """Sides that may not move. One that is in neither list has no free bank."""


@dataclass(frozen=True, slots=True)
class BanksPriced(Event):
    """The heaviest candidate has its turn. Stalls are summed over all that read its register."""

    candidate: Candidate
    register: PhysReg
    stalls: int
    stalls_by_bank: dict[int, int]


@dataclass(frozen=True, slots=True)
class BankSearched(Event):
    """A bank with fewer stalls was searched for a free register, lowest first."""

    reg: VirtReg
    bank: int
    obstacles: dict[PhysReg, Barred | Blocker]
    found: PhysReg | None


@dataclass(frozen=True, slots=True)
class BankChanged(Event):
    """A range moved. Stalls are summed over all that read it."""

    reg: VirtReg
    old: PhysReg
    new: PhysReg
    old_stalls: int
    new_stalls: int


@dataclass(frozen=True, slots=True)
class StallsCounted(Event):
    """The whole function's static count, before and after the pass."""

    before: int
    after: int
