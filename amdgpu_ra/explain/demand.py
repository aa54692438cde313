"""What the code asks for before any register is assigned, beside what there is to give.

A *pool* is a set of registers that some values must share. A GPU with AGPRs has three vector
pools, since some values need a VGPR, some an AGPR, and the rest can take either.
"""

from bisect import bisect_left, bisect_right
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from amdgpu_ra.analysis.held import held_per_instruction
from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.pressure import dwords, live_at, pressure_per_instruction
from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.explain.source import DebugInfo, Place
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import EARLY_CLOBBER, Instruction, VirtReg
from amdgpu_ra.ir.reserved import allocatable
from amdgpu_ra.regalloc.events import RunStarted
from amdgpu_ra.result import Result
from amdgpu_ra.target.classes import reg_class
from amdgpu_ra.target.registers import file_mask
from amdgpu_ra.trace import replay


@dataclass(frozen=True, eq=False, repr=False)
class Pool:
    name: str
    """`SGPRs`, `VGPRs`, `AGPRs` or `VGPRs and AGPRs`."""
    files: tuple[str, ...]
    kinds: tuple[str, ...]
    """The kinds of register class that must fit in it."""
    budget: int
    units: int
    """What greedy could hand out: the budget less what is reserved, and for SGPRs VCC too."""
    liveness: Liveness
    """With its own values counted as VGPRs, and no others."""

    @property
    def usable(self) -> int:
        return self.units.bit_count() // 2

    @cached_property
    def pressure(self) -> list[int]:
        return [row.at.vgpr for row in pressure_per_instruction(self.liveness)]

    @property
    def peak(self) -> int:
        return max(self.pressure, default=0)

    def __repr__(self) -> str:
        return f"<{self.name}: peak of {self.peak}, {self.usable} usable>"


class Value(NamedTuple):
    """A virtual register, as its author might know it."""

    reg: VirtReg
    dwords: int
    opcode: str
    """That of the instruction that says most about it."""
    place: Place | None
    names: tuple[str, ...]


class Demand:
    """Rows are those of the code as greedy first saw it. `row_in_input` gives the views' own."""

    def __init__(self, result: Result) -> None:
        earlier = takewhile(lambda event: not isinstance(event, RunStarted), result.trace)
        self.result, self.fn = result, replay(result.before, earlier)
        self.liveness = Liveness(self.fn)
        self.entries = [entry for entry in self.liveness.slots if entry.instruction]
        self.debug = DebugInfo(self.fn)
        self._numbers = [entry.number for entry in self.entries]
        self._unclaused: dict[Pool, list[int]] = {}
        budget = self.fn.budget
        self.pools = [self._pool("SGPRs", ("sgpr",), ("sgpr",), budget.sgprs)]
        if budget.agprs:
            both = budget.vgprs + budget.agprs
            self.pools += [
                self._pool("VGPRs and AGPRs", ("vgpr", "agpr"), ("vgpr", "agpr", "av"), both),
                self._pool("VGPRs", ("vgpr",), ("vgpr",), budget.vgprs),
                self._pool("AGPRs", ("agpr",), ("agpr",), budget.agprs),
            ]
        else:
            self.pools.append(self._pool("VGPRs", ("vgpr",), ("vgpr", "av"), budget.vgprs))

    def _pool(self, name: str, files: tuple[str, ...], kinds: tuple[str, ...], budget: int) -> Pool:
        runs = ("all", "sgpr" if name == "SGPRs" else "vgpr")
        offered = (run.allocatable for run in self.result.runs if run.name in runs)
        units = next(offered, allocatable(self.fn))
        units &= sum(file_mask(file, 108 if file == "sgpr" else 256) for file in files)
        return Pool(name, files, kinds, budget, units, _counting(self.liveness, kinds))

    @property
    def scalar(self) -> Pool:
        return self.pools[0]

    @property
    def vector(self) -> Pool:
        """The vector pool that is furthest over, or else the narrowest that has the whole peak."""
        worst = max(self.pools[1:], key=lambda pool: pool.peak - pool.usable)
        if worst.peak > worst.usable:
            return worst
        return max(reversed(self.pools[1:]), key=lambda pool: (pool.peak, pool.name == "VGPRs"))

    def row_in_input(self, row: int) -> int:
        code = (each for each in self.result.before.instructions() if not each.opcode.is_debug)
        rows = {each.id: at for at, each in enumerate(code)}
        above = (entry.code.id for entry in reversed(self.entries[: row + 1]))
        return next((rows[id] for id in above if id in rows), 0)

    def highest(self, pressure: list[int], reg: VirtReg) -> int:
        """The most of `pressure` at any row where `reg` is live."""
        found = 0
        for start, end in self.liveness.intervals[reg].main.spans():
            first = bisect_left(self._numbers, start.entry.number)
            stop = bisect_right(self._numbers, end.entry.number)
            found = max(found, max(pressure[first:stop], default=0))
        return found

    def calls_crossed(self, reg: VirtReg) -> list[tuple[int, int]]:
        """The row of each call that `reg` lives across, with the units that survive it."""
        main = self.liveness.intervals[reg].main
        return [
            (bisect_left(self._numbers, slot.entry.number), kept)
            for slot, kept in self.liveness.calls
            if main.segment_at(slot) and main.segment_at(slot.entry.base)
        ]

    @cached_property
    def without_clauses(self) -> Function | None:
        """The function with nothing to protect its soft clauses, or None if nothing does."""
        fn = self.fn.copy()
        for block in fn.blocks:
            block.instructions = _unclaused(block.instructions)
        is_same = list(fn.instructions()) == list(self.fn.instructions())
        return None if is_same or not fn.gpu.xnack else fn

    def pressure_without_clauses(self, pool: Pool) -> list[int]:
        if self.without_clauses is None:
            return pool.pressure
        if pool not in self._unclaused:
            rows = pressure_per_instruction(_counting(Liveness(self.without_clauses), pool.kinds))
            by_id = {row.entry.id: row.at.vgpr for row in rows}
            self._unclaused[pool] = [by_id.get(entry.id, 0) for entry in self.entries]
        return self._unclaused[pool]

    @cached_property
    def _named(self) -> list[dict[str, int]]:
        return [row._asdict() for row in held_per_instruction(self.fn)]

    def pressure_with_named(self, pool: Pool) -> list[int]:
        """With the physical registers that the code itself names, as inline assembly may."""
        rows = zip(pool.pressure, self._named, strict=True)
        return [live + sum(named[file] for file in pool.files) for live, named in rows]

    def live(self, pool: Pool, row: int) -> list[Value]:
        lanes = live_at(pool.liveness, self.entries[row])
        order = sorted(lanes, key=lambda reg: reg.number)
        return [self.value(reg, row)._replace(dwords=dwords(lanes[reg])) for reg in order]

    def value(self, reg: VirtReg, row: int | None = None) -> Value:
        """Of several writes, real work in a deep loop says more than a copy or a first zero."""
        limit = self._numbers[-1 if row is None else row]

        def telling(entry: Entry) -> tuple[bool, int, bool, int]:
            opcode = entry.code.opcode
            works = not opcode.is_copy and "MOV_B" not in opcode.name
            depth = self.liveness.cfg.loop_depth(entry.block)
            return works, depth, entry.number <= limit, entry.number

        writers = sorted(self.liveness.writers.get(reg, ()), key=telling, reverse=True)
        mentions = [*writers, *self.liveness.readers.get(reg, ())]
        place = next(filter(None, (self.debug.place(each.code) for each in mentions)), None)
        opcode = writers[0].code.parts[-1].opcode.name if writers else ""
        return Value(reg, reg.width, opcode, place, tuple(self.debug.names.get(reg, ())))

    def role(self, reg: VirtReg, row: int) -> str:
        """What the loop round a row does with a value: nothing if there is no loop."""
        loop = self.liveness.cfg.loop_of.get(self.entries[row].block)
        if loop is None:
            return ""
        if any(entry.block in loop.blocks for entry in self.liveness.writers.get(reg, ())):
            top = self.liveness.slots.start(loop.header)
            return "carried" if self.liveness.intervals[reg].main.segment_at(top) else "temporary"
        is_read = any(entry.block in loop.blocks for entry in self.liveness.readers.get(reg, ()))
        return "only read" if is_read else "unused"


def _counting(liveness: Liveness, kinds: tuple[str, ...]) -> Liveness:
    mine, other = reg_class("vgpr_32"), reg_class("sgpr_32")
    classes = liveness.fn.classes
    counted = copy(liveness)
    counted.fn = replace(
        liveness.fn, classes={reg: mine if classes[reg].kind in kinds else other for reg in classes}
    )
    return counted


def _unclaused(code: list[Instruction]) -> list[Instruction]:
    """Without the KILLs that follow loads, and with no early-clobber on a bundle of loads."""
    kept, follows_load = [], False
    for each in code:
        if follows_load and each.opcode.name == "KILL" and not any(op.is_def for op in each.regs):
            continue
        if each.opcode.name == "BUNDLE" and all(part.has("load") for part in each.parts[1:]):
            each = each.with_operands(
                op if isinstance(op, str) else op.with_flags(drop=EARLY_CLOBBER)
                for op in each.operands
            )
        if not each.opcode.is_debug:
            follows_load = each.has("load")
        kept.append(each)
    return kept
