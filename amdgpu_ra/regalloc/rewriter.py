"""The rewriter: puts physical registers into the code, once greedy has chosen them."""

from collections import defaultdict

from amdgpu_ra.analysis.intervals import LiveInterval
from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import (
    DEAD,
    DEF,
    IMPLICIT,
    INTERNAL,
    KILL,
    RENAMABLE,
    UNDEF,
    Instruction,
    Operand,
    RegOperand,
    VirtReg,
)
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.debug_values import rewrite_debug_values
from amdgpu_ra.regalloc.identity_copies import tidy_copies
from amdgpu_ra.target.classes import covering_subregs
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import FieldSet, LiveInsSet, PassStarted, RegistersDropped


def rewrite(allocation: Allocation, renamable: bool = True) -> None:
    """Replace each assigned register, and record what later passes need to know of its liveness."""
    editor, assigned = allocation.editor, allocation.register_map
    if not assigned and not allocation.spill_slots:
        return
    editor.trace.append(PassStarted("virtregrewriter"))
    if renamable:  # The others are reserved, and nobody tracks those.
        _add_live_ins(allocation)
    rewrite_debug_values(allocation)
    rewriter = _Rewriter(allocation, renamable)
    touched = {
        entry
        for reg in assigned
        for refs in (editor.writers, editor.readers)
        for entry in refs[reg]
    }
    for entry in list(editor.slots):
        if entry in touched:
            editor.overwrite(entry, rewriter.rewritten(entry))
        if entry.instruction and entry.instruction.opcode.is_copy:
            tidy_copies(editor, entry)
    for reg in assigned:
        del editor.writers[reg], editor.readers[reg]


def drop_virtual_registers(allocation: Allocation) -> None:
    """After the last rewriter, say that none is left."""
    editor = allocation.editor
    editor.apply(RegistersDropped())
    editor.apply(FieldSet(None, "noVRegs", "true"))
    if inputs := editor.fn.fields.get("liveins"):
        editor.apply(FieldSet(None, "liveins", [each | {"virtual-reg": ""} for each in inputs]))


def _add_live_ins(allocation: Allocation) -> None:
    editor = allocation.editor
    added: dict[int, dict[PhysReg, int]] = defaultdict(lambda: defaultdict(int))
    for reg, register in allocation.register_map.items():
        interval = allocation.intervals[reg]
        for lanes, part in interval.parts.items():
            for segment in part:
                for block in segment.blocks_entered:
                    added[block][register] |= lanes if interval.subranges else -1
    for block, live in added.items():
        for register, old in editor.fn.blocks[block].live_ins:
            live[register] |= -1 if old is None else old
        in_order = sorted(live.items(), key=lambda item: item[0].rank)
        editor.apply(LiveInsSet(block, tuple((r, None if m < 0 else m) for r, m in in_order)))


class _Rewriter:
    def __init__(self, allocation: Allocation, renamable: bool) -> None:
        self._allocation = allocation
        self._renamable = RENAMABLE if renamable else 0
        self._made: dict[tuple[RegOperand, int], RegOperand] = {}
        self._kills: dict[Entry, set[VirtReg]] = defaultdict(set)
        for reg, register in allocation.register_map.items() if renamable else ():
            interval = allocation.intervals[reg]
            for at, (_, end, _) in enumerate(interval.main):
                # The reader is gone if it was kept only to be rematerialised from.
                is_read = end.number & 3 in (1, 2) and end.entry.instruction is not None
                if is_read and self._dies(interval, at, register):
                    self._kills[end.entry].add(reg)

    def _dies(self, interval: LiveInterval, at: int, register: PhysReg) -> bool:
        """Whether the read that ends this segment leaves the whole of what it reads unused."""
        end, matrix = interval.main[at].end, self._allocation.matrix
        if matrix.is_named(register):
            rows = matrix.row_numbers(register)
            if any(each.start < end for row in rows if (each := matrix.fixed(row).segment_at(end))):
                return False
        goes_on = at + 1 < len(interval.main) and interval.main[at + 1].start is end
        if not interval.subranges and not goes_on:
            return True
        operands = [each for each in end.entry.code.parts[0].regs if each.reg is interval.reg]
        if goes_on and not any(each.is_def and not each.sub for each in operands):
            return False
        ending = sum(
            lanes
            for lanes, part in interval.parts.items()
            if (last := part.segment_at(end.entry.base)) and last.end is end
        )
        return not any(each.lanes & ~ending for each in operands if not each.is_def)

    def rewritten(self, entry: Entry) -> Instruction:
        kills = self._kills.get(entry, set())
        if not entry.code.members:
            return self._instruction(entry.code, entry, kills)
        first, *rest = entry.code.members
        first = self._instruction(first, entry, kills)
        return Instruction.bundle(
            [first, *(self._instruction(each, entry, set()) for each in rest)]
        )

    def _instruction(
        self, instruction: Instruction, entry: Entry, kills: set[VirtReg]
    ) -> Instruction:
        assigned, traits = self._allocation.register_map, instruction.opcode.traits
        on_input = 0 if "fixed_sources" in traits else self._renamable
        on_result = 0 if "fixed_results" in traits else self._renamable
        operands: list[Operand] = []
        extra: list[Operand] = []
        for operand in instruction.operands:
            if (
                isinstance(operand, str)
                or not isinstance(reg := operand.reg, VirtReg)
                or reg not in assigned
            ):
                operands.append(operand)
                continue
            flags = operand.flags & ~KILL
            if operand.is_def:
                if operand.sub and flags & (UNDEF | DEAD) == UNDEF:
                    extra += self._lanes_to_define(reg, operand, entry)
                flags = flags & ~(UNDEF | INTERNAL) | on_result
            else:
                flags |= on_input
                if reg in kills and not flags & UNDEF:
                    kills.remove(reg)
                    flags |= KILL
                if operand.sub and not self._has_value(reg, operand.lanes, entry):
                    flags |= UNDEF
            operands.append(
                self._made.get((operand, flags)) or self._make(operand, assigned[reg], flags)
            )
        return instruction.with_operands(operands + extra)

    def _make(self, operand: RegOperand, register: PhysReg, flags: int) -> RegOperand:
        part = register.sub(operand.sub)
        assert part, f"{register} has no {operand.sub}"
        made = self._made[operand, flags] = RegOperand(
            part, flags, None, operand.with_reg(part).suffix
        )
        return made

    def _has_value(self, reg: VirtReg, lanes: int, entry: Entry) -> bool:
        for mask, part in self._allocation.intervals[reg].parts.items():
            if mask & lanes and part.segment_at(entry.base):
                return True
        return False

    def _lanes_to_define(self, reg: VirtReg, operand: RegOperand, entry: Entry) -> list[RegOperand]:
        """Lanes that this path leaves undefined but a successor takes as live need some write."""
        allocation, editor = self._allocation, self._allocation.editor
        interval, register = allocation.intervals[reg], allocation.register_map[reg]
        if interval.only_block is not None:
            return []
        starts = [editor.slots.start(each) for each in editor.cfg.successors[entry.block]]
        lanes = sum(
            mask & ~operand.lanes
            for mask, part in interval.subranges.items()
            if not part.value_before(editor.slots.end(entry.block))
            and any(map(part.segment_at, starts))
        )
        matrix = allocation.matrix
        for offset, number in enumerate(matrix.row_numbers(register)):
            if matrix.rows[number].owners[matrix.rows[number].between(entry.base, entry.reg)]:
                lanes &= ~((1 << matrix.grain) - 1 << offset * matrix.grain)
        parts = (register.sub(index) for index in covering_subregs(allocation.classes[reg], lanes))
        return [RegOperand(part, DEF | IMPLICIT) for part in parts if part][::-1]
