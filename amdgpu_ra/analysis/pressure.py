"""Register pressure: how many dwords of each file hold a live virtual register."""

from collections import defaultdict
from typing import NamedTuple

from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import EARLY_CLOBBER, RegOperand, VirtReg
from amdgpu_ra.target.registers import HIGH_HALVES

_COLUMN = {"sgpr": 0, "vgpr": 1, "agpr": 2, "av": 3}


class Pressure(NamedTuple):
    sgpr: int
    vgpr: int
    """A class that spans both vector files counts here."""
    agpr: int

    @property
    def vector(self) -> int:
        """The one vector number that `amdgpu-print-rp` gives: that of the fuller file."""
        return max(self.vgpr, self.agpr)


class InstructionPressure(NamedTuple):
    entry: Entry
    before: Pressure
    """What is live on the way in."""
    at: Pressure
    """The most that is needed while it runs. Results may reuse the registers of inputs that die."""


def dwords(lanes: int) -> int:
    """How many dwords a mask of lanes or units touches. Half of one still takes it all."""
    return ((lanes | lanes >> 1) & HIGH_HALVES).bit_count()


def pressure_per_instruction(liveness: Liveness) -> list[InstructionPressure]:
    """Pressure beside each instruction that is not for debugging, as `amdgpu-print-rp` gives it."""
    live_out = _live_out(liveness)
    return [
        row
        for block in liveness.fn.blocks
        for row in reversed(_walk_up(liveness, block.index, live_out[block.index]))
    ]


def live_at(liveness: Liveness, entry: Entry, file: str = "vgpr") -> dict[VirtReg, int]:
    """The lanes of each register that make up `file`'s pressure at an instruction."""
    live = _live_out(liveness)[entry.block]
    sides: list[dict[VirtReg, int]] = []
    _walk_up(liveness, entry.block, live, (entry, sides))
    classes = liveness.fn.classes
    sides = [
        {reg: lanes for reg, lanes in side.items() if lanes and classes[reg].file == file}
        for side in sides
    ]
    return max(sides, key=lambda side: sum(map(dwords, side.values())))


def _live_out(liveness: Liveness) -> dict[int, dict[VirtReg, int]]:
    live: dict[int, dict[VirtReg, int]] = defaultdict(lambda: defaultdict(int))
    for reg, interval in liveness.intervals.items():
        for lanes, part in interval.parts.items():
            for start, end, _ in part:
                for block in range(start.entry.block, end.entry.block):
                    live[block][reg] |= lanes
    return live


def _walk_up(
    liveness: Liveness,
    block: int,
    live: dict[VirtReg, int],
    watch: tuple[Entry, list[dict[VirtReg, int]]] | None = None,
) -> list[InstructionPressure]:
    """Go up a block from what is live at its end: results stop being live, and inputs start."""
    classes = liveness.fn.classes
    now = [0, 0, 0, 0]
    for reg, lanes in live.items():
        now[_COLUMN[classes[reg].kind]] += dwords(lanes)

    def set_lanes(reg: VirtReg, lanes: int) -> None:
        now[_COLUMN[classes[reg].kind]] += dwords(lanes) - dwords(live[reg])
        live[reg] = lanes

    def plus(results: list[tuple[VirtReg, RegOperand]], entry: Entry) -> list[int]:
        total = now.copy()
        for reg, operand in results:
            total[_COLUMN[classes[reg].kind]] += dwords(operand.lanes)
        if watch and watch[0] is entry:
            watch[1].append(dict(live) | {reg: live[reg] | each.lanes for reg, each in results})
        return total

    rows = []
    for entry in reversed(list(liveness.slots.in_block(block))):
        virtual = [(op.reg, op) for op in entry.code.parts[0].regs if isinstance(op.reg, VirtReg)]
        if entry.code.members and entry.code.opcode.name != "BUNDLE":
            virtual = [(op.reg, op) for op in entry.code.regs if isinstance(op.reg, VirtReg)]
        results = [pair for pair in virtual if pair[1].is_def]
        for reg, operand in results:
            set_lanes(reg, live[reg] & ~operand.lanes)
        writing = plus(results, entry)
        # A PHI's inputs were read at the ends of the blocks before.
        for reg, operand in virtual if entry.code.opcode.name != "PHI" else ():
            if operand.reads and not operand.is_def:
                interval = liveness.intervals[reg]
                defined = interval.lanes_at(entry.base) if interval.subranges else reg.lanes
                set_lanes(reg, live[reg] | operand.lanes & defined)
        reading = plus([pair for pair in results if pair[1].flags & EARLY_CLOBBER], entry)
        # LLVM takes the larger side for AV classes apart from VGPRs, which can count one twice.
        peak = _total(*map(max, writing, reading, strict=True))
        rows.append(InstructionPressure(entry, _total(*now), peak))
    return rows


def _total(sgpr: int, vgpr: int, agpr: int, either: int) -> Pressure:
    return Pressure(sgpr, vgpr + either, agpr)
