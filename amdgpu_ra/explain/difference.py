"""The first place where two allocations of one function differ."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import DEAD, KILL, RENAMABLE, UNDEF, Instruction, RegOperand
from amdgpu_ra.regalloc.events import Evicted, Searched
from amdgpu_ra.regalloc.spill.events import Spilled
from amdgpu_ra.regalloc.split.events import Split
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event, Trace


class Difference(NamedTuple):
    block: int
    position: int
    """Within the block, debug instructions aside."""
    one: Instruction | None
    other: Instruction | None
    """None where that function's block has already ended."""

    def __str__(self) -> str:
        sides = (str(each or "(end of block)").split(" :: ")[0] for each in (self.one, self.other))
        return "\n  ".join([f"bb.{self.block}, instruction {self.position}:", *sides])


def first_difference(one: Function, other: Function) -> Difference | None:
    """Compare opcodes, registers, immediates and slots. None means that they are the same code.

    Liveness flags, memory operands and debug instructions decide nothing, and are left out.
    """
    nothing: list[Instruction] = []
    for block, pair in enumerate(zip_longest(_code(one), _code(other), fillvalue=nothing)):
        for position, (mine, theirs) in enumerate(zip_longest(*pair)):
            if not mine or not theirs or list(_essence(mine)) != list(_essence(theirs)):
                return Difference(block, position, mine, theirs)
    return None


def _code(fn: Function) -> list[list[Instruction]]:
    return [
        [each for each in block.instructions if not each.opcode.is_debug] for block in fn.blocks
    ]


def _essence(instruction: Instruction) -> Iterator[object]:
    yield [part.opcode for part in instruction.parts]
    for operand in instruction.operands:
        if isinstance(operand, RegOperand):
            # Reading wave32 MIR narrows an implicit $vcc, so only where it starts is compared.
            reg = operand.reg
            is_vcc = isinstance(reg, PhysReg) and reg.name in ("vcc", "vcc_lo")
            idle = KILL | DEAD | RENAMABLE | UNDEF * (operand.is_def and not operand.sub)
            yield "vcc" if is_vcc else reg.name, operand.sub, operand.flags & ~idle
        else:  # llc numbers these afresh each time it reads a file.
            yield re.sub(r"(%fixed-stack\.|!)\d+", r"\1", operand)


class Parting(NamedTuple):
    """Where two traces stop making the same decisions."""

    agreed: int
    one: Event | None
    other: Event | None
    """None where that trace has already ended."""


def first_parting(one: Trace, other: Trace) -> Parting | None:
    """Compare who is assigned where, evicted, split and spilled. None means no difference."""
    for agreed, (mine, theirs) in enumerate(zip_longest(_decisions(one), _decisions(other))):
        if not mine or not theirs or mine[1] != theirs[1]:
            return Parting(agreed, mine[0] if mine else None, theirs[0] if theirs else None)
    return None


def _decisions(trace: Trace) -> Iterator[tuple[Event, tuple[object, ...]]]:
    for event in trace:
        match event:
            case Searched():
                yield event, ("search", event.reg.name, event.found)
            case Evicted():
                yield event, ("evict", event.victim.name, event.register)
            case Split():
                yield event, (event.kind, event.reg.name, len(event.pieces), len(event.copies))
            case Spilled():
                yield event, ("spill", event.reg.name)
