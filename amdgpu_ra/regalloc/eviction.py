"""Eviction: taking a register from ranges that need it less.

A *cascade number* keeps this from going round in circles. A range gets a fresh one the first time
it evicts, its victims inherit that, and only a higher number may evict a lower one.
"""

from functools import partial
from itertools import islice
from math import inf

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import (
    Evicted,
    EvictionCost,
    EvictionOption,
    EvictionWeighed,
    Order,
    Verdict,
)
from amdgpu_ra.regalloc.memo import Memo
from amdgpu_ra.regalloc.policies import Contest, Stage
from amdgpu_ra.regalloc.turn import Turn
from amdgpu_ra.target.registers import PhysReg

MOST_VICTIMS = 10
FREE, NO_BOUND = EvictionCost(0, 0), EvictionCost(inf, inf)


def try_evict(
    allocation: Allocation, reg: VirtReg, order: Order, turn: Turn, spare_callee_saved: bool = False
) -> PhysReg | None:
    """Clear the register whose occupants cost least to evict, if any can be."""
    pricing, best, options = Pricing(allocation, reg, turn), None, []
    bound = EvictionCost(0, allocation.weights[reg]) if spare_callee_saved else NO_BOUND
    for register in order.registers:
        if spare_callee_saved and allocation.is_unused_callee_saved(register):
            options.append(EvictionOption(register, Verdict.CALLEE_SAVED))
            continue
        options.append(option := pricing.price(register, bound))
        if option.verdict is Verdict.CHEAPEST and option.cost:
            best, bound = register, option.cost
            if register in order.hints:
                break
    return _carry_out(allocation, reg, options, best, turn, for_hint=False)


def try_evict_from_hint(allocation: Allocation, reg: VirtReg, hint: PhysReg, turn: Turn) -> bool:
    """Clear the hinted register, if that breaks fewer hints than it mends."""
    bound = EvictionCost(allocation.classes[reg].copy_cost, 0)
    option = Pricing(allocation, reg, turn, for_hint=True).price(hint, bound)
    chosen = hint if option.verdict is Verdict.CHEAPEST else None
    return _carry_out(allocation, reg, [option], chosen, turn, for_hint=True) is not None


class Pricing:
    """What it would cost one range to clear each register. Each occupant is judged only once."""

    def __init__(
        self, allocation: Allocation, reg: VirtReg, turn: Turn, for_hint: bool = False
    ) -> None:
        self._allocation, self._reg, self._turn, self._for_hint = allocation, reg, turn, for_hint
        self._matrix, self._interval = allocation.matrix, allocation.intervals[reg]
        self._weight = allocation.weights[reg]
        self._lost = self._matrix.lost_to_calls(self._interval)
        self._suspect = self._matrix.suspects(self._interval)
        spans = self._interval.main.spans()
        self._occupants = Memo(partial(self._matrix.occupants_of_row, spans, MOST_VICTIMS))
        self._judgements: dict[VirtReg, tuple[Verdict | None, EvictionCost]] = {}
        self._refuges = Memo(partial(_refuges, allocation, reg))

    def price(self, register: PhysReg, bound: EvictionCost) -> EvictionOption:
        """The cost of clearing `register`, or the first reason that it cannot be done."""
        if register.mask & self._suspect and self._matrix.fixed_blocker(
            self._interval, register, self._lost
        ):
            return EvictionOption(register, Verdict.FIXED)
        cost, heaviest, all_victims = FREE, None, []
        for row in self._matrix.row_numbers(register):
            victims = self._occupants[row]
            if len(victims) >= MOST_VICTIMS:
                return EvictionOption(register, Verdict.CROWDED)
            for victim in victims:
                if victim not in self._judgements:
                    self._judgements[victim] = self._judge(victim)
                refusal, own = self._judgements[victim]
                if refusal:
                    return EvictionOption(register, refusal, victim, own)
                heaviest = victim if own.weight >= cost.weight else heaviest
                cost = own if cost is FREE else cost.plus(own)
                if cost >= bound:
                    return EvictionOption(register, Verdict.COSTLIER, victim, cost)
            all_victims += victims
        for victim in all_victims if bound is not NO_BOUND else ():
            if self._refuges[victim] in ([], [register]):
                return EvictionOption(register, Verdict.NOWHERE_TO_GO, victim, cost)
        return EvictionOption(register, Verdict.CHEAPEST, heaviest, cost)

    def _judge(self, victim: VirtReg) -> tuple[Verdict | None, EvictionCost]:
        """Why `victim` cannot be evicted, if it cannot, and what it adds for each row it is in."""
        allocation, reg = self._allocation, self._reg
        weight = allocation.weights[victim]
        if refusal := untouchable(allocation, reg, victim, self._turn):
            return refusal, EvictionCost(0, weight)
        copies: int = (in_hint := _sits_in_hint(allocation, victim))
        if is_urgent(allocation, reg, victim):
            copies += 10 * (cascade_of(allocation, reg) < allocation.cascades.get(victim, 0))
        else:
            can_split = allocation.stage(victim) < Stage.SPILL
            contest = Contest(reg, victim, self._weight, weight, self._for_hint, in_hint, can_split)
            if not allocation.policies.should_evict(contest):
                return Verdict.TOO_HEAVY, EvictionCost(0, weight)
        # LLVM counts a broken hint once for each unit.
        broken = self._matrix.grain * copies * allocation.classes[victim].copy_cost
        return None, EvictionCost(broken, weight)


def untouchable(
    allocation: Allocation, reg: VirtReg, victim: VirtReg, turn: Turn
) -> Verdict | None:
    """The rules that make eviction end, whatever the weights are."""
    if victim in turn.pinned:
        return Verdict.PINNED
    if allocation.stage(victim) is Stage.DONE:
        return Verdict.DONE
    mine, theirs = cascade_of(allocation, reg), allocation.cascades.get(victim, 0)
    if mine == theirs or (mine < theirs and not is_urgent(allocation, reg, victim)):
        return Verdict.CASCADE
    return None


def cascade_of(allocation: Allocation, reg: VirtReg) -> int:
    """Its cascade number, or the one that it would get."""
    return allocation.cascades.get(reg, allocation.next_cascade)


def is_urgent(allocation: Allocation, reg: VirtReg, victim: VirtReg) -> bool:
    """`reg` must have a register, and the victim has more ways to do without this one."""
    if allocation.is_spillable(reg):
        return False
    mine, theirs = (allocation.capacity(allocation.classes[each]) for each in (reg, victim))
    return allocation.is_spillable(victim) or mine < theirs


def _sits_in_hint(allocation: Allocation, reg: VirtReg) -> bool:
    hint = allocation.simple_hint(reg)
    return hint is not None and allocation.register_of(hint) is allocation.register_map[reg]


def _refuges(allocation: Allocation, reg: VirtReg, victim: VirtReg) -> list[PhysReg] | None:
    """Once there is a choice, one local range evicts another only if that one can go elsewhere.

    Gives up to two places where it could go, or None if the rule does not apply.
    """
    mine, theirs = allocation.intervals[reg], allocation.intervals[victim]
    if (mine.main and mine.only_block is None) or theirs.only_block is None:
        return None
    if is_urgent(allocation, reg, victim):
        return None
    matrix = allocation.matrix
    spans = theirs.main.spans()
    whole = [
        (offset, spans)
        for offset in range(len(matrix.row_numbers(allocation.register_map[victim])))
    ]
    others = allocation.class_order(allocation.classes[victim]).registers
    return [*islice((each for each in others if not matrix.occupant(whole, each)), 2)]


def _carry_out(
    allocation: Allocation,
    reg: VirtReg,
    options: list[EvictionOption],
    register: PhysReg | None,
    turn: Turn,
    for_hint: bool,
) -> PhysReg | None:
    weight, cascade = allocation.weights[reg], cascade_of(allocation, reg)
    allocation.emit(EvictionWeighed(reg, weight, cascade, tuple(options), register, for_hint))
    if register is None:
        return None
    allocation.cascades[reg] = cascade
    allocation.next_cascade = max(allocation.next_cascade, cascade + 1)
    rows = allocation.matrix.occupants(allocation.intervals[reg], register)
    for victim in dict.fromkeys(victim for row in rows for victim in row):
        allocation.emit(Evicted(victim, reg, register, allocation.weights[victim], weight, cascade))
        allocation.unassign(victim)
        allocation.cascades[victim] = cascade
        turn.requeue.append(victim)
    return register
