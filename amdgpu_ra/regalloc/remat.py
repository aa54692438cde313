"""Rematerialisation: computing a value again where it is needed, in place of keeping it."""

import re

from amdgpu_ra.analysis.intervals import is_join
from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.instruction import DEAD, IMPLICIT, Instruction, VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.target.registers import PhysReg

_PLAIN_ARITHMETIC = frozenset(("vop1", "vop2", "vop3", "sdwa", "salu"))
_UNREPEATABLE = frozenset(("not_duplicable", "store", "side_effects"))
_LOCATION = re.compile(r", debug-location !\d+")


def may_trap(instruction: Instruction) -> bool:
    return "fp_exception" in instruction.opcode.traits and "nofpexcept" not in instruction.flags


def debug_location(entry: Entry) -> str:
    """The part of an instruction's tail that gives its source line, for new code beside it."""
    match = _LOCATION.search(entry.instruction.parts[0].tail) if entry.instruction else None
    return match[0] if match else ""


def is_repeatable(allocation: Allocation, instruction: Instruction) -> bool:
    """Whether running the instruction a second time does nothing but give its result again."""
    opcode, traits = instruction.opcode, instruction.opcode.traits
    if opcode.name == "IMPLICIT_DEF":
        return len(instruction.operands) == 1
    if "rematerializable" not in traits or instruction.members or may_trap(instruction):
        return False
    constant_load = "invariant load" in instruction.tail
    if traits & _PLAIN_ARITHMETIC or ("smem" in traits and constant_load):
        implicit = [each for each in instruction.regs if each.flags & IMPLICIT]
        if len(implicit) == len(opcode.implicit_uses) and not any(each.is_def for each in implicit):
            return True
    result, *others = instruction.regs
    if result.reads or traits & _UNREPEATABLE:
        return False
    if "load" in traits and not (constant_load and "dereferenceable" in instruction.tail):
        return False
    return all(
        each.reg is result.reg if each.is_def else is_constant(allocation, each.reg)
        for each in others
    )


def is_constant(allocation: Allocation, reg: VirtReg | PhysReg) -> bool:
    """A physical register that nothing writes or will be given. Virtual ones are checked apart."""
    if isinstance(reg, VirtReg) or reg.name.startswith(("sgpr_null", "src_")):
        return True
    return not reg.mask & (allocation.allocatable | allocation.editor.written_units)


def inputs_available(allocation: Allocation, source: Entry, slot: Slot) -> bool:
    """Whether the inputs of `source` still hold the same values at `slot`."""
    slot = max(slot, slot.entry.early)
    for operand in source.code.regs:
        reg = operand.reg
        if not operand.reads:
            continue
        if isinstance(reg, PhysReg):
            # A VALU result is only ever read in the lanes that are active where it is read.
            masks_lanes = (
                reg.name == "exec" and operand.flags & IMPLICIT and source.code.has("valu")
            )
            if not masks_lanes and not is_constant(allocation, reg):
                return False
            continue
        interval = allocation.intervals[reg]
        if (value := interval.main.value_at(source.early)) is None:
            continue
        if slot.entry is source or interval.main.value_at(slot) is not value:
            return False
        needed = (part for lanes, part in interval.subranges.items() if lanes & operand.lanes)
        if not all(part.segment_at(slot) for part in needed):
            return False
    return True


def source_for(allocation: Allocation, reg: VirtReg, slot: Slot) -> Entry | None:
    """The instruction that could give the value that `reg` has at `slot`, if run again there."""
    original = allocation.original(reg)
    value = allocation.intervals[original].main.value_at(slot)
    if value is None or (instruction := value.entry.instruction) is None:
        return None
    if not is_repeatable(allocation, instruction):
        return None
    allowed = allocation.policies.may_rematerialize(original)
    return value.entry if allowed and inputs_available(allocation, value.entry, slot) else None


def repeat(
    allocation: Allocation, source: Entry, reg: VirtReg, location: str | None = None
) -> Instruction:
    """A copy of `source` that writes `reg`."""
    old = source.code
    new = old.changing(old.regs[0].reg, lambda each: each.with_reg(reg).with_flags(drop=DEAD))
    tail = old.tail if location is None else location + _LOCATION.sub("", old.tail)
    return Instruction(
        allocation.editor.new_id(), old.opcode, new.operands, old.flags, tail, old.line
    )


def is_rematerializable(allocation: Allocation, reg: VirtReg) -> bool:
    """Whether every value of `reg` could be computed again at every one of its reads."""
    main, sources = allocation.intervals[reg].main, {}
    holder = reg
    for value in main.values():
        origin: Slot | None = value
        # Look through the copies that splitting has put between the pieces.
        while origin and (pair := _whole_copy(origin.entry)):
            to, source = pair
            if to is not holder or allocation.original(source) is not allocation.original(reg):
                return False
            holder, origin = source, allocation.intervals[source].main.value_at(origin.entry.base)
        if origin is None or is_join(origin) or not is_repeatable(allocation, origin.entry.code):
            return False
        sources[value] = origin.entry
    return all(
        inputs_available(allocation, sources[read], entry.base)
        for entry in allocation.editor.references(reg)
        if entry.code.reads(reg) and (read := main.value_at(entry.base))
    )


def _whole_copy(entry: Entry) -> tuple[VirtReg, VirtReg] | None:
    pair = entry.instruction.copy_operands() if entry.instruction else None
    if pair is None or pair[0].sub or pair[1].sub:
        return None
    to, source = pair[0].reg, pair[1].reg
    return (to, source) if isinstance(to, VirtReg) and isinstance(source, VirtReg) else None
