"""What the NSA and bank passes share: which ranges may move after greedy, and how far up."""

from dataclasses import dataclass
from enum import Enum

from amdgpu_ra.ir.instruction import IMPLICIT, Register, RegOperand, VirtReg
from amdgpu_ra.ir.reserved import reserved
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import Blocker
from amdgpu_ra.target.budget import vgprs_for_waves
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event


class Pin(Enum):
    """Why a register stays where it is."""

    PHYSICAL = "is a physical register"
    UNASSIGNED = "has no register yet"
    SPLIT_PRODUCT = "came from a split or a spill"
    COPIED_IN = "is copied from the physical register that it sits in"
    COPIED_OUT = "is copied to the physical register that it sits in"
    IMPLICIT_USE = "has an implicit use"
    TUPLE = "is not a whole 32-bit register"
    HALF = "is 16 bits wide"
    SPECIAL = "is in a special register"
    COPY_PARTNER = "shares its register with the other side of a copy"
    IN_SEQUENCE = "is one of an image instruction's consecutive addresses"


class Barred(Enum):
    """Why an empty register may still not be had."""

    RESERVED = "is reserved"
    CALLEE_SAVED = "is callee-saved and not yet used"


@dataclass(frozen=True, slots=True)
class CeilingSet(Event):
    """No range moves to VGPR number `vgprs` or beyond."""

    vgprs: int
    budget: int
    waves: int
    """The occupancy that is to be kept."""


def pin_of(allocation: Allocation, reg: Register) -> Pin | None:
    """What keeps either pass from moving `reg`, if anything."""
    if not isinstance(reg, VirtReg):
        return Pin.PHYSICAL
    editor, register = allocation.editor, allocation.register_map.get(reg)
    if register is None:
        return Pin.UNASSIGNED
    if not allocation.policies.may_reassign(allocation, reg):
        return Pin.SPLIT_PRODUCT
    writers = [entry.code.copy_operands() for entry in editor.writers[reg]]
    if len(writers) == 1 and writers[0] and writers[0][1].reg is register:
        return Pin.COPIED_IN
    for entry in editor.readers[reg]:
        if any(op.reg is reg and not op.is_def and op.flags & IMPLICIT for op in entry.code.regs):
            return Pin.IMPLICIT_USE
        if (pair := entry.code.copy_operands()) and pair[0].reg is register:
            return Pin.COPIED_OUT
    return None


def placed(allocation: Allocation, operand: RegOperand) -> PhysReg | None:
    """The physical register that an operand would become if the code were rewritten now."""
    register = allocation.register_of(operand.reg)
    return register.sub(operand.sub) if register else None


def obstacle_to(allocation: Allocation, reg: VirtReg, register: PhysReg) -> Barred | Blocker | None:
    """What keeps an unassigned range out of `register`, if anything."""
    if register.mask & ~allocation.allocatable or register not in allocation.classes[reg]:
        return Barred.RESERVED
    if any(map(allocation.is_unused_callee_saved, register.dwords())):
        return Barred.CALLEE_SAVED
    blockers: dict[PhysReg, Blocker] = {}
    next(allocation.matrix.free(allocation.intervals[reg], (register,), blockers), None)
    return blockers.get(register)


def vgpr_ceiling(allocation: Allocation) -> int:
    """How many VGPRs may be in use without breaking the budget or costing a wave."""
    fn = allocation.editor.fn
    # Whole-wave registers wait at the top of the budget, and later come down next to the others.
    whole_wave = sum(reg.width for reg in reserved(fn) if reg.file == "vgpr")
    used = [reg for reg in allocation.register_map.values() if reg.file == "vgpr"]
    top = max((reg.index + reg.width for reg in used), default=0)
    reached = fn.occupancy(top + whole_wave).waves
    # LLVM keeps only the planned occupancy. Greedy may have done better, and that is kept too.
    vgprs = min(
        fn.budget.vgprs,
        vgprs_for_waves(fn.gpu, fn.planned_waves),
        vgprs_for_waves(fn.gpu, reached) - whole_wave,
    )
    allocation.emit(CeilingSet(vgprs, fn.budget.vgprs, max(fn.planned_waves, reached)))
    return vgprs
