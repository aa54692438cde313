"""Pressure after allocation: how many physical registers of each file hold a value."""

from amdgpu_ra.analysis.pressure import Pressure, dwords
from amdgpu_ra.ir.function import Block, Function
from amdgpu_ra.ir.instruction import EARLY_CLOBBER, Instruction
from amdgpu_ra.ir.reserved import reserved
from amdgpu_ra.target.registers import PhysReg, file_mask

_FILES = file_mask("sgpr", 106), file_mask("vgpr", 256), file_mask("agpr", 256)


def held_per_instruction(fn: Function) -> list[Pressure]:
    """The registers in use beside each instruction that is not for debugging.

    VCC and the reserved registers are left out, except that whole-wave VGPRs count throughout.
    """
    ignored = always = 0
    for reg, purpose in reserved(fn).items():
        if purpose == "whole-wave values":
            always |= reg.mask
        else:
            ignored |= reg.mask

    def count(units: int) -> Pressure:
        units = (units | always) & ~ignored
        return Pressure(*(dwords(units & file) for file in _FILES))

    rows = []
    for block in fn.blocks:
        for reading, writing in _units_in_use(fn, block):
            rows.append(Pressure(*map(max, count(reading), count(writing), strict=True)))
    return rows


def _units_in_use(fn: Function, block: Block) -> list[tuple[int, int]]:
    """For each instruction, the units in use while it reads and while it writes."""
    code = [each for each in block.instructions if not each.opcode.is_debug]
    # An instruction may read a tuple of which only part was ever written.
    filled = [block.live_in_units]
    for instruction in code:
        filled.append(filled[-1] | _accesses(instruction)[1])
    live = 0
    for successor in block.successors:
        live |= fn.blocks[successor].live_in_units
    found = []
    for at in reversed(range(len(code))):
        read, written, early = _accesses(code[at])
        writing = live & filled[at + 1] | written
        live = live & ~written | read
        found.append((live & filled[at] | early, writing))
    return found[::-1]


def _accesses(instruction: Instruction) -> tuple[int, int, int]:
    """The units that it reads, writes, and writes early."""
    read = written = early = 0
    for operand in instruction.regs:
        if isinstance(operand.reg, PhysReg):
            read |= operand.reg.mask if operand.reads else 0
            written |= operand.reg.mask if operand.is_def else 0
            early |= operand.reg.mask if operand.flags & EARLY_CLOBBER else 0
    return read, written, early
