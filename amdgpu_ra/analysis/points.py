"""Live ranges as bit sets, for code that asks very many questions about overlap.

Each entry of the slot indexes has two *points*: `2 * n` on its way in, and `2 * n + 1` on its way
out. A *mask* has a bit for each point, so two ranges interfere if their masks share one.
"""

from collections.abc import Iterable
from itertools import accumulate

from amdgpu_ra.analysis.intervals import LiveRange
from amdgpu_ra.analysis.slots import Slot, SlotIndexes

# By kind of slot (B, e, r, d): where a segment that starts or ends there does so, in points.
_STARTS = (0, 0, 1, 1)
_ENDS = (0, 1, 1, 2)


def stretch(first: int, stop: int) -> int:
    """The mask of the points from `first` up to `stop`."""
    return (1 << stop) - (1 << first) if stop > first else 0


class Points:
    """A numbering of the code as it stands. It is out of date once an instruction is added."""

    def __init__(self, slots: SlotIndexes) -> None:
        self.entries = list(slots)
        self.index = {entry: at for at, entry in enumerate(self.entries)}
        self.block_starts = [2 * self.index[entry] for entry in slots.starts]

    def span(self, start: Slot, end: Slot) -> tuple[int, int]:
        return (
            2 * self.index[start.entry] + _STARTS[start.number & 3],
            2 * self.index[end.entry] + _ENDS[end.number & 3],
        )

    def mask(self, spans: Iterable[tuple[Slot, Slot]]) -> int:
        mask = 0
        for start, end in spans:
            mask |= stretch(*self.span(start, end))
        return mask

    def of_block(self, block: int) -> int:
        return stretch(self.block_starts[block], self.block_starts[block + 1])

    def totals(self, ranges: Iterable[tuple[LiveRange, int]]) -> list[int]:
        """At each point, the sum of the amounts that go with the ranges that are live there."""
        changes = [0] * (2 * len(self.entries) + 1)
        for live, amount in ranges:
            for start, end in live.spans():
                first, stop = self.span(start, end)
                changes[first] += amount
                changes[stop] -= amount
        return list(accumulate(changes))
