"""Live ranges and live intervals.

A *segment* is a half-open stretch of slots in which one value is live. A *value* goes by the slot
that defines it; where paths with different values meet, the block's start defines a new one, as a
PHI would. A *live range* is a sorted list of segments. A register's *live interval* is its live
range, with *subranges* for its parts if instructions touch them separately.
"""

from bisect import bisect_left, bisect_right
from operator import itemgetter
from typing import NamedTuple

from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.ir.instruction import VirtReg

_END = itemgetter(1)


class Segment(NamedTuple):
    start: Slot
    end: Slot
    value: Slot

    @property
    def blocks_entered(self) -> range:
        """The blocks at whose top it is live."""
        start, end, _ = self
        first = start.entry.block if is_join(start) else start.entry.block + 1
        return range(first, end.entry.block if is_join(end) else end.entry.block + 1)

    def __repr__(self) -> str:
        return f"[{self.start},{self.end})"


class LiveRange(list[Segment]):
    """Sorted segments that do not overlap. Once built, it does not change."""

    __slots__ = ()

    def first_ending_after(self, slot: Slot) -> int:
        return bisect_right(self, slot, key=_END)

    def segment_at(self, slot: Slot) -> Segment | None:
        at = bisect_right(self, slot, key=_END)
        return self[at] if at < len(self) and self[at].start <= slot else None

    def value_at(self, slot: Slot) -> Slot | None:
        segment = self.segment_at(slot)
        return segment.value if segment else None

    def value_before(self, slot: Slot) -> Slot | None:
        """The value that is live up to `slot`, whether or not it goes on."""
        at = bisect_left(self, slot, key=_END)
        return self[at].value if at < len(self) and self[at].start < slot else None

    def values(self) -> list[Slot]:
        return list(dict.fromkeys(segment.value for segment in self))

    def spans(self) -> list[tuple[Slot, Slot]]:
        """Where it is live, whatever the value: segments that touch are joined."""
        spans: list[tuple[Slot, Slot]] = []
        for start, end, _ in self:
            if spans and spans[-1][1] is start:
                start = spans.pop()[0]
            spans.append((start, end))
        return spans

    def overlaps(self, start: Slot, end: Slot) -> bool:
        at = bisect_right(self, start, key=_END)
        return at < len(self) and self[at].start < end

    def __repr__(self) -> str:
        return "".join(map(repr, self)) or "empty"


class LiveInterval:
    """Where one virtual register is live."""

    __slots__ = ("main", "reg", "subranges")

    def __init__(
        self, reg: VirtReg, main: LiveRange, subranges: dict[int, LiveRange] | None = None
    ) -> None:
        self.reg = reg
        self.main = main
        self.subranges = subranges or {}
        """By lane mask. Empty if the register is only ever touched whole."""

    @property
    def start(self) -> Slot:
        return self.main[0].start

    @property
    def end(self) -> Slot:
        return self.main[-1].end

    @property
    def size(self) -> int:
        """The summed length of the segments: 16 for each instruction spanned."""
        size = 0
        for start, end, _ in self.main:
            size += end.entry.number - start.entry.number + (end[0] & 3) - (start[0] & 3)
        return size

    @property
    def only_block(self) -> int | None:
        """The block that it stays inside, if it is neither live in nor live out of any."""
        start, end = self.main[0].start, self.main[-1].end
        inside = start[0] & 3 and end[0] & 3 and start.entry.block == end.entry.block
        return start.entry.block if inside else None

    @property
    def parts(self) -> dict[int, LiveRange]:
        """The subranges, or else the main range for all lanes."""
        return self.subranges or {self.reg.lanes: self.main}

    def lanes_at(self, slot: Slot) -> int:
        return sum(lanes for lanes, part in self.parts.items() if part.segment_at(slot))

    def __repr__(self) -> str:
        parts = (f" L{lanes:X} {part}" for lanes, part in sorted(self.subranges.items()))
        return f"{self.reg} {self.main}{''.join(parts)}"


def is_join(value: Slot) -> bool:
    """Whether a value is born where paths meet, and not at an instruction."""
    return value[0] & 3 == 0
