"""One pass over allocated code, which notes all that the final counts depend on."""

from dataclasses import dataclass, field

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import IMPLICIT, Instruction, Register
from amdgpu_ra.passes.resources.exec_folding import folded
from amdgpu_ra.regalloc.spill.code import slot_access
from amdgpu_ra.target.registers import PhysReg, preserved_by, register, units_of

INDIRECT = "a function pointer"
FLAT_SCRATCH = register("flat_scr")


@dataclass(slots=True)
class Survey:
    """Sets of registers are masks of units."""

    named: int = 0
    only_mentioned: int = 0
    """Named by nothing but calls and instructions that emit no code."""
    written: int = 0
    """Left empty for a kernel, which saves nothing."""
    returned: int = 0
    lost_to_calls: int = 0
    callees: list[str] = field(default_factory=list)
    argument_bytes: int = 0
    """The most that any call passes on the stack."""
    spills: dict[int, list[PhysReg]] = field(default_factory=dict)
    """What goes to or from each slot of vector registers, in the order of the code."""
    spills_whole_wave: bool = False
    names_stack_objects: bool = False
    names_flat_scratch: bool = False
    """Other than as the implicit operand that every flat instruction has."""
    copies_through_vgpr: bool = False
    """Something other than a VGPR is copied to an AGPR, which gfx908 cannot do directly."""


def survey(fn: Function) -> Survey:
    found = Survey()
    named: set[Register] = set()
    mentioned: set[Register] = set()
    written: set[Register] = set()
    is_called = not fn.is_entry
    for bundle in (each for block in fn.blocks for each in folded(fn, block)):
        for each in bundle.parts:
            code, regs = each.opcode, [operand.reg for operand in each.regs]
            if code.is_debug:
                continue
            if is_called:
                written.update(operand.reg for operand in each.regs if operand.is_def)
                found.names_stack_objects |= any(map(_is_stack_object, each.operands))
            if code.name.startswith("ADJCALLSTACK"):
                found.argument_bytes = max(found.argument_bytes, int(str(each.operands[0])))
            elif "spill" in code.traits and (access := slot_access(each)):
                named.add(regs[0])  # The stack pointer that it names may never be used.
                _note_spill(found, each, access[0])
            elif "call" in code.traits or "meta" in code.traits:
                mentioned.update(regs)
            else:
                named.update(regs)
            _note_kind(found, each, regs)
    found.named = units_of(named | mentioned)
    found.only_mentioned = found.named & ~units_of(named)
    found.written = units_of(written)
    return found


def _is_stack_object(operand: object) -> bool:
    return isinstance(operand, str) and operand.startswith(("%stack.", "%fixed-stack."))


def _note_spill(found: Survey, instruction: Instruction, slot: int) -> None:
    reg = instruction.regs[0].reg
    if isinstance(reg, PhysReg) and reg.file in ("vgpr", "agpr"):
        found.spills.setdefault(slot, []).append(reg)
        found.spills_whole_wave |= "WWM" in instruction.opcode.name


def _note_kind(found: Survey, instruction: Instruction, regs: list[Register]) -> None:
    traits = instruction.opcode.traits
    if "call" in traits:
        words = [each for each in instruction.operands if isinstance(each, str)]
        symbols = (each[1:].strip('"') for each in words if each.startswith("@"))
        found.callees.append(next(symbols, INDIRECT))
        for kept in map(preserved_by, words):
            found.lost_to_calls |= 0 if kept is None else ~kept
    elif "return" in traits:
        found.returned |= units_of(regs)
    elif instruction.opcode.is_copy and len(regs) > 1:
        to, source = (each.file if isinstance(each, PhysReg) else "" for each in regs[:2])
        found.copies_through_vgpr |= to == "agpr" and source != "vgpr"
    if FLAT_SCRATCH in regs or "salu" in traits or instruction.opcode.is_copy:
        for operand in instruction.regs:
            if isinstance(operand.reg, PhysReg) and operand.reg.mask & FLAT_SCRATCH.mask:
                found.names_flat_scratch |= not ("flat" in traits and operand.flags & IMPLICIT)
