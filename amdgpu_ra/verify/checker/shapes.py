"""The little that the checker knows about instructions: which move values, and which may move.

It never knows what an instruction computes.
"""

import re
from collections.abc import Hashable

from amdgpu_ra.ir.instruction import Instruction, RegOperand
from amdgpu_ra.target.registers import PhysReg, preserved_by, register
from amdgpu_ra.verify.checker.values import Kind

EXEC = register("exec")
LANE_WRITE = "SI_SPILL_S32_TO_VGPR"
LANE_MOVES = (LANE_WRITE, "SI_RESTORE_S32_FROM_VGPR")
SCALAR_MOVES = ("S_MOV_B32", "S_MOV_B64")

_SLOT_ACCESS = re.compile(r"SI_SPILL_(?:S|V|A|AV|WWM_V|WWM_AV)\d+_(?:SAVE|RESTORE)")
_NARROWABLE = ("S_LOAD_DWORDX4_IMM", "S_LOAD_DWORDX8_IMM", "S_LOAD_DWORDX16_IMM")
_EFFECTS = frozenset(("store", "side_effects", "call", "terminator", "atomic_return"))
_ARITHMETIC = frozenset(("salu", "valu"))


def number(operand: RegOperand | str) -> int | None:
    is_number = isinstance(operand, str) and operand.removeprefix("-").isdecimal()
    return int(str(operand)) if is_number else None


def is_exec(operand: RegOperand | str) -> bool:
    reg = getattr(operand, "reg", None)
    return isinstance(reg, PhysReg) and reg.mask & EXEC.mask != 0


def writes_exec(instruction: Instruction) -> bool:
    return any(each.is_def and is_exec(each) for each in instruction.regs)


def restores_exec(instruction: Instruction) -> bool:
    """Whether it switches lanes back on, as at the end of an `if` or a loop."""
    name = instruction.opcode.name
    widens = name.startswith("S_OR_") or name in SCALAR_MOVES
    return widens and writes_exec(instruction) and number(instruction.operands[1]) is None


def slot_of(instruction: Instruction) -> tuple[str, int] | None:
    """The slot's id and the offset into it in units, if this is a spill or a reload."""
    if "spill" not in instruction.opcode.traits:
        return None
    place = str(instruction.operands[1])
    if not _SLOT_ACCESS.fullmatch(instruction.opcode.name) or not place.startswith("%stack."):
        return None
    offset = None if instruction.has("salu") else number(instruction.operands[3])
    return place.split(".")[1], (offset or 0) // 2


def kept_by_call(instruction: Instruction) -> int | None:
    """The units that survive, if the instruction has a register mask."""
    for operand in instruction.operands:
        if isinstance(operand, str) and (kept := preserved_by(operand)) is not None:
            return kept
    return None


def kind_of(instruction: Instruction) -> Kind:
    traits, tail = instruction.opcode.traits, instruction.tail
    if instruction.opcode.is_inline_asm or "volatile " in tail or writes_exec(instruction):
        return Kind.EFFECT
    if "rematerializable" in traits and not traits & {"terminator", "convergent", "store"}:
        if "load" in traits and "invariant load" not in tail:
            return Kind.PLACED
        if traits & _ARITHMETIC or not traits & _EFFECTS:
            return Kind.REPEATABLE
    return Kind.EFFECT if traits & _EFFECTS else Kind.PLACED


def load_offset(instruction: Instruction) -> int | None:
    """In units, for a wide constant load, of which a part may be loaded again on its own."""
    if instruction.opcode.name not in _NARROWABLE or kind_of(instruction) is not Kind.REPEATABLE:
        return None
    offset = number(instruction.operands[2])
    return None if offset is None or offset % 4 else offset // 2


def shape_of(instruction: Instruction) -> Hashable:
    """The opcode and all that is not a register. Allocation changes none of it."""
    if load_offset(instruction) is not None:
        return "scalar load", *map(str, instruction.operands[3:4])
    words = [
        (position, each)
        for position, each in enumerate(instruction.operands)
        if isinstance(each, str) and not each.startswith("!")  # Metadata is numbered afresh.
    ]
    # An MFMA has one opcode for an accumulator in VGPRs and another for one in AGPRs.
    return instruction.opcode.name.replace("_vgprcd", ""), *words
