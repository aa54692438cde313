"""Carries a split out, once another module has chosen where to cut.

The caller opens *pieces* and says which stretches belong to each, entering and leaving them
through copies. Piece 0, the *remainder*, gets whatever is left.
"""

from bisect import bisect_right
from operator import itemgetter

from amdgpu_ra.analysis.intervals import is_join
from amdgpu_ra.analysis.liveness import slot_of
from amdgpu_ra.analysis.slots import Entry, Slot, slot_before
from amdgpu_ra.ir.instruction import DEF, INTERNAL, TIED, UNDEF, Instruction, RegOperand, VirtReg
from amdgpu_ra.regalloc import remat
from amdgpu_ra.regalloc.events import IntervalChanged
from amdgpu_ra.regalloc.range_edit import RangeEdit, all_results_dead, class_allowed
from amdgpu_ra.regalloc.split.back_copies import merge_back_copies
from amdgpu_ra.regalloc.split.events import Split
from amdgpu_ra.regalloc.split.prologue import after_prologue
from amdgpu_ra.regalloc.split.uses import Uses
from amdgpu_ra.target.classes import covering_subregs, widened

REMAINDER = 0


class Splitter:
    """For `local` splits the pieces do not overlap. In the others the remainder is likely to be
    spilled, so it is kept short of copies even if that makes it overlap a piece."""

    def __init__(self, uses: Uses, kind: str) -> None:
        self.allocation, self.editor, self.kind = uses.allocation, uses.editor, kind
        self.reg, self.parent, self.slots = uses.reg, uses.interval, uses.editor.slots
        self.edit = RangeEdit(self.allocation, self.reg)
        self.pieces = self.edit.new
        self.recomputed: set[Slot] = set()
        """The parent's values that some piece computes again."""
        self.back_copies: list[Entry] = []
        """The copies into the remainder."""
        self._stretches: list[tuple[Slot, Slot, int]] = []
        self._joints: list[Entry] = []

    def open(self) -> int:
        if not self.pieces:
            self.edit.create(self.reg)
        self.edit.create(self.reg)
        return len(self.pieces) - 1

    def use(self, piece: int, start: Slot, end: Slot) -> None:
        if start < end:
            self._stretches.append((start, end, piece))

    def last_split_point(self, block: int) -> Slot:
        return self.allocation.by_block.last_split_point[block]

    # Each of these copies the value if it is live there, and gives the slot of the change-over.

    def enter_before(self, piece: int, slot: Slot) -> Slot:
        entry = slot.entry
        return self.copy_into(piece, entry.base, entry) or entry.base

    def enter_after(self, piece: int, slot: Slot) -> Slot:
        entry = slot.entry
        return self.copy_into(piece, entry.dead, self.slots.following(entry)) or entry.dead

    def enter_at_end(self, piece: int, block: int) -> Slot:
        end, branch = self.slots.end(block), self.slots.first_terminator(block)
        last = slot_before(end)
        start = self.parent.main.segment_at(last) and self.copy_into(
            piece, min(last, branch.base), branch
        )
        self.use(piece, start or end, end)
        return start or end

    def leave_before(self, slot: Slot) -> Slot:
        entry = slot.entry
        return self.copy_into(REMAINDER, entry.base, entry) or entry.early

    def leave_after(self, slot: Slot) -> Slot:
        entry = slot.entry
        value = self.parent.main.value_at(entry.dead)
        if value is None:
            return entry.next.base
        if self.kind != "local" and value.entry is not entry and entry.code.reads(self.reg):
            # Copy before the last read, so that the piece ends at it and not one instruction on.
            self.copy_into(REMAINDER, slot, entry, value)
            return slot
        return self.copy_into(REMAINDER, entry.dead, self.slots.following(entry)) or slot

    def leave_at_top(self, piece: int, block: int) -> None:
        start = self.slots.start(block)
        end = self.copy_into(REMAINDER, start, after_prologue(self.editor, block, self.reg))
        self.use(piece, start, end or start)

    def overlap(self, piece: int, start: Slot, end: Slot) -> None:
        """Let a branch read the piece although the remainder has been copied to already."""
        instruction = end.entry.instruction
        tied = instruction and any(
            op.reg is self.reg and op.is_def and op.flags & TIED for op in instruction.regs
        )
        if not tied:
            self.use(piece, start, end)

    def copy_into(
        self, piece: int, slot: Slot, before: Entry, value: Slot | None = None
    ) -> Slot | None:
        """Give a piece the value that the parent has at `slot`."""
        value = value or self.parent.main.value_at(slot)
        if value is None:
            return None
        reg = self.pieces[piece]
        source = remat.source_for(self.allocation, reg, slot)
        if source and source.code.has("cheap") and not self._would_narrow(source, slot.entry):
            instruction = remat.repeat(self.allocation, source, reg)
            self.recomputed.add(value)
        else:
            instruction = self._copy(reg, slot)
        entry = self.editor.insert_before(before, instruction, late=piece != REMAINDER)
        self._joints.append(entry)
        if piece == REMAINDER:
            self.back_copies.append(entry)
        return entry.reg

    def _would_narrow(self, source: Entry, use: Entry) -> bool:
        """Whether the defining instruction accepts fewer registers than this use does."""
        gpu, result = self.editor.fn.gpu, source.code.regs[0].reg
        by_source = source.code.operand_class(0, gpu)
        if use.instruction is None or by_source is None or not isinstance(result, VirtReg):
            return False
        widest = widened(self.allocation.classes[self.reg], gpu)
        by_use = class_allowed(self.allocation, use, result, widest)
        return by_use is not None and by_use is not by_source and by_source in by_use.subclasses

    def _copy(self, reg: VirtReg, slot: Slot) -> Instruction:
        """Copy only the lanes that are live, in a bundle if that takes several copies."""
        editor, original = self.editor, self.allocation.intervals[self.allocation.original(reg)]
        lanes = original.lanes_at(slot) if original.subranges else reg.lanes
        if not lanes:
            return editor.build("IMPLICIT_DEF", [RegOperand(reg, DEF)])
        name = "WWM_COPY" if reg in editor.fn.whole_wave else "COPY"
        if lanes == reg.lanes:
            copy = editor.build(name, [RegOperand(reg, DEF), RegOperand(self.reg)])
        else:
            copy = Instruction.bundle(
                editor.build(
                    name,
                    [
                        RegOperand(reg, DEF | (INTERNAL if at else UNDEF), sub),
                        RegOperand(self.reg, 0, sub),
                    ],
                )
                for at, sub in enumerate(covering_subregs(self.allocation.classes[reg], lanes))
            )
        editor.split_copies.add(copy.id)
        return copy

    def piece_at(self, slot: Slot) -> int:
        at = bisect_right(self._stretches, slot, key=itemgetter(0)) - 1
        return self._stretches[at][2] if at >= 0 and slot < self._stretches[at][1] else REMAINDER

    def finish(self) -> dict[VirtReg, int]:
        """Rewrite the code. Gives the new ranges, each with the piece that it is a part of."""
        self._stretches.sort()
        if self.kind != "local":
            merge_back_copies(self)
        self.editor.rename(self.reg, self._holder)
        dead = [
            value.entry
            for reg in self.pieces
            for _, end, value in self.editor.refresh(reg, self.parent).main
            if not is_join(value) and end is value.entry.dead and all_results_dead(value.entry.code)
        ]
        self.allocation.emit(IntervalChanged(self.reg, None))
        self.edit.remove_dead(dead)
        piece_of = {reg: piece for piece, reg in enumerate(self.pieces)}
        for reg, piece in list(piece_of.items()):
            piece_of |= dict.fromkeys(self.edit.separate(reg), piece)
        piece_of = {reg: piece_of[reg] for reg in self.edit.finish()}

        joints = [entry for entry in self._joints if entry.instruction]
        cost = self.editor.relative(sum(self.editor.frequencies[entry.block] for entry in joints))
        remainder = tuple(reg for reg, piece in piece_of.items() if piece == REMAINDER)
        copies = tuple(entry.code.id for entry in joints)
        self.allocation.emit(Split(self.reg, self.kind, tuple(piece_of), remainder, copies, cost))
        return piece_of

    def _holder(self, operand: RegOperand, entry: Entry) -> VirtReg:
        slot = slot_of(operand, entry) if operand.is_def or operand.flags & UNDEF else entry.base
        return self.pieces[self.piece_at(slot)]
