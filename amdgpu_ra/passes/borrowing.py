"""What code that is added after allocation can use: dead registers, and slots to park live ones."""

from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.instruction import DEAD, DEF, IMPLICIT, KILL, Instruction, Operand, RegOperand
from amdgpu_ra.ir.reserved import allocatable, callee_saved
from amdgpu_ra.passes.physical import registers_in, units_named
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.spill.code import memory_operand, slot_access, stack_pointer
from amdgpu_ra.target.registers import PhysReg, file_mask, register, units_of


class SgprSpill(NamedTuple):
    """A store or reload of SGPRs that is still a pseudo-instruction."""

    entry: Entry
    register: PhysReg
    slot: int
    is_store: bool
    busy: int
    """The units that it names, and those whose value is read later."""


def sgpr_spills(editor: Editor) -> list[SgprSpill]:
    """Those of a function whose registers are all physical, in order."""
    blocks = [list(editor.slots.in_block(block.index)) for block in editor.fn.blocks]
    accesses = {
        entry: found
        for entries in blocks
        for entry in entries
        if entry.code.has("spill") and entry.code.has("salu") and (found := slot_access(entry.code))
    }
    if not accesses:
        return []
    if editor.fn.classes:
        raise Error("this pass borrows registers, so put it after the last virtregrewriter.")
    busy = {}
    tracked = editor.fn.fields.get("tracksRegLiveness") == "true"
    untracked = ~(allocatable(editor.fn) & file_mask("vgpr", 256)) if tracked else -1
    for block, needed in enumerate(_needed_at_ends(editor, blocks)):
        held = [*_held_before(editor.fn.blocks[block].live_in_units, blocks[block])]
        for entry, has_value in zip(reversed(blocks[block]), reversed(held), strict=True):
            if entry in accesses:
                busy[entry] = needed & (has_value | untracked)
            needed = _needed_before(entry.code, needed)
    return [
        SgprSpill(entry, reg, slot, is_store, busy[entry] | reg.mask)
        for entry, (slot, is_store) in accesses.items()
        if isinstance(reg := entry.code.regs[0].reg, PhysReg)
    ]


def _needed_before(instruction: Instruction, after: int) -> int:
    written = units_of(each.reg for each in instruction.regs if each.is_def)
    return after & ~written | units_of(each.reg for each in instruction.regs if each.reads)


def _needed_at_ends(editor: Editor, blocks: list[list[Entry]]) -> list[int]:
    """The usual backward data flow. Lists of live-ins will not do: they omit reserved registers."""
    reads, writes = [0] * len(blocks), [0] * len(blocks)
    for block, entries in enumerate(blocks):
        for entry in reversed(entries):
            reads[block] = _needed_before(entry.code, reads[block])
            writes[block] |= units_of(each.reg for each in entry.code.regs if each.is_def)
    ends, before = [0] * len(blocks), None
    while ends != before:
        before = [*ends]
        for block in reversed(range(len(blocks))):
            for to in editor.cfg.successors[block]:
                ends[block] |= reads[to] | ends[to] & ~writes[to]
    return ends


def _held_before(held: int, entries: list[Entry]) -> Iterator[int]:
    """The units that may have a value. A tuple can be read while some of its VGPRs have none."""
    for entry in entries:
        yield held
        regs = entry.code.regs
        held &= ~units_of(each.reg for each in regs if each.flags & (KILL | DEAD))
        held |= units_of(each.reg for each in regs if each.is_def and not each.flags & DEAD)


class Lender:
    """Lends VGPRs for a few instructions at a time."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self.usable = allocatable(editor.fn) & ~callee_saved(editor.fn)
        """The units that may be overwritten wherever they are dead."""
        # One that the code never names would add to the function's count.
        self._vgprs = registers_in(self.usable & units_named(editor), "vgpr")
        self._vgprs = self._vgprs or registers_in(self.usable, "vgpr")[:1] or [register("vgpr0")]
        self._slot: int | None = None

    def vgpr(self, busy: int) -> PhysReg:
        """A dead one if there is any. Even that may hold values in lanes that are inactive."""
        return next((each for each in self._vgprs if not each.mask & busy), self._vgprs[0])

    @property
    def emergency_slot(self) -> int:
        """Where a borrowed VGPR's own value waits."""
        if self._slot is None:
            self._slot = self._editor.create_slot(4, for_sgprs=False)
        return self._slot


def vgpr_access(
    editor: Editor, vgpr: PhysReg, slot: int, is_store: bool, location: str
) -> Instruction:
    """A store or load of the active lanes of one VGPR."""
    operands: list[Operand] = [RegOperand(vgpr, 0 if is_store else DEF), f"%stack.{slot}"]
    operands += [RegOperand(stack_pointer(editor.fn)), "0", RegOperand(register("exec"), IMPLICIT)]
    name = "SI_SPILL_V32_SAVE" if is_store else "SI_SPILL_V32_RESTORE"
    return editor.build(name, operands, location + memory_operand(slot, 32, is_store))


def replace_with(editor: Editor, entry: Entry, code: list[Instruction]) -> None:
    """Put several instructions in the place of one."""
    for instruction in code:
        editor.insert_before(entry, instruction)
    editor.remove(entry)
