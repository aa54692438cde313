"""amdgpu-nsa-reassign: moves an image instruction's addresses into a run of consecutive VGPRs.

Greedy knows nothing of encodings. Between it and the rewriter a range can still move for nothing,
and an instruction whose addresses end up in a run can later shrink to the sequential form.
"""

from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import NamedTuple

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import Instruction, RegOperand, VirtReg
from amdgpu_ra.passes.nsa_shrink import SEQUENTIAL_BYTES, addresses, are_consecutive, nsa_bytes
from amdgpu_ra.passes.reassigning import Barred, Pin, obstacle_to, pin_of, placed, vgpr_ceiling
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import Blocker
from amdgpu_ra.target.registers import PhysReg, register
from amdgpu_ra.trace import Event, PassStarted


class Status(IntEnum):
    NOT_NSA = 0
    FIXED = 1
    """One of its addresses may not move."""
    NON_CONTIGUOUS = 2
    CONTIGUOUS = 3


@dataclass(frozen=True, slots=True)
class Classified(Event):
    """How an image instruction stood when the pass began."""

    instruction: Instruction
    status: Status
    registers: tuple[PhysReg | None, ...]
    """Where its addresses were."""
    pinned: RegOperand | None = None
    pin: Pin | None = None


class RunTried(NamedTuple):
    """The first address that could not go where a run would put it."""

    start: PhysReg
    reg: VirtReg
    register: PhysReg
    obstacle: Barred | Blocker


@dataclass(frozen=True, slots=True)
class RunSearched(Event):
    """With the addresses out of the matrix, runs were tried from v0 up to the ceiling."""

    instruction: Instruction
    failures: tuple[RunTried, ...]
    found: tuple[PhysReg, ...] | None
    ceiling: int


class Setback(Enum):
    REPEATED = "names one register twice"
    NO_RUN = "finds no free run"
    CONFLICT = "would break up another instruction's run"
    COSTLIER = "would cost FIXED instructions more bytes than it saves"


@dataclass(frozen=True, slots=True)
class GaveUp(Event):
    """An instruction stays NSA. If its addresses have moved, the next events put them back."""

    instruction: Instruction
    setback: Setback
    broken: tuple[Instruction, ...] = ()


@dataclass(frozen=True, slots=True)
class MadeContiguous(Event):
    """Its addresses are a run. If `old` equals `new`, moves made for others have seen to that."""

    instruction: Instruction
    old: tuple[PhysReg, ...]
    new: tuple[PhysReg, ...]
    bytes_saved: int


def reassign_nsa(allocation: Allocation) -> None:
    editor = allocation.editor
    images = [entry for entry in editor.slots if entry.instruction and entry.code.has("mimg")]
    if not images:
        return
    allocation.emit(PassStarted("amdgpu-nsa-reassign"))
    ceiling = vgpr_ceiling(allocation)
    statuses = {}
    for entry in images:
        allocation.emit(found := classify(allocation, entry.code))
        statuses[entry] = found.status
    for entry in images:
        if statuses[entry] is Status.NON_CONTIGUOUS and make_run(
            allocation, entry, statuses, ceiling
        ):
            statuses[entry] = Status.CONTIGUOUS


def classify(allocation: Allocation, instruction: Instruction) -> Classified:
    operands = addresses(instruction)
    registers = tuple(placed(allocation, each) for each in operands)
    if not operands:
        return Classified(instruction, Status.NOT_NSA, ())
    for operand in operands:
        is_tuple = isinstance(operand.reg, VirtReg) and (operand.sub or operand.reg.width != 1)
        if pin := Pin.TUPLE if is_tuple else pin_of(allocation, operand.reg):
            return Classified(instruction, Status.FIXED, registers, operand, pin)
    status = Status.CONTIGUOUS if are_consecutive(registers) else Status.NON_CONTIGUOUS
    return Classified(instruction, status, registers)


def is_contiguous(allocation: Allocation, instruction: Instruction) -> bool:
    operands = addresses(instruction)
    return bool(operands) and are_consecutive([placed(allocation, each) for each in operands])


def make_run(
    allocation: Allocation, entry: Entry, statuses: dict[Entry, Status], ceiling: int
) -> bool:
    """Move the addresses into the lowest free run, and undo that if it does harm elsewhere."""
    instruction = entry.code
    regs = [each.reg for each in addresses(instruction) if isinstance(each.reg, VirtReg)]
    old = tuple(allocation.register_map[reg] for reg in regs)
    if are_consecutive(old):
        allocation.emit(MadeContiguous(instruction, old, old, _saving(instruction)))
        return True
    if len(set(regs)) < len(regs):
        allocation.emit(GaveUp(instruction, Setback.REPEATED))
        return False

    readers = dict.fromkeys(each for reg in regs for each in allocation.editor.readers[reg])
    at_risk = [each for each in readers if is_contiguous(allocation, each.code)]
    for reg in regs:
        allocation.unassign(reg)
    run = find_run(allocation, instruction, regs, ceiling)
    if run is None:
        allocation.emit(GaveUp(instruction, Setback.NO_RUN))
    else:
        _assign(allocation, regs, run)
        broken = [each for each in at_risk if not is_contiguous(allocation, each.code)]
        if (harm := _harm(instruction, broken, statuses)) is None:
            allocation.emit(MadeContiguous(instruction, old, run, _saving(instruction)))
            return True
        allocation.emit(harm)
        for reg in regs:
            allocation.unassign(reg)
    _assign(allocation, regs, old)
    return False


def find_run(
    allocation: Allocation, instruction: Instruction, regs: list[VirtReg], ceiling: int
) -> tuple[PhysReg, ...] | None:
    failures, found = [], None
    for start in range(ceiling - len(regs) + 1):
        run = tuple(register(f"vgpr{start + offset}") for offset in range(len(regs)))
        for reg, wanted in zip(regs, run, strict=True):
            if obstacle := obstacle_to(allocation, reg, wanted):
                failures.append(RunTried(run[0], reg, wanted, obstacle))
                break
        else:
            found = run
            break
    allocation.emit(RunSearched(instruction, tuple(failures), found, ceiling))
    return found


def _harm(moved: Instruction, broken: list[Entry], statuses: dict[Entry, Status]) -> GaveUp | None:
    if settled := [each.code for each in broken if statuses[each] is Status.CONTIGUOUS]:
        return GaveUp(moved, Setback.CONFLICT, tuple(settled))
    # LLVM overlooks FIXED instructions that happen to be contiguous, and can make code longer.
    fixed = [each.code for each in broken if statuses[each] is Status.FIXED]
    if sum(map(_saving, fixed)) > _saving(moved):
        return GaveUp(moved, Setback.COSTLIER, tuple(fixed))
    return None


def _saving(instruction: Instruction) -> int:
    return nsa_bytes(len(addresses(instruction))) - SEQUENTIAL_BYTES


def _assign(allocation: Allocation, regs: list[VirtReg], registers: tuple[PhysReg, ...]) -> None:
    for reg, each in zip(regs, registers, strict=True):
        allocation.assign(reg, each)
