"""The spiller's first resort: compute the value again before each read that allows it."""

import re

from amdgpu_ra.analysis.intervals import is_join
from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.instruction import DEAD, DEF, TIED, UNDEF, Instruction, RegOperand, VirtReg
from amdgpu_ra.regalloc import remat
from amdgpu_ra.regalloc.range_edit import RangeEdit, all_results_dead
from amdgpu_ra.regalloc.spill.events import Rematerialized
from amdgpu_ra.target.classes import constrain, reg_class
from amdgpu_ra.target.opcodes import opcode


def recompute_reads(edit: RangeEdit, regs: list[VirtReg], snippet_copies: set[Entry]) -> None:
    """Rematerialise wherever possible, and delete the definitions that no read is left for."""
    editor = edit.editor
    still_read: list[tuple[VirtReg, Slot]] = []
    changed = False
    for reg in regs:
        for entry in editor.references(reg):
            if not entry.code.reads(reg):
                continue
            value = editor.intervals[reg].main.value_at(entry.base)
            if value is None:
                undefined = entry.code.changing(
                    reg, lambda op: op if op.is_def else op.with_flags(UNDEF)
                )
                editor.replace(entry, undefined)
                changed = True
            elif entry in snippet_copies:
                continue
            elif _recompute(edit, reg, entry):
                changed = True
            else:
                still_read.append((reg, value))
    if not changed:
        return
    needed, dead = _needed_values(edit, still_read, snippet_copies), []
    for reg in regs:
        for value in editor.intervals[reg].main.values():
            if not is_join(value) and (reg, value) not in needed:
                editor.flag_results(value.entry, reg, DEAD)
                if all_results_dead(value.entry.code):
                    dead.append(value.entry)
    edit.remove_dead(dead, tuple(regs))


def _recompute(edit: RangeEdit, reg: VirtReg, entry: Entry) -> bool:
    allocation, editor = edit.allocation, edit.editor
    source = remat.source_for(allocation, reg, entry.early)
    operands = [each for each in entry.code.regs if each.reg is reg]
    if source is None or any(
        each.flags & TIED or (each.is_def and each.reads) for each in operands
    ):
        return False
    original, location = allocation.original(reg), remat.debug_location(entry)
    if narrow := _narrower_load(source.code, entry.code):
        new = edit.create(original, reg_class(f"sgpr_{16 * narrow.lanes.bit_count()}"))
        instruction = _load_part(remat.repeat(allocation, source, new, location), narrow)
        reader = entry.code.changing(reg, lambda op: op if op.is_def else RegOperand(new, op.flags))
    else:
        wide = allocation.classes[original]
        new = edit.create(original, constrain(wide, allocation.classes[reg], None))
        instruction = remat.repeat(allocation, source, new, location)
        reader = entry.code.changing(reg, lambda op: op if op.is_def else op.with_reg(new))
    cost = editor.runs_of(entry.block)
    allocation.emit(Rematerialized(new, instruction.id, reader.id, cost))
    editor.insert_before(entry, instruction)
    editor.replace(entry, reader)
    editor.refresh(new)
    return True


def _narrower_load(source: Instruction, reader: Instruction) -> RegOperand | None:
    """The reader's operand, if it wants just four or eight dwords of a wider scalar load."""
    if source.opcode.name not in ("S_LOAD_DWORDX8_IMM", "S_LOAD_DWORDX16_IMM") or reader.members:
        return None
    reads = [each for each in reader.regs if each.reg is source.regs[0].reg and not each.is_def]
    return reads[0] if len(reads) == 1 and reads[0].sub and reads[0].sub.units in (8, 16) else None


def _load_part(load: Instruction, part: RegOperand) -> Instruction:
    assert part.sub
    result, base, offset, *rest = load.operands
    assert isinstance(result, RegOperand)
    operands = [
        RegOperand(result.reg, result.flags & ~UNDEF | DEF),
        base,
        str(int(str(offset)) + 2 * part.sub.offset),
        *rest,
    ]
    tail = re.sub(r"load \([^)]*\)", f"load (s{16 * part.sub.units})", load.tail)
    name = f"S_LOAD_DWORDX{part.sub.units // 2}_IMM"
    return Instruction(load.id, opcode(name), operands, load.flags, tail, load.line)


def _needed_values(
    edit: RangeEdit, pending: list[tuple[VirtReg, Slot]], snippet_copies: set[Entry]
) -> set[tuple[VirtReg, Slot]]:
    """The values that are still read, directly or through joins and copies."""
    editor, needed = edit.editor, set()
    while pending:
        reg, value = item = pending.pop()
        if item in needed:
            continue
        needed.add(item)
        sources: list[Slot | None] = []
        if is_join(value):
            blocks = editor.cfg.predecessors[value.entry.block]
            sources = [editor.intervals[reg].main.value_before(editor.slots.end(b)) for b in blocks]
        elif value.entry in snippet_copies and isinstance(
            other := value.entry.code.regs[1].reg, VirtReg
        ):
            reg, sources = other, [editor.intervals[other].main.value_at(value.entry.early)]
        pending += [(reg, source) for source in sources if source]
    return needed
