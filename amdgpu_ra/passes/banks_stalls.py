"""LLVM 12's estimate of the cycles that gfx10 loses when two inputs come from one register bank.

VGPR n is in bank n mod 4. SGPRs are read in pairs, and pair n is in bank n mod 8. Each bank gives
one read a cycle, and what an instruction has read once it need not read again.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import IMPLICIT, UNDEF, Instruction, Register, RegOperand, VirtReg
from amdgpu_ra.target.registers import PhysReg


class Banking(NamedTuple):
    """How one register file is dealt out to its banks."""

    file: str
    banks: int
    dwords_per_read: int


VECTOR, SCALAR = Banking("vgpr", 4, 1), Banking("sgpr", 8, 2)
_BANKINGS = {"vgpr": VECTOR, "sgpr": SCALAR, "vcc": SCALAR}


class Place(NamedTuple):
    """Where a register starts. It need not exist, so a bank can be priced before it is searched."""

    banking: Banking
    dword: int

    @property
    def bank(self) -> int:
        return self.dword // self.banking.dwords_per_read % self.banking.banks


class Read(NamedTuple):
    """One input, and the banks that it takes a cycle of."""

    operand: RegOperand
    file: str
    banks: frozenset[int]

    def meets(self, other: Read) -> bool:
        return self.file == other.file and bool(self.banks & other.banks)


Locate = Callable[[Register], Place | None]


def place_of(register: Register | None) -> Place | None:
    """None for what is in no bank: AGPRs, special registers and what is not yet allocated."""
    if not isinstance(register, PhysReg) or register.file not in _BANKINGS:
        return None
    dword = register.index if register.file == "vgpr" else register.unit // 2
    return Place(_BANKINGS[register.file], dword)


def locator(assignment: Mapping[VirtReg, PhysReg]) -> Locate:
    return lambda reg: place_of(assignment.get(reg) if isinstance(reg, VirtReg) else reg)


def reads_of(instruction: Instruction, locate: Locate = place_of) -> list[Read]:
    """The explicit inputs of an instruction that is not a bundle."""
    if instruction.has("meta") or instruction.opcode.name == "BUNDLE":
        return []
    reads = []
    seen: set[tuple[Banking, int]] = set()
    for operand in instruction.regs:
        if operand.is_def or operand.flags & (IMPLICIT | UNDEF):
            continue
        if (place := locate(operand.reg)) is None:
            continue
        banking = place.banking
        first = place.dword + (operand.sub.offset // 2 if operand.sub else 0)
        dwords = range(first, first + (operand.lanes.bit_count() + 1) // 2)
        cells = {(banking, dword // banking.dwords_per_read) for dword in dwords}
        if operand.sub and len(cells) >= banking.banks:
            continue
        banks = frozenset(cell % banking.banks for _, cell in cells - seen)
        reads.append(Read(operand, banking.file, banks))
        seen |= cells
    return reads


def stalls_of(reads: list[Read]) -> int:
    """One cycle for each bank that an earlier input has already taken."""
    taken = [(read.file, bank) for read in reads for bank in read.banks]
    return len(taken) - len(set(taken))


def count_stalls(fn: Function, assignment: Mapping[VirtReg, PhysReg] | None = None) -> int:
    """The static count for a function that is allocated, or whose `assignment` is given."""
    locate = locator(assignment or {})
    parts = (part for each in fn.instructions() for part in each.parts)
    return sum(stalls_of(reads_of(part, locate)) for part in parts)
