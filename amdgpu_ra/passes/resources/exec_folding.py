"""Foresees si-optimize-exec-masking, the one later pass that often frees SGPRs.

    saved = COPY exec
    mask = S_AND saved, condition    becomes    saved = S_AND_SAVEEXEC condition
    exec = S_MOV mask

The allocator gave `mask` a register, which the assembly never names.
"""

import re

from amdgpu_ra.ir.function import Block, Function
from amdgpu_ra.ir.instruction import KILL, Instruction, Register, RegOperand
from amdgpu_ra.target.registers import PhysReg, register

_EXEC = register("exec")
_MOVE = re.compile(r"(COPY|S_MOV_B(32|64))(_term)?")
_LOGIC = re.compile(r"S_(AND|OR|XOR|ANDN2|ORN2|NAND|NOR|XNOR)_B(32|64)(_term)?")
_MOVE_WINDOW, _COPY_WINDOW = 5, 26


def folded_mask(fn: Function, block: Block) -> tuple[PhysReg, list[Instruction]] | None:
    """The register that EXEC will stand in for, and the instructions in which it does."""
    code = block.instructions
    end = len(code)
    while end and code[end - 1].has("branch"):
        end -= 1
    nearby = range(end - 1, max(end - 1 - _MOVE_WINDOW, -1), -1)
    at = next((at for at in nearby if _is_move(code[at], exec_operand=0)), None)
    if at is None or not isinstance(mask := code[at].regs[1].reg, PhysReg):
        return None
    earlier = range(at, max(at - _COPY_WINDOW, -1), -1)
    start = next((at for at in earlier if _is_move(code[at], exec_operand=1)), None)
    if start is None:
        logic = code[at - 1] if at else code[at]
        folds = _computes(logic, mask) and any(_is_exec(each.reg) for each in logic.regs[1:3])
        return (mask, [logic, code[at]]) if folds and code[at].regs[1].flags & KILL else None
    if any(reg is mask for to in block.successors for reg, _ in fn.blocks[to].live_ins):
        return None
    saved = code[start].regs[0].reg
    for first in range(start + 1, at):
        if _computes(code[first], mask) and _names(code[first], saved, is_def=False):
            rest = code[first + 1 : at]
            if any(_names(each, _EXEC, False) or _names(each, mask, True) for each in rest):
                return None
            return mask, code[first : at + 1]
        if _names(code[first], saved, is_def=False) or _names(code[first], mask, is_def=True):
            return None
    return None


def _is_exec(reg: Register) -> bool:
    return isinstance(reg, PhysReg) and bool(reg.mask & _EXEC.mask)


def _is_move(instruction: Instruction, exec_operand: int) -> bool:
    """Between EXEC and another register."""
    if not _MOVE.fullmatch(instruction.opcode.name):
        return False
    is_register = isinstance(instruction.operands[1], RegOperand)
    return is_register and _is_exec(instruction.regs[exec_operand].reg)


def _computes(instruction: Instruction, mask: PhysReg) -> bool:
    return bool(_LOGIC.fullmatch(instruction.opcode.name)) and instruction.regs[0].reg is mask


def _names(instruction: Instruction, reg: Register, is_def: bool) -> bool:
    units = reg.mask if isinstance(reg, PhysReg) else 0
    return any(
        each.is_def == is_def and isinstance(each.reg, PhysReg) and each.reg.mask & units
        for each in instruction.regs
    )
