"""Liveness in SSA form, where a PHI reads each input at the end of the block that it comes from."""

from collections.abc import Sequence

from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.analysis.intervals import LiveRange, Segment
from amdgpu_ra.analysis.ranges import build_range
from amdgpu_ra.analysis.slots import Slot, SlotIndexes
from amdgpu_ra.ir.instruction import RegOperand

Access = tuple[RegOperand, Slot]


def move_reads(accesses: list[Access], slots: SlotIndexes) -> list[Access]:
    """Put each read by a PHI at the last slot inside the block that the value comes from."""
    moved: list[Access] = []
    for operand, slot in accesses:
        code = slot.entry.code
        if operand.is_def or code.opcode.name != "PHI":
            moved.append((operand, slot))
        else:
            blocks = (block for each, block in code.incoming() if each is operand)
            moved += [(operand, slots.end(block).entry.previous.dead) for block in blocks]
    return moved


def build_range_to_edges(
    writes: Sequence[Slot],
    reads: Sequence[Slot],
    voids: Sequence[Slot],
    slots: SlotIndexes,
    cfg: ControlFlow,
) -> LiveRange:
    """As `build_range`, but a value that a PHI reads lasts to the very end of its block."""
    edges = {read: slots.end(read.entry.block) for read in reads if read.kind == "d"}
    live = LiveRange()
    for start, end, value in build_range(writes, reads, voids, slots, cfg):
        continues = live and live[-1].end is start and live[-1].value is value
        live.append(Segment(live.pop().start if continues else start, edges.get(end, end), value))
    return live
