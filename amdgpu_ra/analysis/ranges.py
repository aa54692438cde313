"""Builds one live range from the places where it is written and read."""

from bisect import bisect_left
from collections.abc import Sequence

from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.analysis.intervals import LiveRange, Segment
from amdgpu_ra.analysis.slots import Slot, SlotIndexes


def build_range(
    writes: Sequence[Slot],
    reads: Sequence[Slot],
    voids: Sequence[Slot],
    slots: SlotIndexes,
    cfg: ControlFlow,
) -> LiveRange:
    """Extend each read back to the writes that reach it.

    At a *void*, an `undef` write of other lanes leaves these lanes without a value.
    """
    if len(writes) == 1 and not voids:  # Most registers: one write, read later in its block.
        write = writes[0]
        last = max(reads) if reads else write.entry.dead
        if last.entry.block == write.entry.block and (not reads or min(reads) > write):
            return LiveRange((Segment(write, last, write),))

    ends = {write: write.entry.dead for write in writes}
    stops = sorted({*writes, *voids})
    live_in: dict[int, Slot] = {}  # How far into each block the incoming value is needed.
    pending = [(read, read.entry.block) for read in reads]
    while pending:
        read, block = pending.pop()
        at = bisect_left(stops, read) - 1
        if at >= 0 and (stop := stops[at]).entry.block == block:
            if stop in ends and read > ends[stop]:
                ends[stop] = read
        elif block not in live_in:
            live_in[block] = read
            for each in cfg.predecessors[block]:
                pending.append((slots.end(each), each))
        elif read > live_in[block]:
            live_in[block] = read

    values = _incoming_values(live_in, ends, stops, slots, cfg)
    pieces = [(slots.start(block), live_in[block], values[block]) for block in sorted(values)]
    return _merged(sorted([*pieces, *zip(ends, ends.values(), ends, strict=True)]))


def _incoming_values(
    live_in: dict[int, Slot],
    ends: dict[Slot, Slot],
    stops: list[Slot],
    slots: SlotIndexes,
    cfg: ControlFlow,
) -> dict[int, Slot]:
    """The value that enters each block. A block that no write reaches gets none."""
    joins: set[int] = set()
    pending = list({stop.entry.block for stop in stops}) if len(stops) > 1 else []
    while pending:
        found = [
            each for each in cfg.frontier[pending.pop()] if each in live_in and each not in joins
        ]
        joins.update(found)
        pending += found

    values: dict[int, Slot] = {}
    leaving = [
        (write.entry.block, write)
        for write, end in ends.items()
        if end is slots.end(write.entry.block)
    ]
    written = {stop.entry.block for stop in stops}
    while leaving:
        block, value = leaving.pop()
        for successor in cfg.successors[block]:
            if successor in live_in and successor not in values:
                values[successor] = slots.start(successor) if successor in joins else value
                if successor not in written and live_in[successor] is slots.end(successor):
                    leaving.append((successor, values[successor]))
    return values


def _merged(pieces: list[tuple[Slot, Slot, Slot]]) -> LiveRange:
    """Join the pieces that touch and have one value."""
    merged = LiveRange()
    if pieces:
        first, last, held = pieces[0]
        for start, end, value in pieces[1:]:
            if start is not last or value is not held:
                merged.append(Segment(first, last, held))
                first, held = start, value
            last = end
        merged.append(Segment(first, last, held))
    return merged
