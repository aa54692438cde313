"""The pseudo-instructions that store to a spill slot and reload from it."""

import re

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import (
    DEF,
    IMPLICIT,
    Instruction,
    Operand,
    Register,
    RegOperand,
    VirtReg,
)
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.target.classes import RegClass, constrain, reg_class
from amdgpu_ra.target.registers import PhysReg, register

_SPILL = re.compile(r"SI_SPILL_(S|V|A|AV|WWM_V|WWM_AV)\d+_(SAVE|RESTORE)")
_EXEC = RegOperand(register("exec"), IMPLICIT)


def slot_access(instruction: Instruction) -> tuple[int, bool] | None:
    """The slot, and whether this stores to it, if this is a spill or a reload."""
    match = (
        _SPILL.fullmatch(instruction.opcode.name) if "spill" in instruction.opcode.traits else None
    )
    if match is None or not (place := str(instruction.operands[1])).startswith("%stack."):
        return None
    return int(place.split(".")[1]), match[2] == "SAVE"


def access(
    editor: Editor, reg: Register, of_class: RegClass, slot: int, is_store: bool, location: str = ""
) -> Instruction:
    """A store of `reg`, or a reload into it."""
    fn, bits = editor.fn, of_class.bits
    pointer = stack_pointer(fn)
    operands: list[Operand] = [RegOperand(reg, 0 if is_store else DEF), f"%stack.{slot}"]
    if of_class.kind == "sgpr":
        kind = "S"
        operands += [_EXEC, RegOperand(pointer, IMPLICIT)]
        editor.set_info("hasSpilledSGPRs", "true")
        if isinstance(reg, VirtReg) and bits == 32:  # Lane instructions cannot name M0 or EXEC.
            narrow = constrain(fn.classes[reg], reg_class("sreg_32_xm0_xexec"), None)
            editor.set_class(reg, narrow or fn.classes[reg])
    else:
        kind = "AV" if fn.gpu.has_agprs else "V"
        if reg in fn.whole_wave:
            kind = "WWM_AV" if of_class.kind == "av" else "WWM_V"
        operands += [RegOperand(pointer), "0", _EXEC]
        if is_store:
            editor.set_info("hasSpilledVGPRs", "true")
    name = f"SI_SPILL_{kind}{bits}_{'SAVE' if is_store else 'RESTORE'}"
    return editor.build(name, operands, location + memory_operand(slot, bits, is_store))


def keep_out_of_exec(editor: Editor, reg: VirtReg) -> RegClass:
    """Narrow a scalar's class, so that a copy to or from M0 or EXEC cannot become spill code.

    LLVM does so on any copy with a physical register. The range's other copies may then not fold.
    """
    old = editor.fn.classes[reg]
    for wide, narrow in (("sreg_32", "sreg_32_xm0_xexec"), ("sreg_64", "sreg_64_xexec")):
        if old in reg_class(wide).subclasses:
            editor.set_class(reg, constrain(old, reg_class(narrow), None) or old)
    return editor.fn.classes[reg]


def stack_pointer(fn: Function) -> PhysReg:
    default = "$sp_reg" if fn.info or fn.is_entry else "$sgpr32"
    return register(fn.info.get("stackPtrOffsetReg", default))


def memory_operand(slot: int, bits: int, is_store: bool) -> str:
    action = f"store (s{bits}) into" if is_store else f"load (s{bits}) from"
    alignment = ", align 4" if bits > 32 else ""
    return f" :: ({action} %stack.{slot}{alignment}, addrspace 5)"
