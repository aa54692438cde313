"""The instruction split, for a local range that no window could help."""

from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.instruction import UNDEF, VirtReg
from amdgpu_ra.regalloc.policies import Stage
from amdgpu_ra.regalloc.range_edit import class_allowed
from amdgpu_ra.regalloc.split.splitter import Splitter
from amdgpu_ra.regalloc.split.uses import Uses
from amdgpu_ra.target.classes import widened

_UPPER_LANES = 0xFFFFFFFF00000000


def try_instruction_split(uses: Uses) -> list[VirtReg]:
    """Give single instructions pieces of their own, so that the rest is less constrained."""
    allocation, reg = uses.allocation, uses.reg
    can_widen = allocation.can_widen(allocation.classes[reg])
    if len(uses.slots) <= 1 or not (can_widen or uses.interval.subranges):
        return []
    splitter = Splitter(uses, "instruction")
    for slot in uses.slots:
        pair = slot.entry.code.copy_operands()
        if pair and not pair[0].sub and not pair[1].sub:
            continue
        if _needs_narrow_class(uses, slot.entry) if can_widen else _reads_few_lanes(uses, slot):
            piece = splitter.open()
            start = splitter.enter_before(piece, slot)
            splitter.use(piece, start, splitter.leave_after(slot))
    pieces = splitter.finish() if splitter.pieces else {}
    for each in pieces:
        if allocation.stage(each) is Stage.NEW:
            allocation.set_stage(each, Stage.SPILL)
    return list(pieces)


def _needs_narrow_class(uses: Uses, entry: Entry) -> bool:
    allocation = uses.allocation
    wide = widened(allocation.classes[uses.reg], uses.editor.fn.gpu)
    allowed = class_allowed(allocation, entry, uses.reg, wide)
    return allowed is None or allocation.capacity(allowed) != allocation.capacity(wide)


def _reads_few_lanes(uses: Uses, slot: Slot) -> bool:
    """Meant to find reads of fewer lanes than are live. Up to 16 dwords, any read qualifies."""
    pair = slot.entry.code.copy_operands()
    if pair and pair[0].sub is pair[1].sub:
        return False
    read = 0
    for operand in slot.entry.code.regs:
        if operand.reg is not uses.reg:
            continue
        if not operand.is_def:
            read |= operand.lanes if operand.sub or not operand.flags & UNDEF else 0
        elif operand.sub and not operand.flags & UNDEF:
            read |= ~operand.lanes
    return bool(read & ~(uses.interval.lanes_at(slot) & _UPPER_LANES))
