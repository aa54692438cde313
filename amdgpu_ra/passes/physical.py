"""Which physical registers the code names, for passes that need one that it does not."""

from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.target.registers import PhysReg, numbered, units_of


def units_named(editor: Editor, written_only: bool = False) -> int:
    regs = {
        operand.reg
        for entry in editor.slots
        if entry.instruction
        for operand in entry.instruction.regs
        if operand.is_def or not written_only
    }
    return units_of(regs)


def units_lost_to_calls(editor: Editor) -> int:
    units = 0
    for _, kept in editor.calls:
        units |= ~kept
    return units


def registers_in(units: int, file: str, width: int = 1) -> list[PhysReg]:
    """The registers of a file that lie wholly in `units`, lowest first."""
    found = (numbered(file, index, width) for index in range(256))
    return [reg for reg in found if reg and not reg.mask & ~units]
