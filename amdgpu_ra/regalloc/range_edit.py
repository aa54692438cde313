"""What splitting and spilling share: making pieces of a range, and deleting dead code."""

from dataclasses import dataclass

from amdgpu_ra.analysis.intervals import LiveInterval, LiveRange, is_join
from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import DEAD, Instruction, VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import IntervalChanged
from amdgpu_ra.regalloc.policies import Stage
from amdgpu_ra.regalloc.remat import is_repeatable, may_trap
from amdgpu_ra.regalloc.weights import weigh
from amdgpu_ra.target.classes import RegClass, constrain, widened
from amdgpu_ra.target.registers import PhysReg, units_of
from amdgpu_ra.trace import Event

_MUST_STAY = frozenset(("store", "call", "terminator", "side_effects"))


@dataclass(frozen=True, slots=True)
class DeadDefRemoved(Event):
    """Nothing reads this instruction's result any more."""

    instruction: Instruction
    kept_as_source: bool
    """It stays until the end of the run, since another piece may yet be recomputed from it."""


class RangeEdit:
    """One split or spill of `parent`."""

    def __init__(self, allocation: Allocation, parent: VirtReg | None) -> None:
        self.allocation, self.editor, self.parent = allocation, allocation.editor, parent
        self.new: list[VirtReg] = []

    def create(self, like: VirtReg, reg_class: RegClass | None = None) -> VirtReg:
        allocation = self.allocation
        original = allocation.original(like)
        reg = self.editor.create_register(
            reg_class or allocation.classes[like], self.parent or like, original
        )
        allocation.originals[reg] = original
        if self.parent and not allocation.is_spillable(self.parent):
            self.editor.unspillable.add(reg)
        self.new.append(reg)
        return reg

    def separate(self, reg: VirtReg) -> list[VirtReg]:
        original = self.allocation.original(reg)
        clones = self.editor.separate(reg, original)
        if original is not reg:
            self.allocation.originals |= dict.fromkeys(clones, original)
        self.new += clones
        return clones

    def finish(self) -> list[VirtReg]:
        """Give each piece the widest class that its instructions allow, a weight and hints."""
        pieces = [reg for reg in self.new if self.editor.is_used(reg)]
        for reg in pieces:
            self._widen(reg)
            weigh(self.allocation, reg)
        return pieces

    def _widen(self, reg: VirtReg) -> None:
        current = self.allocation.classes[reg]
        wide: RegClass | None = widened(current, self.editor.fn.gpu)
        for entry in self.editor.references(reg):
            if wide is None or wide is current:
                return
            wide = class_allowed(self.allocation, entry, reg, wide)
        if wide:
            self.editor.set_class(reg, wide)

    def erase(self, reg: VirtReg) -> None:
        if reg in self.allocation.register_map:
            self.allocation.unassign(reg)
            self.allocation.broken_hints.pop(reg, None)
        self.editor.intervals[reg] = LiveInterval(reg, LiveRange())
        self.allocation.emit(IntervalChanged(reg, None))

    # Dead code

    def remove_dead(self, dead: list[Entry], spilling: tuple[VirtReg, ...] = ()) -> None:
        """Delete instructions and shrink their inputs' ranges, which may leave more dead."""
        shrinking: dict[VirtReg, None] = {}
        while dead or shrinking:
            if dead:
                self._remove(dead.pop(), shrinking)
                continue
            reg, _ = shrinking.popitem()
            if self.editor.is_used(reg):
                dead += self._shrink(reg, may_separate=reg not in spilling)

    def release(self, reg: VirtReg) -> None:
        """A range is about to shrink. It leaves the matrix first, and may do better next time."""
        if reg in self.allocation.register_map:
            self.allocation.unassign(reg)
            self.allocation.enqueue(reg)

    def adopt(self, reg: VirtReg, clones: list[VirtReg]) -> None:
        """A range has shrunk, and perhaps fallen apart. Its parts are small, so start afresh."""
        allocation = self.allocation
        for each in (reg, *clones) if clones and reg in allocation.stages else ():
            allocation.set_stage(each, Stage.ASSIGN)
            if reg in allocation.cascades:
                allocation.cascades[each] = allocation.cascades[reg]

    def _shrink(self, reg: VirtReg, may_separate: bool) -> list[Entry]:
        self.release(reg)
        joins = set(filter(is_join, self.editor.intervals[reg].main.values()))
        interval = self.editor.refresh(reg, self.editor.intervals[reg], within_parent=True)
        unread = self.editor.flag_dead_results(interval)
        may_part = unread or not joins.issubset(interval.main.values())
        self.adopt(reg, self.separate(reg) if may_separate and may_part else [])
        return [entry for entry in unread if all_results_dead(entry.code)]

    def _remove(self, entry: Entry, shrinking: dict[VirtReg, None]) -> None:
        instruction = entry.instruction
        if instruction is None or not _can_delete(instruction):
            return
        is_source = self._is_source(entry)
        inputs = [each for each in instruction.regs if isinstance(each.reg, VirtReg) and each.reads]
        results = [
            each.reg for each in instruction.regs if each.is_def and isinstance(each.reg, VirtReg)
        ]
        for operand in inputs:
            assert isinstance(operand.reg, VirtReg)
            if (
                instruction.opcode.is_copy
                or operand.is_def
                or self._ends_at(operand.reg, operand.lanes, entry)
            ):
                shrinking[operand.reg] = None
            else:
                is_source = False
        for reg in results:
            self.release(reg)

        self.allocation.emit(DeadDefRemoved(instruction, is_source))
        physical = [each for each in instruction.regs if isinstance(each.reg, PhysReg)]
        if is_source:
            self._keep_as_source(entry, results[0])
        elif units_of(each.reg for each in physical if each.reads) & self.allocation.allocatable:
            self.editor.replace(entry, self.editor.build("KILL", physical))
        else:
            self.editor.remove(entry)
        matrix = self.allocation.matrix
        if any(isinstance(op.reg, PhysReg) and matrix.is_named(op.reg) for op in physical):
            matrix.forget_fixed()
        for reg in results:
            if self.editor.is_used(reg):
                self._drop_value(reg, entry)
                self.adopt(reg, [])
            else:
                self.erase(reg)

    def _drop_value(self, reg: VirtReg, entry: Entry) -> None:
        def without(part: LiveRange) -> LiveRange:
            return LiveRange(each for each in part if each.value.entry is not entry)

        old = self.editor.intervals[reg]
        parts = {lanes: rest for lanes, part in old.subranges.items() if (rest := without(part))}
        self.editor.intervals[reg] = LiveInterval(reg, without(old.main), parts)
        self.allocation.emit(IntervalChanged(reg, self.editor.intervals[reg]))

    def _ends_at(self, reg: VirtReg, lanes: int, entry: Entry) -> bool:
        interval = self.editor.intervals[reg]
        parts = [
            interval.main,
            *(part for mask, part in interval.subranges.items() if mask & lanes),
        ]
        segments = (part.segment_at(entry.base) for part in parts)
        return len(self.editor.readers[reg]) == 1 or any(
            each and each.end.entry is entry for each in segments
        )

    def _is_source(self, entry: Entry) -> bool:
        """Whether this instruction defines a value of an original range, and can be repeated."""
        instruction = entry.code
        if self.parent is None or instruction.opcode.result_count != 1:
            return False
        reg = instruction.regs[0].reg
        if not isinstance(reg, VirtReg) or not is_repeatable(self.allocation, instruction):
            return False
        value = self.editor.intervals[self.allocation.original(reg)].main.value_at(entry.reg)
        return value is not None and value.entry is entry

    def _keep_as_source(self, entry: Entry, result: VirtReg) -> None:
        stand_in = self.create(result)
        self.new.pop()  # It never needs a register.
        self.editor.replace(entry, entry.code.changing(result, lambda op: op.with_reg(stand_in)))
        self.editor.intervals[stand_in] = self.editor.compute(stand_in)
        self.allocation.dead_originals.append(entry)


def all_results_dead(instruction: Instruction) -> bool:
    return all(each.flags & DEAD for each in instruction.regs if each.is_def)


def class_allowed(
    allocation: Allocation, entry: Entry, reg: VirtReg, widest: RegClass
) -> RegClass | None:
    """The part of `widest` that this instruction accepts wherever it names `reg`."""
    allowed: RegClass | None = widest
    for instruction in entry.code.parts:
        for at, operand in enumerate(instruction.operands):
            if allowed and not isinstance(operand, str) and operand.reg is reg:
                needed = instruction.operand_class(at, allocation.editor.fn.gpu)
                allowed = constrain(allowed, needed, operand.sub)
    return allowed


def _can_delete(instruction: Instruction) -> bool:
    opcode, tail = instruction.opcode, instruction.tail
    if instruction.members or opcode.is_inline_asm or opcode.traits & _MUST_STAY:
        return False
    ordered = "::" not in tail or any(
        word in tail for word in ("volatile", "syncscope", "monotonic", "acquire", "seq_cst")
    )
    return not may_trap(instruction) and not ("load" in opcode.traits and ordered)
