"""The two encodings of an image instruction, and the part of si-shrink-instructions that picks one.

The *sequential* encoding names one tuple that holds the whole address. The *NSA* (non-sequential
address) encoding names each piece, and takes a byte for each after the first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from amdgpu_ra.ir.instruction import KILL, UNDEF, Instruction, RegOperand
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.target.gpus import GPUS
from amdgpu_ra.target.occupancy import round_up
from amdgpu_ra.target.opcodes import Opcode, find_opcode
from amdgpu_ra.target.registers import PhysReg, numbered
from amdgpu_ra.trace import Event, PassStarted

SEQUENTIAL_BYTES = 8


@dataclass(frozen=True, slots=True)
class Shrunk(Event):
    """An NSA instruction took the sequential form."""

    instruction: Instruction
    address: PhysReg
    old_bytes: int
    new_bytes: int


@dataclass(frozen=True, slots=True)
class NotShrunk(Event):
    """Its addresses are not consecutive physical registers."""

    instruction: Instruction
    bytes: int


@cache
def sequential_form(nsa: Opcode) -> tuple[Opcode, slice] | None:
    """For an NSA opcode, its sequential twin and the positions of its addresses."""
    if "_nsa_" not in nsa.name:
        return None
    twin = find_opcode(nsa.name.replace("_nsa_", "_sa_" if "BVH" in nsa.name else "_"))
    if twin is None:
        return None
    # The addresses end at the image's descriptor, which is the first scalar operand.
    classes = (nsa.operand_class(at, GPUS["gfx1030"]) for at in range(nsa.operand_count))
    end = next(at for at, each in enumerate(classes) if each and each.kind == "sgpr")
    return twin, slice(end - 1 - nsa.operand_count + twin.operand_count, end)


def addresses(instruction: Instruction) -> list[RegOperand]:
    """The address operands of an NSA instruction. Any other has none."""
    form = None if instruction.members else sequential_form(instruction.opcode)
    found = instruction.operands[form[1]] if form else ()
    return [each for each in found if isinstance(each, RegOperand)]


def nsa_bytes(count: int) -> int:
    """The size of an NSA instruction with `count` address operands."""
    return SEQUENTIAL_BYTES + round_up(count - 1, 4)


def are_consecutive(registers: Sequence[object]) -> bool:
    return all(
        isinstance(one, PhysReg) and isinstance(two, PhysReg) and two.unit == one.unit + one.units
        for one, two in pairwise(registers)
    )


def shrink_nsa(editor: Editor) -> None:
    editor.trace.append(PassStarted("si-shrink-instructions"))
    for entry in editor.slots:
        if entry.instruction and (pieces := addresses(entry.code)):
            size, whole = nsa_bytes(len(pieces)), _as_tuple(pieces)
            if whole is None:
                editor.trace.append(NotShrunk(entry.code, size))
            else:
                editor.trace.append(Shrunk(entry.code, whole, size, SEQUENTIAL_BYTES))
                editor.replace(entry, _sequential(entry.code, whole))


def _as_tuple(pieces: list[RegOperand]) -> PhysReg | None:
    first = pieces[0].reg
    if not isinstance(first, PhysReg) or not are_consecutive([each.reg for each in pieces]):
        return None
    return numbered("vgpr", first.index, sum(each.reg.width for each in pieces))


def _sequential(old: Instruction, address: PhysReg) -> Instruction:
    form = sequential_form(old.opcode)
    assert form
    flags = KILL | UNDEF
    for piece in addresses(old):
        flags &= piece.flags
    operands = list(old.operands)
    operands[form[1]] = [RegOperand(address, flags)]
    return Instruction(old.id, form[0], operands, old.flags, old.tail, old.line)
