"""The spiller: replaces a range by a stack slot and a tiny range at each instruction.

*Siblings* are pieces of one original. They share a slot, so a copy between two of them can often
vanish or become a bare load or store.
"""

from amdgpu_ra.analysis.intervals import LiveRange, is_join
from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.instruction import DEAD, UNDEF, Register, RegOperand, VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.policies import Stage
from amdgpu_ra.regalloc.range_edit import RangeEdit
from amdgpu_ra.regalloc.remat import debug_location
from amdgpu_ra.regalloc.spill.code import access, keep_out_of_exec, slot_access
from amdgpu_ra.regalloc.spill.events import SlotAccessed, Spilled, StoreDropped, StoreHoistedInBlock
from amdgpu_ra.regalloc.spill.recompute import recompute_reads
from amdgpu_ra.regalloc.split.prologue import after_prologue
from amdgpu_ra.regalloc.turn import Turn


def spill(allocation: Allocation, reg: VirtReg, turn: Turn) -> None:
    """Recompute the value where that can be done, and store and reload it elsewhere."""
    spiller = Spiller(allocation, reg)
    allocation.emit(
        Spilled(reg, spiller.original, allocation.weights[reg], tuple(spiller.regs[1:]))
    )
    recompute_reads(spiller.edit, spiller.regs, spiller.snippet_copies)
    spiller.spill_what_is_left()
    for piece in spiller.edit.finish():
        if allocation.stage(piece) is Stage.NEW:
            allocation.set_stage(piece, Stage.DONE)
        turn.requeue.append(piece)


class Spiller:
    def __init__(self, allocation: Allocation, reg: VirtReg) -> None:
        self.allocation, self.editor = allocation, allocation.editor
        self.edit = RangeEdit(allocation, reg)
        self.original = allocation.original(reg)
        self.slot = allocation.spill_slots.get(self.original, -1)
        self.regs = [reg]
        self.snippet_copies: set[Entry] = set()
        self._dead: list[Entry] = []
        for entry in self.editor.references(reg) if self.original is not reg else ():
            if (sibling := self._sibling(entry, reg)) and self._is_snippet(sibling, reg):
                self.snippet_copies.add(entry)
                if sibling not in self.regs:
                    self.regs.append(sibling)

    def _sibling(self, entry: Entry, reg: VirtReg) -> VirtReg | None:
        """The other side, if this copies `reg` to or from a sibling."""
        other = _copy_partner(entry, reg)
        if isinstance(other, VirtReg) and self.allocation.original(other) is self.original:
            return other
        return None

    def _is_snippet(self, sibling: VirtReg, reg: VirtReg) -> bool:
        """A piece round one instruction, which gains nothing over a reload of its own."""
        interval = self.editor.intervals[sibling]
        if not interval.main or interval.only_block is None or len(interval.main.values()) > 2:
            return False
        others = [
            entry
            for entry in self.editor.references(sibling)
            if not _copy_partner(entry, reg) and self._own_access(entry) is None
        ]
        return len(others) <= 1

    def _own_access(self, entry: Entry) -> bool | None:
        """True for a store to this slot, False for a reload from it."""
        found = slot_access(entry.code)
        return found[1] if found and found[0] == self.slot else None

    def spill_what_is_left(self) -> None:
        editor, allocation = self.editor, self.allocation
        left = [reg for reg in self.regs if editor.is_used(reg)]
        if left and self.slot < 0:
            of_class = allocation.classes[self.original]
            self.slot = editor.create_slot(of_class.bits // 8, of_class.kind == "sgpr")
            allocation.spill_slots[self.original] = self.slot
        for reg in left:
            self._occupy(editor.intervals[reg].main)
        for reg in left:
            for entry in editor.references(reg):
                if entry.instruction and entry not in self.snippet_copies:
                    self._spill_around(entry, reg)
        self.edit.remove_dead(self._dead, tuple(left))
        for reg in self.regs:
            for entry in editor.references(reg):  # Only copies among the spilled are left.
                editor.remove(entry)
            self.edit.erase(reg)

    def _occupy(self, part: LiveRange, value: Slot | None = None) -> None:
        spans = [(start, end) for start, end, each in part if value is None or each is value]
        self.editor.slot_spans.setdefault(self.slot, []).extend(spans)

    def _spill_around(self, entry: Entry, reg: VirtReg) -> None:
        if self._own_access(entry) is not None:  # It would move the slot's value to the slot.
            self.editor.remove(entry)
            return
        if sibling := self._sibling(entry, reg):
            if sibling in self.regs:
                self.snippet_copies.add(entry)
                return
            if not entry.code.writes(reg):
                self._drop_stores_of(
                    sibling, self.editor.intervals[sibling].main.value_at(entry.reg)
                )
            elif self._hoist_in_block(entry, reg, sibling):
                return
        if not self._fold(entry, reg):
            self._reload_and_store(entry, reg)

    def _reload_and_store(self, entry: Entry, reg: VirtReg) -> None:
        """Give the instruction a new range, loaded just before it and stored just after."""
        editor, instruction = self.editor, entry.code
        new = self.edit.create(reg)
        if instruction.reads(reg):
            self._add_access(entry, new, is_store=False)
        editor.replace(entry, instruction.changing(reg, lambda each: each.with_reg(new)))
        results = [each for each in instruction.regs if each.reg is reg and each.is_def]
        if any(not each.flags & DEAD for each in results):
            if instruction.opcode.name == "IMPLICIT_DEF" and not results[0].sub:
                editor.insert_after(entry, editor.build("KILL", [RegOperand(new)]))
            else:
                self._add_access(editor.slots.following(entry), new, is_store=True)
        editor.refresh(new)

    def _add_access(self, before: Entry, reg: VirtReg, is_store: bool) -> Entry:
        of_class, location = self.allocation.classes[reg], debug_location(before)
        instruction = access(self.editor, reg, of_class, self.slot, is_store, location)
        entry = self.editor.insert_before(before, instruction)
        self._report(entry, is_store, folded=False)
        return entry

    def _report(self, entry: Entry, is_store: bool, folded: bool) -> None:
        cost = self.editor.runs_of(entry.block)
        self.allocation.emit(SlotAccessed(entry.code.id, self.slot, is_store, cost, folded))
        if is_store:
            allocation = self.allocation
            whole = allocation.stored.setdefault(self.slot, allocation.intervals[self.original])
            value = whole.main.value_at(entry.reg)
            allocation.stores.setdefault((self.slot, value), {})[entry] = None

    def _fold(self, entry: Entry, reg: VirtReg) -> bool:
        """A whole copy into the spilled range is just a store, and one out of it just a reload."""
        pair, of_class = entry.code.copy_operands(), self.allocation.classes[reg]
        if pair is None or len(entry.code.operands) > 2 or pair[0].sub or pair[1].sub:
            return False
        is_store = pair[0].reg is reg
        mine, other = pair if is_store else pair[::-1]
        if isinstance(other.reg, VirtReg):
            fits = (
                other.reg is not reg and self.allocation.classes[other.reg] in of_class.subclasses
            )
        else:
            of_class = keep_out_of_exec(self.editor, reg)
            fits = other.reg in of_class and other.reg.file != "special"
        if not fits or mine.flags & UNDEF:
            return False
        if other.flags & UNDEF:
            self.editor.replace(entry, self.editor.build("KILL", [other]))
            return True
        location = debug_location(entry)
        self.editor.replace(
            entry, access(self.editor, other.reg, of_class, self.slot, is_store, location)
        )
        self._report(entry, is_store, folded=True)
        return True

    def _hoist_in_block(self, copy: Entry, reg: VirtReg, source: VirtReg) -> bool:
        """If the copy is the last use of a value from this block, store that value at its birth."""
        editor = self.editor
        segment = editor.intervals[source].main.segment_at(copy.base)
        if (
            segment is None
            or segment.end.entry is not copy
            or segment.value.entry.block != copy.block
        ):
            return False
        value, whole = segment.value, editor.intervals[self.original].main
        self._occupy(whole, whole.value_at(copy.base))
        self._drop_stores_of(source, value)
        if is_join(value):
            before = after_prologue(editor, copy.block, source)
        else:
            before = editor.slots.following(value.entry)
        store = self._add_access(before, source, is_store=True)
        self.allocation.emit(StoreHoistedInBlock(source, store.code.id, copy.code.id))
        editor.flag_results(copy, reg, DEAD)
        self._dead.append(copy)
        return True

    def _drop_stores_of(self, sibling: VirtReg, known: Slot | None) -> None:
        """The slot has this value, so storing it again is needless, from any sibling."""
        editor, pending = self.editor, [(sibling, known)]
        while pending:
            reg, value = pending.pop()
            if reg in self.regs or value is None:
                continue
            main = editor.intervals[reg].main
            self._occupy(main, value)
            for entry in list(editor.readers[reg]):
                if main.value_at(entry.base) is not value:
                    continue
                if copied := self._sibling(entry, reg):
                    pending.append((copied, editor.intervals[copied].main.value_at(entry.reg)))
                elif self._own_access(entry):
                    self.allocation.emit(StoreDropped(entry.code.id, self.slot))
                    editor.replace(entry, editor.build("KILL", entry.code.operands[:1]))
                    self._dead.append(entry)


def _copy_partner(entry: Entry, reg: VirtReg) -> Register | None:
    pair = entry.code.copy_operands()
    if pair is None or pair[0].sub is not pair[1].sub:
        return None
    to, source = pair[0].reg, pair[1].reg
    if to is reg:
        return source
    return to if source is reg else None
