"""si-form-memory-clauses: keeps the allocator from giving a clause's results its inputs' registers.

With XNACK, a page fault replays a *soft clause*, a run of loads, from its start. If one load has
overwritten the address of another by then, the replay reads from the wrong place. There are two
ways to tell the allocator: keep the inputs live to the end with KILLs, as LLVM 22 does, or wrap the
loads in a BUNDLE whose results are early-clobber, as LLVM did until 2021.
"""

from collections.abc import Callable
from dataclasses import dataclass

from amdgpu_ra.ir.instruction import (
    DEAD,
    DEF,
    EARLY_CLOBBER,
    IMPLICIT,
    INTERNAL,
    UNDEF,
    Instruction,
    Operand,
    Register,
    RegOperand,
    VirtReg,
)
from amdgpu_ra.passes.clauses_finder import Clause, ClauseFinder
from amdgpu_ra.passes.clauses_pressure import Need
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.target.classes import covering_subregs
from amdgpu_ra.trace import Event, FieldSet, PassStarted


@dataclass(frozen=True, slots=True)
class ClauseFormed(Event):
    """A run of two or more loads is a clause. The edits that mark it come next."""

    loads: tuple[Instruction, ...]
    kind: str
    form: str
    need: Need
    dying: dict[VirtReg, int]
    """The input lanes whose last read is in the clause. Only these need protecting."""


@dataclass(frozen=True, slots=True)
class OccupancyLowered(Event):
    """A function that mostly waits for memory gave up waves for a clause."""

    old: int
    new: int


def form_clauses(editor: Editor, form: str, skips: Callable[[Instruction], bool]) -> None:
    if not editor.fn.gpu.xnack:
        return
    editor.trace.append(PassStarted("si-form-memory-clauses"))

    def may_lie_between(instruction: Instruction) -> bool:
        # It would have to move behind a bundle, which only a debug instruction can safely do.
        return skips(instruction) and (form == "kill" or instruction.opcode.is_debug)

    changed: dict[Register, None] = {}
    for clause in ClauseFinder(editor, may_lie_between).clauses():
        assert clause.need
        dying = dying_inputs(editor, clause)
        loads = tuple(entry.code for entry in clause.loads)
        editor.trace.append(ClauseFormed(loads, clause.kind, form, clause.need, dying))
        if clause.need.waves < editor.fn.planned_waves:
            editor.trace.append(OccupancyLowered(editor.fn.planned_waves, clause.need.waves))
            editor.set_info("occupancy", str(clause.need.waves))
        if editor.fn.fields.get("isSSA") == "true":
            editor.apply(FieldSet(None, "isSSA", "false"))
        if form == "kill":
            mark_with_kills(editor, clause, dying)
            changed |= dict.fromkeys(dying)
        else:
            mark_with_bundle(editor, clause)
            changed |= dict.fromkeys([*clause.inputs, *clause.results])
    for reg in changed:
        if isinstance(reg, VirtReg):
            editor.refresh(reg)


def dying_inputs(editor: Editor, clause: Clause) -> dict[VirtReg, int]:
    first, last = clause.loads[0], clause.loads[-1]
    dying = {}
    for reg in clause.inputs:
        if isinstance(reg, VirtReg):
            interval = editor.intervals[reg]
            entering = interval.lanes_at(first.base) if interval.subranges else reg.lanes
            if lanes := entering & ~interval.lanes_at(last.dead):
                dying[reg] = lanes
    return dying


def mark_with_kills(editor: Editor, clause: Clause, dying: dict[VirtReg, int]) -> None:
    """A KILL is no code at all, but it counts as a read. An input that lives on needs none."""
    above = clause.loads[-1]
    notes, above.notes = above.notes, ()  # Debug values stay below the KILLs.
    for reg, lanes in dying.items():
        in_parts = bool(editor.intervals[reg].subranges)
        operands = _naming(editor, reg, lanes, _shared_input_flags(clause, reg), in_parts)
        above = editor.insert_after(above, editor.build("KILL", operands))
    above.notes = notes


def mark_with_bundle(editor: Editor, clause: Clause) -> None:
    """The header reads all inputs and writes all results early. Debug values end up behind it."""
    fresh = {
        operand.reg
        for entry in clause.loads
        for operand in entry.code.regs
        if operand.is_def and not operand.reads and operand.reg not in clause.inputs
    }
    header: list[RegOperand] = []
    for reg, lanes in clause.results.items():
        flags = DEF | EARLY_CLOBBER | (UNDEF if reg in fresh and lanes != reg.lanes else 0)
        header += _naming(editor, reg, lanes, flags)
    for reg, lanes in clause.inputs.items():
        header += _naming(editor, reg, lanes, _shared_input_flags(clause, reg))
    header.sort(key=lambda operand: operand.flags & IMPLICIT)

    def inside(operand: Operand) -> Operand:
        """The header has said what becomes of a tuple's other lanes."""
        if isinstance(operand, str) or not operand.is_def or not operand.sub:
            return operand
        if operand.flags & UNDEF and operand.reg in fresh:
            return operand
        return operand.with_flags(INTERNAL, drop=UNDEF | DEAD)

    loads = [entry.code.with_operands(map(inside, entry.code.operands)) for entry in clause.loads]
    editor.insert_before(
        clause.loads[0], Instruction.bundle([editor.build("BUNDLE", header), *loads])
    )
    for entry in clause.loads:
        editor.remove(entry)


def _shared_input_flags(clause: Clause, reg: Register) -> int:
    """`undef` and `implicit`, if every read of `reg` in the clause has them."""
    flags = UNDEF | IMPLICIT
    for operand in (each for entry in clause.loads for each in entry.code.regs):
        if operand.reg is reg and not operand.is_def:
            flags &= operand.flags
    return flags


def _naming(
    editor: Editor, reg: Register, lanes: int, flags: int, in_parts: bool = False
) -> list[RegOperand]:
    """Operands for exactly these lanes. With `in_parts`, even all of them go by subregisters."""
    if not isinstance(reg, VirtReg) or (lanes == reg.lanes and not in_parts):
        return [RegOperand(reg, flags)]
    return [RegOperand(reg, flags, sub) for sub in covering_subregs(editor.fn.classes[reg], lanes)]
