"""The pressure that a clause is judged by, and the limits that it must stay within."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from typing import NamedTuple

from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.pressure import dwords
from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.ir.reserved import allocatable
from amdgpu_ra.passes.physical import registers_in
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.occupancy import occupancy_by_sgprs, occupancy_by_vgprs, vector_registers


class Need(NamedTuple):
    """Registers in use, and the waves per SIMD that they leave room for."""

    vgprs: int
    sgprs: int
    waves: int


def limits_of(fn: Function) -> Need:
    """The most registers and the fewest waves that a clause may lead to."""
    units, waves = allocatable(fn), fn.planned_waves
    # A function that mostly waits for memory may trade waves for clauses.
    if "true" in (fn.info.get("memoryBound"), fn.info.get("waveLimiter")):
        waves = min(waves, 4)
    # Half, so that a clause is never the cause of a spill.
    vgprs, sgprs = (len(registers_in(units, file)) // 2 for file in ("vgpr", "sgpr"))
    return Need(vgprs, sgprs, waves)


def need_of(gpu: Gpu, counts: Counter[str]) -> Need:
    vgprs = vector_registers(gpu, counts["vgpr"] + counts["av"], counts["agpr"])
    waves = min(occupancy_by_vgprs(gpu, vgprs), occupancy_by_sgprs(gpu, counts["sgpr"]))
    return Need(vgprs, counts["sgpr"], waves)


def live_ins(liveness: Liveness) -> dict[int, dict[VirtReg, int]]:
    """The lanes of each register that are live at the top of each block."""
    live: dict[int, dict[VirtReg, int]] = defaultdict(lambda: defaultdict(int))
    for reg, interval in liveness.intervals.items():
        for lanes, part in interval.parts.items():
            for segment in part:
                for block in segment.blocks_entered:
                    live[block][reg] |= lanes
    return live


class Tracker:
    """Walks down a block, counting live dwords by the kind of their class."""

    def __init__(self, liveness: Liveness, live_in: dict[VirtReg, int]) -> None:
        self._liveness = liveness
        self._live: dict[VirtReg, int] = defaultdict(int)
        self.now: Counter[str] = Counter()
        self.peak: Counter[str] = Counter()
        for reg, lanes in live_in.items():
            self._set(reg, lanes)

    def _set(self, reg: VirtReg, lanes: int) -> None:
        self.now[self._liveness.fn.classes[reg].kind] += dwords(lanes) - dwords(self._live[reg])
        self._live[reg] = lanes

    def pass_over(self, entries: list[Entry], held: Container[object] = ()) -> None:
        """Move below some instructions. The `held` registers stay live until the last is done."""
        waiting = []
        for entry in entries:
            named = [(op.reg, op) for op in entry.code.regs if isinstance(op.reg, VirtReg)]
            for reg, operand in named:
                if operand.is_def:
                    self._set(reg, self._live[reg] | operand.lanes)
            self.peak |= self.now
            waiting += [reg for reg, _ in named if reg in held]
            self._drop_dead([reg for reg, _ in named if reg not in held], entry)
        self._drop_dead(waiting, entries[-1])

    def _drop_dead(self, regs: Iterable[VirtReg], entry: Entry) -> None:
        for reg in regs:
            self._set(reg, self._live[reg] & self._liveness.intervals[reg].lanes_at(entry.dead))

    def with_results_of(self, entries: list[Entry]) -> Counter[str]:
        """The count if these instructions all write their results and nothing dies."""
        written: dict[VirtReg, int] = defaultdict(int)
        for operand in (each for entry in entries for each in entry.code.regs):
            if operand.is_def and isinstance(operand.reg, VirtReg):
                written[operand.reg] |= operand.lanes
        counts = self.now.copy()
        for reg, lanes in written.items():
            added = dwords(self._live[reg] | lanes) - dwords(self._live[reg])
            counts[self._liveness.fn.classes[reg].kind] += added
        return counts
