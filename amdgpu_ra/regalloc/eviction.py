"""Eviction: taking a register from ranges that need it less.

A *cascade number* keeps this from going round in circles. A range gets a fresh one the first time
it evicts, its victims inherit that, and only a higher number may evict a lower one.
"""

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
from amdgpu_ra.regalloc.policies import Contest, Stage
from amdgpu_ra.regalloc.turn import Turn
from amdgpu_ra.target.registers import PhysReg

MOST_VICTIMS = 10
NO_BOUND = EvictionCost(inf, inf)


def try_evict(
    allocation: Allocation, reg: VirtReg, order: Order, turn: Turn, spare_callee_saved: bool = False
) -> PhysReg | None:
    """Clear the register whose occupants cost least to evict, if any can be."""
    best = None
    bound = EvictionCost(0, allocation.weights[reg]) if spare_callee_saved else NO_BOUND
    lost = allocation.matrix.lost_to_calls(allocation.intervals[reg])
    options = []
    for register in order.registers:
        if spare_callee_saved and allocation.is_unused_callee_saved(register):
            options.append(EvictionOption(register, Verdict.CALLEE_SAVED))
            continue
        options.append(option := price(allocation, reg, register, bound, turn, lost))
        if option.verdict is Verdict.CHEAPEST and option.cost:
            best, bound = register, option.cost
            if register in order.hints:
                break
    return _carry_out(allocation, reg, options, best, turn, for_hint=False)


def try_evict_from_hint(allocation: Allocation, reg: VirtReg, hint: PhysReg, turn: Turn) -> bool:
    """Clear the hinted register, if that breaks fewer hints than it mends."""
    bound = EvictionCost(allocation.classes[reg].copy_cost, 0)
    lost = allocation.matrix.lost_to_calls(allocation.intervals[reg])
    option = price(allocation, reg, hint, bound, turn, lost, for_hint=True)
    chosen = hint if option.verdict is Verdict.CHEAPEST else None
    return _carry_out(allocation, reg, [option], chosen, turn, for_hint=True) is not None


def price(
    allocation: Allocation,
    reg: VirtReg,
    register: PhysReg,
    bound: EvictionCost,
    turn: Turn,
    lost: int,
    for_hint: bool = False,
) -> EvictionOption:
    """What it costs to clear `register` for `reg`, or the first reason that it cannot be done."""
    interval, matrix = allocation.intervals[reg], allocation.matrix
    if matrix.fixed_blocker(interval, register, lost):
        return EvictionOption(register, Verdict.FIXED)
    cost, heaviest = EvictionCost(0, 0), None
    for victims in matrix.occupants(interval, register):
        if len(victims) >= MOST_VICTIMS:
            return EvictionOption(register, Verdict.CROWDED)
        for victim in victims:
            if refusal := untouchable(allocation, reg, victim, turn):
                return EvictionOption(register, refusal, victim)
            if allocation.weights[victim] > cost.weight or heaviest is None:
                heaviest = victim
            broken = matrix.grain * _broken_hints(allocation, reg, victim)  # Counted per unit.
            cost = EvictionCost(cost.broken_hints + broken, allocation.weights[heaviest])
            if refusal := _holds_on(allocation, reg, victim, for_hint):
                return EvictionOption(register, refusal, victim, cost)
            if cost >= bound:
                return EvictionOption(register, Verdict.COSTLIER, victim, cost)
            if bound is not NO_BOUND and _would_only_shuffle(allocation, reg, victim, register):
                return EvictionOption(register, Verdict.NOWHERE_TO_GO, victim, cost)
    return EvictionOption(register, Verdict.CHEAPEST, heaviest, cost)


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
    return allocation.register_of(allocation.simple_hint(reg)) is allocation.register_map[reg]


def _broken_hints(allocation: Allocation, reg: VirtReg, victim: VirtReg) -> int:
    overrules_cascade = cascade_of(allocation, reg) < allocation.cascades.get(victim, 0)
    copies = 10 * overrules_cascade + _sits_in_hint(allocation, victim)
    return copies * allocation.classes[victim].copy_cost


def _holds_on(
    allocation: Allocation, reg: VirtReg, victim: VirtReg, for_hint: bool
) -> Verdict | None:
    if is_urgent(allocation, reg, victim):
        return None
    weights = allocation.weights[reg], allocation.weights[victim]
    can_split = allocation.stage(victim) < Stage.SPILL
    contest = Contest(reg, victim, *weights, for_hint, _sits_in_hint(allocation, victim), can_split)
    return None if allocation.policies.should_evict(contest) else Verdict.TOO_HEAVY


def _would_only_shuffle(
    allocation: Allocation, reg: VirtReg, victim: VirtReg, register: PhysReg
) -> bool:
    """Once there is a choice, one local range evicts another only if that one can go elsewhere."""
    mine, theirs = allocation.intervals[reg], allocation.intervals[victim]
    if (mine.main and mine.only_block is None) or theirs.only_block is None:
        return False
    if is_urgent(allocation, reg, victim):
        return False
    matrix = allocation.matrix
    whole = [
        (offset, theirs.main)
        for offset in range(len(matrix.row_numbers(allocation.register_map[victim])))
    ]
    others = allocation.class_order(allocation.classes[victim]).registers
    return all(each is register or matrix.occupant(whole, each) for each in others)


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
