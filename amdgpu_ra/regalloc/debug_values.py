"""Points debug values at the register that holds their value once it has been allocated."""

from collections import defaultdict

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import Operand, RegOperand, VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.trace import Replaced


def rewrite_debug_values(allocation: Allocation) -> None:
    """A value that is in no register at that point, being dead or spilled, becomes `$noreg`."""
    editor = allocation.editor
    noted = [entry for entry in editor.slots if entry.notes]
    pieces = defaultdict(list)
    for reg in allocation.register_map if noted else ():
        ancestor: VirtReg | None = reg
        while ancestor:
            pieces[ancestor].append(reg)
            ancestor = editor.parents.get(ancestor)

    def located(operand: Operand, entry: Entry) -> Operand:
        if isinstance(operand, str) or not isinstance(operand.reg, VirtReg):
            return operand
        for piece in pieces.get(operand.reg, ()):
            live = allocation.intervals[piece].lanes_at(entry.dead) & operand.lanes
            register = allocation.register_map[piece].sub(operand.sub)
            if live and register and piece.lanes == operand.reg.lanes:
                return RegOperand(register, operand.flags)
        return "$noreg" if allocation.owns(operand.reg) else operand

    for entry in noted:
        notes = []
        for note in entry.notes:
            operands = tuple(located(each, entry) for each in note.operands)
            if operands != note.operands:
                note = note.with_operands(operands)
                editor.trace.append(Replaced(note))
            notes.append(note)
        entry.notes = tuple(notes)
