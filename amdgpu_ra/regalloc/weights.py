"""Spill weights and copy hints. Both come from adding up how often each instruction runs."""

from math import inf

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import UNDEF, Instruction, Register, RegOperand, VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import Weighed
from amdgpu_ra.regalloc.policies import Usage, f32
from amdgpu_ra.regalloc.remat import is_rematerializable
from amdgpu_ra.target.classes import RegClass
from amdgpu_ra.target.registers import PhysReg, register_at
from amdgpu_ra.trace import Hinted


def weigh_all(allocation: Allocation) -> None:
    """Weigh the run's own ranges. LLVM weighs the others too, and a later run feels that."""
    editor = allocation.editor
    copied = {
        operand.reg
        for entry in editor.slots
        if entry.instruction and entry.instruction.opcode.is_copy
        for operand in entry.instruction.regs
    }
    for reg in list(allocation.classes):
        if not editor.is_used(reg):
            continue
        if reg in copied or allocation.owns(reg):
            weigh(allocation, reg)
        elif spilling_frees_nothing(allocation, reg):
            editor.unspillable.add(reg)


def weigh(allocation: Allocation, reg: VirtReg) -> None:
    """Give `reg` its spill weight and its hints."""
    editor = allocation.editor
    if not allocation.is_spillable(allocation.original(reg)):
        editor.unspillable.add(reg)
    spillable = allocation.is_spillable(reg)
    accesses = 0.0
    partners: dict[Register, float] = {}
    for entry in editor.references(reg):
        for instruction in entry.code.parts:
            cost = access_cost(allocation, reg, entry, instruction)
            accesses = f32(accesses + cost)
            if instruction.opcode.is_copy and (hint := _partner(allocation, reg, instruction)):
                partners[hint] = f32(partners.get(hint, 0) + (cost if spillable else 1))
    if partners:
        _set_hints(allocation, reg, partners)
    if spillable and spilling_frees_nothing(allocation, reg):
        editor.unspillable.add(reg)
        spillable = False

    recomputable = spillable and is_rematerializable(allocation, reg)
    usage = Usage(reg, accesses, allocation.intervals[reg].size, bool(partners), recomputable)
    allocation.weights[reg] = allocation.policies.spill_weight(usage) if spillable else inf
    if allocation.owns(reg):
        allocation.emit(Weighed(usage, allocation.weights[reg]))


def access_cost(
    allocation: Allocation, reg: VirtReg, entry: Entry, instruction: Instruction
) -> float:
    """The loads and stores that this instruction would need if `reg` lived in memory."""
    editor, block = allocation.editor, entry.block
    if instruction.opcode.name == "IMPLICIT_DEF" or _copies_itself(instruction):
        return 0
    reads = writes = False
    for operand in instruction.regs:
        if operand.reg is reg:
            writes |= operand.is_def
            # Writing one part means loading the others first.
            reads |= not operand.flags & UNDEF and (not operand.is_def or operand.sub is not None)
    cost = f32((reads + writes) * editor.runs_of(block))
    main, end = allocation.intervals[reg].main, editor.slots.end(block)
    if writes and editor.cfg.exits_loop(block) and main.value_before(end):
        cost = f32(cost * 3)  # Written where a loop ends and live afterwards, like a loop counter.
    return cost


def spilling_frees_nothing(allocation: Allocation, reg: VirtReg) -> bool:
    """A range with no instruction inside it would need its register for the store and reload."""
    interval = allocation.intervals[reg]
    for start, end, _ in interval.main:
        entry = start.entry
        while entry is not end.entry:
            entry = entry.next
            if entry.instruction and entry is not end.entry:
                return False
    return not allocation.matrix.lost_to_calls(interval)


def _copies_itself(instruction: Instruction) -> bool:
    pair = instruction.copy_operands()
    return pair is not None and (pair[0].reg, pair[0].sub) == (pair[1].reg, pair[1].sub)


def _partner(allocation: Allocation, reg: VirtReg, copy: Instruction) -> Register | None:
    """The register that would make this copy vanish if `reg` shared it."""
    mine, other = copy.regs[:2] if copy.regs[0].reg is reg else copy.regs[1::-1]
    if mine.reg is not reg or _copies_itself(copy):  # The first is another member of a bundle.
        return None
    if isinstance(other.reg, VirtReg):
        return other.reg if mine.sub is other.sub else None
    # A half may be copied to a whole VGPR, and LLVM then hints that VGPR.
    reg_class = allocation.classes[reg]
    whole = other.reg if other.reg in reg_class else enclosing(other.reg, mine, reg_class)
    return whole if whole and not whole.mask & ~allocation.allocatable else None


def enclosing(register: PhysReg, operand: RegOperand, reg_class: RegClass) -> PhysReg | None:
    """The register of the class that has `register` as the part that `operand` names."""
    unit = register.unit - (operand.sub.offset if operand.sub else 0)
    whole = register_at(unit, reg_class.units) if unit >= 0 else None
    return whole if whole and whole in reg_class and whole.sub(operand.sub) is register else None


def _set_hints(allocation: Allocation, reg: VirtReg, partners: dict[Register, float]) -> None:
    def rank(hint: Register) -> tuple[object, ...]:
        if isinstance(hint, VirtReg):
            return 1, -partners[hint], hint.number
        return 0, -partners[hint], bool(hint.mask & allocation.callee_saved), hint.rank

    hints = tuple(sorted(partners, key=rank))
    if allocation.editor.hints.get(reg) != hints:
        allocation.editor.hints[reg] = hints
        allocation.editor.apply(Hinted(reg, hints))
