"""After rewriting: deletes copies of a register to itself, and takes bundles of copies apart."""

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.instruction import UNDEF, Instruction
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.events import CopyElided
from amdgpu_ra.target.opcodes import opcode
from amdgpu_ra.target.registers import PhysReg


def tidy_copies(editor: Editor, entry: Entry) -> None:
    parts = entry.code.parts
    if not all(each.opcode.is_copy and isinstance(each.regs[0].reg, PhysReg) for each in parts):
        return
    entries = [entry]
    if len(parts) > 1:
        needed = [each for each in parts[:-1] if not _is_identity(each) or _says_more(each)]
        first, *rest = _in_safe_order([*needed, parts[-1]])
        was_split = entry.code.id in editor.split_copies
        editor.replace(entry, first)
        for copy in rest:
            alone = Instruction(editor.new_id(), copy.opcode, copy.operands, copy.flags, copy.tail)
            entries.append(editor.insert_after(entries[-1], alone))
            if was_split:
                editor.split_copies.add(alone.id)
    for each in entries:
        copy = each.code
        if _is_identity(copy) and isinstance(register := copy.regs[0].reg, PhysReg):
            editor.trace.append(CopyElided(copy.id, register))
            if _says_more(copy):
                editor.replace(
                    each, Instruction(copy.id, opcode("KILL"), copy.operands, tail=copy.tail)
                )
            else:
                editor.remove(each)


def _is_identity(copy: Instruction) -> bool:
    return copy.opcode.name == "COPY" and copy.regs[0].reg is copy.regs[1].reg


def _says_more(copy: Instruction) -> bool:
    """It moves nothing, but tells later passes that a register is live from here on."""
    return bool(copy.regs[1].flags & UNDEF) or len(copy.operands) > 2


def _in_safe_order(copies: list[Instruction]) -> list[Instruction]:
    """A bundle's copies happen at once. Apart, none may overwrite what a later one reads."""

    def overwrites(one: Instruction, other: Instruction) -> bool:
        to, source = one.regs[0].reg, other.regs[1].reg
        overlap = isinstance(to, PhysReg) and isinstance(source, PhysReg) and to.mask & source.mask
        return one is not other and bool(overlap)

    waiting, ordered = copies[::-1], []
    while len(waiting) > 1:
        before = len(waiting)
        for at in reversed(range(before)):
            if not any(overwrites(waiting[at], other) for other in waiting):
                waiting[at], waiting[-1] = waiting[-1], waiting[at]
                ordered.append(waiting.pop())
        if len(waiting) == before:
            raise Error(f"the bundled copies go round in a circle: {copies}")
    return ordered + waiting
