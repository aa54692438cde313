"""A block's prologue: the instructions at its top that switch lanes back on.

Vector code placed before them would run for only some of the lanes that arrive.
"""

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import Instruction, VirtReg
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.target.classes import VECTOR_KINDS
from amdgpu_ra.target.registers import PhysReg, register

_EXEC = register("exec").mask


def after_prologue(editor: Editor, block: int, reg: VirtReg | None = None) -> Entry:
    """The entry before which code for `reg` goes at the top of a block. SGPRs ignore EXEC."""
    entry = editor.slots.following(editor.slots.starts[block])
    if reg is None or editor.fn.classes[reg].kind != "sgpr":
        entry = _hidden_restore(editor, entry) or entry
        while entry.instruction and in_prologue(editor, entry.instruction):
            entry = editor.slots.following(entry)
    return entry


def _hidden_restore(editor: Editor, entry: Entry) -> Entry | None:
    """The last EXEC restore that has only scalar code before it.

    LLVM 22 ends the prologue at other scalar code, such as a rematerialised SGPR, and miscompiles.
    """
    found = None
    while (code := entry.instruction) and not code.opcode.is_terminator:
        if in_prologue(editor, code):
            if code.opcode.name.startswith("S_OR_") and "-1" not in code.operands:
                found = entry
        elif any(editor.fn.kind_of(each.reg) in VECTOR_KINDS for each in code.regs):
            break
        entry = editor.slots.following(entry)
    return found


def in_prologue(editor: Editor, instruction: Instruction) -> bool:
    """An EXEC write, or code from an earlier run that may be fetching the mask for one."""
    name = instruction.opcode.name
    if name.startswith(("SI_SPILL_S", "SI_RESTORE_S32", "SI_SPILL_WWM")):
        return True
    if instruction.id in editor.split_copies or name == "IMPLICIT_DEF":
        reg = instruction.regs[0].reg
        if editor.fn.kind_of(reg) in ("sgpr", "vcc"):
            return name != "IMPLICIT_DEF"
        return reg in editor.fn.whole_wave or str(reg) in (
            editor.fn.info.get("wwmReservedRegs") or ()
        )
    if instruction.opcode.is_terminator or name == "COPY":
        return False
    return any(
        op.is_def and isinstance(op.reg, PhysReg) and op.reg.mask & _EXEC for op in instruction.regs
    )
