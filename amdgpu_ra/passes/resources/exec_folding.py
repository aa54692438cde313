"""Foresees si-optimize-exec-masking, the one later pass that often frees SGPRs.

    saved = COPY exec
    mask = S_AND saved, condition    becomes    saved = S_AND_SAVEEXEC condition
    exec = S_MOV mask

The allocator gave `mask` a register, which the assembly never names. From gfx1030 on, the compare
that makes `condition` can become a V_CMPX, which writes EXEC, and then that register goes too.
"""

import re
from functools import reduce
from operator import or_

from amdgpu_ra.ir.function import Block, Function
from amdgpu_ra.ir.instruction import KILL, Instruction, Register, RegOperand
from amdgpu_ra.target.opcodes import opcode
from amdgpu_ra.target.registers import PhysReg, register, units_of

_EXEC = register("exec")
_MOVE = re.compile(r"(COPY|S_MOV_B(32|64))(_term)?")
_LOGIC = re.compile(r"S_(AND|OR|XOR|ANDN2|ORN2|NAND|NOR|XNOR)_B(32|64)(_term)?")
_COMPARE = re.compile(r"V_CMP_(?!CLASS)\w+_e64")
_MOVE_WINDOW, _COPY_WINDOW, _SAVE_WINDOW, _COMPARE_WINDOW = 5, 26, 10, 20


def folded(fn: Function, block: Block) -> list[Instruction]:
    """The block's code, near enough to what it will be to tell which registers it names."""
    code = [each for each in block.instructions if not each.opcode.is_debug]
    live_out = reduce(or_, (fn.blocks[to].live_in_units for to in block.successors), 0)
    _fold_mask(code, live_out)
    if fn.gpu.generation >= 10 and fn.gpu.name != "gfx1010":
        _fold_compare(code, live_out)
    return code


def _fold_mask(code: list[Instruction], live_out: int) -> None:
    end = len(code)
    while end and code[end - 1].has("branch"):
        end -= 1
    move = next((at for at in _before(end, _MOVE_WINDOW) if _is_move(code[at], 0)), None)
    if move is None or not isinstance(mask := code[move].regs[1].reg, PhysReg):
        return
    copy = next((at for at in _before(move + 1, _COPY_WINDOW) if _is_move(code[at], 1)), None)
    if copy is None:
        logic = code[max(move - 1, 0)]
        on_exec = _computes(logic, mask) and any(_is_exec(each.reg) for each in logic.regs[1:3])
        if on_exec and code[move].regs[1].flags & KILL:
            code[move - 1 : move + 1] = [_into_exec(logic)]
    elif not mask.mask & live_out and (at := _logic_between(code, copy, move, mask)):
        rest = (each.changing(mask, lambda op: op.with_reg(_EXEC)) for each in code[at + 1 : move])
        code[at : move + 1] = [_saving_exec(code[at], code[copy].regs[0]), *rest]
        del code[copy]


def _logic_between(code: list[Instruction], copy: int, move: int, mask: PhysReg) -> int | None:
    """Where the mask is made from the copy of EXEC, if nothing else is in the way."""
    saved = units_of([code[copy].regs[0].reg])
    for at in range(copy + 1, move):
        if _computes(code[at], mask) and _read(code[at]) & saved:
            rest = code[at + 1 : move]
            return None if _read(*rest) & _EXEC.mask or _written(*rest) & mask.mask else at
        if _read(code[at]) & saved or _written(code[at]) & mask.mask:
            break
    return None


def _saving_exec(logic: Instruction, saved: RegOperand) -> Instruction:
    first, second = logic.operands[1:3]
    other = second if isinstance(first, RegOperand) and first.reg is saved.reg else first
    name = _LOGIC.sub(r"S_\1_SAVEEXEC_B\2", logic.opcode.name)
    return Instruction(logic.id, opcode(name), [saved, other, saved.with_reg(_EXEC)])


def _fold_compare(code: list[Instruction], live_out: int) -> None:
    """A compare that serves only the block's last S_AND_SAVEEXEC needs no register."""
    save = _last_writer(code, len(code), _SAVE_WINDOW, _EXEC.mask)
    if save is None or not code[save].opcode.name.startswith("S_AND_SAVEEXEC"):
        return
    saved, condition, *rest = code[save].operands
    units = units_of([condition.reg]) if isinstance(condition, RegOperand) else 0
    at = _last_writer(code, save, _COMPARE_WINDOW, _EXEC.mask | units)
    if at is None or not _COMPARE.fullmatch(code[at].opcode.name):
        return
    inputs_change = _written(*code[at + 1 : save + 1]) & _read(code[at]) & ~_EXEC.mask
    is_needed = _read(*code[at + 1 : save], *code[save + 1 :]) & units or live_out & units
    if not inputs_change and not is_needed:
        code[at], code[save] = _into_exec(code[at]), code[save].with_operands([saved, *rest])


def _into_exec(instruction: Instruction) -> Instruction:
    result = instruction.regs[0].with_reg(_EXEC)
    return instruction.with_operands([result, *instruction.operands[1:]])


def _before(end: int, window: int) -> range:
    return range(end - 1, max(end - 1 - window, -1), -1)


def _last_writer(code: list[Instruction], end: int, window: int, units: int) -> int | None:
    return next((at for at in _before(end, window) if _written(code[at]) & units), None)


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


def _read(*code: Instruction) -> int:
    return units_of(op.reg for each in code for op in each.regs if not op.is_def)


def _written(*code: Instruction) -> int:
    return units_of(op.reg for each in code for op in each.regs if op.is_def)
