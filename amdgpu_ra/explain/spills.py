"""Each value that lost its register: what happened to it, what that costs, and why."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum

from amdgpu_ra.analysis.intervals import LiveInterval, LiveRange
from amdgpu_ra.explain.demand import Demand, Pool, Value
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc import events as greedy
from amdgpu_ra.regalloc.spill.code import slot_access
from amdgpu_ra.regalloc.spill.events import Rematerialized, SlotAccessed, Spilled
from amdgpu_ra.regalloc.split.events import Split
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event, Inserted, PassStarted, RegisterCreated, Removed, Replaced


class Cause(Enum):
    PRESSURE = "pressure"
    """More is live than the budget holds."""
    RESERVED = "reserved registers"
    """It would fit the budget, but not what is left after carriers and other reservations."""
    CLAUSE = "a clause"
    """It would fit, if soft clauses did not keep their inputs alive."""
    CALL = "a call"
    """It lives across a call, and too few registers survive that."""
    NAMED = "named registers"
    """It would fit, but for the physical registers that the code names."""
    ALIGNMENT = "alignment"
    """Enough neighbours were free, but not from a number that its class may start at."""
    FRAGMENTATION = "fragmentation"
    """Every row has room, but no one place was free from end to end."""
    CARRIER = "too many carriers"
    """It is a VGPR that holds spilled SGPRs, and there are more of those than places for them."""


@dataclass(eq=False)
class Spill:
    """One of the input's registers, with all the pieces that were made of it."""

    value: Value
    file: str
    cause: Cause
    pool: Pool
    needed: int
    available: int
    """The dwords that its cause is about, where it is tightest."""
    chain: list[Event] = field(repr=False)
    """The decisions about it, in order. Each `Spilled` is followed by the code that it added."""
    stores: int = 0
    reloads: int = 0
    """SGPRs count once for each dword."""
    in_loops: int = 0
    loop_depth: int = 0
    """That of its deepest store or reload."""
    cost: float = 0.0
    """How often those are estimated to run, for one run of the entry."""


@dataclass(slots=True)
class _Refusal:
    """What stood in the way of a value's pieces when they were spilled."""

    fixed: set[greedy.Fixed] = field(default_factory=set)
    misaligned: bool = False


class _Reader:
    """Follows a trace, keeping as much of the allocator's state as the causes need."""

    def __init__(self, demand: Demand) -> None:
        self.known = demand.liveness.intervals
        self.roots: dict[VirtReg, VirtReg] = {}
        self.chains: dict[VirtReg, list[Event]] = defaultdict(list)
        self.refusals: dict[VirtReg, _Refusal] = {}
        self.accesses: dict[int, tuple[int, bool]] = {}
        """The spill code that greedy left, by id: the slot, and whether it is a store."""
        self._demand = demand
        self._intervals: dict[VirtReg, LiveInterval | None] = {}
        self._places: dict[VirtReg, PhysReg] = {}
        self._fixed: dict[int, LiveRange] = {}
        self._searches: dict[VirtReg, greedy.Searched] = {}
        self._spilling: list[Event] = []
        in_greedy = False
        for event in demand.result.trace:
            if isinstance(event, PassStarted):
                in_greedy = event.name.startswith("greedy")
            elif isinstance(event, RegisterCreated):
                if event.reg not in self.known:
                    self.roots[event.reg] = self.root(event.parent or event.original)
            elif in_greedy:
                self._keep_state(event)
                self._keep_story(event)

    def root(self, reg: VirtReg) -> VirtReg:
        return self.roots.get(reg, reg)

    def _keep_state(self, event: Event) -> None:
        match event:
            case Inserted(instruction) | Replaced(instruction):
                if access := slot_access(instruction):
                    self.accesses[instruction.id] = access
                else:
                    self.accesses.pop(instruction.id, None)
            case Removed(instruction):
                self.accesses.pop(instruction.id, None)
            case greedy.RunStarted():
                self._intervals = {each.reg: each for each in event.intervals}
                self._places, self._fixed = {}, event.fixed
            case greedy.IntervalChanged(reg, interval):
                self._intervals[reg] = interval
            case greedy.Assigned(reg, register):
                self._places[reg] = register
            case greedy.Unassigned(reg):
                self._places.pop(reg, None)
            case greedy.Searched(reg):
                self._searches[reg] = event

    def _keep_story(self, event: Event) -> None:
        match event:
            case greedy.Evicted(reg) | greedy.Deferred(reg) | Split(reg):
                self.chains[self.root(reg)].append(event)
            case greedy.Searched(reg) if reg not in self.roots or not event.found:
                self.chains[self.root(reg)].append(event)
            case greedy.EvictionWeighed(reg) if not event.for_hint:
                self.chains[self.root(reg)].append(event)
            case Spilled(reg):
                self._spilling = self.chains[self.root(reg)]
                self._spilling.append(event)
                self._note_refusal(reg)
            case SlotAccessed() | Rematerialized():
                self._spilling.append(event)

    def _note_refusal(self, reg: VirtReg) -> None:
        root, search = self.root(reg), self._searches[reg]
        refusal = self.refusals.setdefault(root, _Refusal())
        refusal.fixed |= {
            each for each in search.blockers.values() if isinstance(each, greedy.Fixed)
        }
        if search.found:  # It turned down a callee-saved register.
            refusal.fixed.add(greedy.Fixed.CALL)
        if reg.width > 1 and root in self.known and not refusal.misaligned:
            pool, needed = _tightest(self._demand, root)
            refusal.misaligned = needed <= pool.usable and self._fits_unaligned(search, pool)

    def _fits_unaligned(self, search: greedy.Searched, pool: Pool) -> bool:
        interval = self._intervals.get(search.reg)
        if interval is None or not search.order.registers:
            return False
        spans = interval.main.spans()

        def meets(part: LiveRange) -> bool:
            return any(part.overlaps(start, end) for start, end in spans)

        busy = sum(1 << unit for unit, part in self._fixed.items() if meets(part))
        for reg, register in self._places.items():
            other = self._intervals.get(reg)
            for lanes, part in other.parts.items() if other else ():
                busy |= lanes << register.unit if meets(part) else 0
        starts = {register.unit for register in search.order.registers}
        shape, free = search.reg.lanes, pool.units & ~busy
        within = range(min(starts), free.bit_length(), 2)
        return any(unit not in starts and not shape << unit & ~free for unit in within)


def _tightest(demand: Demand, reg: VirtReg) -> tuple[Pool, int]:
    """Of the pools that `reg` must fit in, the one with least room while it is live."""
    kind = demand.fn.classes[reg].kind
    pools = [pool for pool in demand.pools if kind in pool.kinds] or [demand.vector]
    needs = ((pool, demand.highest(pool.pressure, reg)) for pool in pools)
    return max(needs, key=lambda pair: pair[1] - pair[0].usable)


def cause_of(demand: Demand, reg: VirtReg, refusal: _Refusal) -> tuple[Cause, Pool, int, int]:
    """The worst shortage on its way, with what was needed and available. Failing that, packing."""
    pool, needed = _tightest(demand, reg)
    calls = [
        (pool.pressure[row], (pool.units & kept).bit_count() // 2)
        for row, kept in demand.calls_crossed(reg)
    ]
    across, surviving = max(calls, key=lambda pair: pair[0] - pair[1], default=(0, 0))
    if across - surviving > max(needed - pool.usable, 0):
        return Cause.CALL, pool, across, surviving
    if needed > pool.usable:
        if demand.highest(demand.pressure_without_clauses(pool), reg) <= pool.usable:
            return Cause.CLAUSE, pool, needed, pool.usable
        cause = Cause.PRESSURE if needed > pool.budget else Cause.RESERVED
        return cause, pool, needed, pool.usable
    if calls and greedy.Fixed.CALL in refusal.fixed:
        return Cause.CALL, pool, across, surviving
    if greedy.Fixed.OPERAND in refusal.fixed:
        with_named = demand.highest(demand.pressure_with_named(pool), reg)
        if with_named > pool.usable:
            return Cause.NAMED, pool, with_named, pool.usable
    return Cause.ALIGNMENT if refusal.misaligned else Cause.FRAGMENTATION, pool, needed, pool.usable


def find_spills(demand: Demand) -> list[Spill]:
    """The costliest first. A value that was only recomputed has no stores or reloads."""
    reader, result = _Reader(demand), demand.result
    spills = {}
    for reg, refusal in reader.refusals.items():
        value, chain = demand.value(reg), reader.chains[reg]
        if reg in reader.known:
            file = demand.fn.classes[reg].file
            spills[reg] = Spill(value, file, *cause_of(demand, reg, refusal), chain)
        else:
            spills[reg] = Spill(value, "vgpr", Cause.CARRIER, demand.vector, 0, 0, chain)
    owners = {
        slot: reader.root(reg) for run in result.runs for reg, slot in run.spill_slots.items()
    }
    for entry in result.slots:
        slot, is_store = reader.accesses.get(entry.id or -1, (-1, False))
        if slot in owners:
            spill, depth = spills[owners[slot]], demand.liveness.cfg.loop_depth(entry.block)
            each = spill.value.dwords if spill.file == "sgpr" else 1
            if is_store:
                spill.stores += each
            else:
                spill.reloads += each
            if depth:
                spill.in_loops += each
            spill.loop_depth = max(spill.loop_depth, depth)
            spill.cost += each * result.frequencies[entry.block]
    return sorted(spills.values(), key=lambda spill: (-spill.cost, spill.value.reg.number))
