"""Places where `llc` 22 cannot take up its own MIR, and the spelling that it can."""

import re
from dataclasses import replace

from amdgpu_ra.ir import module
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import (
    DEF,
    EARLY_CLOBBER,
    IMPLICIT,
    KILL,
    TIED,
    UNDEF,
    Instruction,
    Operand,
    RegOperand,
)
from amdgpu_ra.target.registers import PhysReg, register

_VCC, _VCC_LO = register("vcc"), register("vcc_lo")


def for_llc(fn: Function) -> Function:
    arguments = fn.argument_units

    def respelt(instruction: Instruction) -> Instruction:
        if instruction.members:
            return Instruction.bundle(map(respelt, instruction.members))
        if fn.gpu.wave_size == 32:
            instruction = _with_whole_vcc(instruction)
        return _without_overlap(instruction, arguments)

    blocks = [replace(each, instructions=[*map(respelt, each.instructions)]) for each in fn.blocks]
    return replace(fn, blocks=blocks)


def _with_whole_vcc(instruction: Instruction) -> Instruction:
    """On wave32 `llc` prints `implicit $vcc_lo`, but reads only `implicit $vcc`."""
    opcode = instruction.opcode
    if _VCC not in opcode.implicit_defs and _VCC not in opcode.implicit_uses:
        return instruction
    return instruction.changing(
        _VCC_LO, lambda op: op.with_reg(_VCC) if op.flags & IMPLICIT else op
    )


def _early_units(instruction: Instruction) -> int:
    return sum(
        each.reg.mask
        for each in instruction.regs
        if each.flags & (EARLY_CLOBBER | TIED) == EARLY_CLOBBER and isinstance(each.reg, PhysReg)
    )


def _without_overlap(instruction: Instruction, arguments: int) -> Instruction:
    """An early-clobber result may share a register with a part of an input that holds no value.

    Where that register also brings an argument, the verifier objects. So call the input `undef`,
    and read the parts that matter implicitly. The machine code is the same.
    """
    if (
        not instruction.opcode.early_clobbers
        or not (early := _early_units(instruction)) & arguments
    ):
        return instruction
    operands: list[Operand] = []
    parts: list[Operand] = []
    for each in instruction.operands:
        reg = each.reg if isinstance(each, RegOperand) and each.reads else None
        if (
            isinstance(each, RegOperand)
            and isinstance(reg, PhysReg)
            and reg.mask & early & arguments
        ):
            parts += [RegOperand(part, IMPLICIT) for part in reg.dwords() if not part.mask & early]
            each = RegOperand(reg, each.flags & ~KILL | UNDEF)
        operands.append(each)
    return instruction.with_operands(operands + parts)


def with_overlap(instruction: Instruction) -> Instruction:
    """Undo `_without_overlap`."""
    early, operands = _early_units(instruction), list(instruction.operands)
    for at, each in reversed(list(enumerate(operands))):
        if isinstance(each, str) or each.flags & (DEF | UNDEF) != UNDEF:
            continue
        if isinstance(each.reg, PhysReg) and each.reg.mask & early:
            parts = [f"implicit {part}" for part in each.reg.dwords() if not part.mask & early]
            if parts and list(map(str, operands[-len(parts) :])) == parts:
                operands[at] = each.with_flags(drop=UNDEF)
                del operands[-len(parts) :]
    return instruction.with_operands(operands)


def saving_for_callers(ir: str) -> str:
    """Make internal functions keep the registers that their call masks promise.

    `llc` lets such a function skip its saves, and tells its callers so before they are allocated.
    When it resumes from MIR it does the first but not the second, which miscompiles. It leaves
    alone a function that is visible outside the file.
    """
    for name, definition in module.definitions(ir).items():
        symbol = rf'@"?{re.escape(name)}"?\('
        if "norecurse" in definition.words and not re.search(rf"tail call [^@\n]*{symbol}", ir):
            ir = re.sub(rf"define (?:internal|private) (?=[^@\n]*{symbol})", "define hidden ", ir)
    return ir
