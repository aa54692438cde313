"""Where a range is used and where it merely passes through, block by block."""

from bisect import bisect_left
from dataclasses import dataclass

from amdgpu_ra.analysis.intervals import LiveRange, is_join
from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.instruction import UNDEF, VirtReg
from amdgpu_ra.regalloc.allocation import Allocation


@dataclass(slots=True)
class UseBlock:
    """A block with reads or writes. If the range has a hole in it, the block appears twice."""

    block: int
    first: Slot
    last: Slot
    live_in: bool
    live_out: bool
    writes: bool

    @property
    def changes_in_passing(self) -> bool:
        return self.live_in and self.live_out and self.writes


class Uses:
    def __init__(self, allocation: Allocation, reg: VirtReg) -> None:
        self.allocation, self.editor, self.reg = allocation, allocation.editor, reg
        self.interval = allocation.intervals[reg]
        at: dict[Entry, Slot] = {
            entry: entry.reg
            for entry in self.editor.readers[reg]
            if any(
                op.reg is reg and not op.is_def and not op.flags & UNDEF for op in entry.code.regs
            )
        }
        at |= {value.entry: value for value in self.interval.main.values() if not is_join(value)}
        self.slots = sorted(at.values())
        """One for each instruction that reads or writes the range."""
        self.blocks: list[UseBlock] = []
        self.through: set[int] = set()
        """Blocks that it is live across and not used in."""
        for block in live_blocks(self.interval.main):
            self._add(block)

    def _add(self, block: int) -> None:
        start, end = self.editor.slots.start(block), self.editor.slots.end(block)
        uses = self.slots[bisect_left(self.slots, start) : bisect_left(self.slots, end)]
        if not uses:
            self.through.add(block)
            return
        main = self.interval.main
        at = main.first_ending_after(start)
        live_in = main[at].start <= start
        current = UseBlock(block, uses[0], uses[-1], live_in, True, not live_in)
        self.blocks.append(current)
        while (stop := main[at].end) < end:
            at += 1
            if at == len(main) or main[at].start is not stop:
                current.last, current.live_out = stop, False
                if at == len(main) or main[at].start >= end:
                    return
                current = UseBlock(block, main[at].start, uses[-1], False, True, True)
                self.blocks.append(current)
            current.writes = True

    def spill_cost(self) -> int:
        """One load or store for each block with uses, or both if it changes a passing value."""
        return sum(
            self.editor.frequencies[each.block] * (2 if each.changes_in_passing else 1)
            for each in self.blocks
        )

    def looks_like_loop_counter(self) -> bool:
        cfg = self.editor.cfg
        return len(self.blocks) == 2 and any(
            each.changes_in_passing and loop.header in cfg.successors[each.block]
            for each in self.blocks
            if (loop := cfg.loop_of.get(each.block))
        )

    def worth_isolating(self, use: UseBlock) -> bool:
        """Whether a piece that covers just this block's uses is progress."""
        if use.first.entry is not use.last.entry:
            return True
        # A piece round one instruction helps only by letting the rest take a wider class.
        if not self.allocation.can_widen(self.allocation.classes[self.reg]):
            return False
        if use.live_in and use.live_out:
            return True
        original = self.allocation.intervals[self.allocation.original(self.reg)].main
        if use.first.entry.code.opcode.is_copy:
            return False
        segment = original.segment_at(use.first)
        return (
            segment.start is use.first if segment else original.value_before(use.first) is not None
        )


def live_blocks(main: LiveRange) -> list[int]:
    spans = (
        range(start.entry.block, end.entry.block + (end.number & 3 != 0)) for start, end, _ in main
    )
    return list(dict.fromkeys(block for span in spans for block in span))
