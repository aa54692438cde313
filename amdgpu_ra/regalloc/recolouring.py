"""Two ways of moving ranges that already have a register.

*Last-chance* recolouring makes room for a range that can be neither split nor spilled. *Hint*
recolouring runs at the end, and removes copies that the order of the queue happened to leave.
"""

from collections.abc import Callable

from amdgpu_ra.ir.instruction import IMPLICIT, TIED, Register, VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import HintRecoloured, Order, RecolouringEnded, RecolouringTried
from amdgpu_ra.regalloc.policies import Stage
from amdgpu_ra.regalloc.turn import Stuck, Turn
from amdgpu_ra.regalloc.weights import enclosing
from amdgpu_ra.target.registers import PhysReg

MAX_DEPTH = 5
MOST_DISPLACED = 8

Select = Callable[[Allocation, VirtReg, Turn], PhysReg | None]


def last_chance(
    allocation: Allocation, reg: VirtReg, order: Order, turn: Turn, select: Select
) -> PhysReg | None:
    """Pin `reg` to each register in turn, and see if all that it displaces can go elsewhere."""
    if turn.depth >= MAX_DEPTH:
        raise Stuck
    turn.pinned.add(reg)
    for register in order.registers:
        displaced = _movable(allocation, reg, register, turn)
        if displaced is None:
            continue
        allocation.emit(RecolouringTried(reg, register, tuple(displaced), turn.depth))
        trial = Turn([], turn.depth + 1, set(turn.pinned))
        trial.undo += [(each, allocation.unassign(each)) for each in displaced]
        allocation.assign(reg, register)
        succeeded = _place_all(allocation, displaced, trial, select)
        allocation.emit(RecolouringEnded(reg, register, succeeded, turn.depth))
        survived = reg in allocation.register_map and allocation.unassign(reg)
        if succeeded:
            turn.requeue += trial.requeue
            turn.undo += trial.undo
            turn.pinned |= trial.pinned
            return register if survived else None
        turn.requeue += [each for each in trial.requeue if each not in displaced]
        _roll_back(allocation, trial)
    raise Stuck


def _movable(
    allocation: Allocation, reg: VirtReg, register: PhysReg, turn: Turn
) -> list[VirtReg] | None:
    """The ranges in the way, unless it is plain that one of them will find nothing either."""
    interval, matrix = allocation.intervals[reg], allocation.matrix
    if matrix.fixed_blocker(interval, register, matrix.lost_to_calls(interval)):
        return None
    rows = list(matrix.occupants(interval, register))
    displaced = list(dict.fromkeys(each for row in rows for each in row))
    if any(len(row) >= MOST_DISPLACED for row in rows) or turn.pinned.intersection(displaced):
        return None
    for each in displaced:
        # Such a range is in the very fix that `reg` is in, unless a tie is all that holds `reg`.
        alike = allocation.classes[each] is allocation.classes[reg]
        alike &= allocation.stage(each) is Stage.DONE and allocation.register_map[each] is register
        if alike and (not _has_tied_result(allocation, reg) or _has_tied_result(allocation, each)):
            return None
    return displaced


def _has_tied_result(allocation: Allocation, reg: VirtReg) -> bool:
    return any(
        each.reg is reg and each.is_def and each.flags & TIED
        for entry in allocation.editor.writers[reg]
        for each in entry.code.regs
    )


def _place_all(allocation: Allocation, regs: list[VirtReg], trial: Turn, select: Select) -> bool:
    priority = allocation.policies.priority
    for reg in sorted(regs, key=lambda each: (-priority(allocation.waiting(each)), each.number)):
        if not allocation.editor.is_used(reg):
            continue
        try:
            register = select(allocation, reg, trial)
        except Stuck:
            return False
        if register:
            allocation.assign(reg, register)
            trial.pinned.add(reg)
        elif allocation.intervals[reg].main:  # It was only deferred or split, and not spilled.
            return False
    return True


def _roll_back(allocation: Allocation, trial: Turn) -> None:
    for reg, _ in trial.undo:
        if reg in allocation.register_map:
            allocation.unassign(reg)
    for reg, register in trial.undo:
        if allocation.editor.is_used(reg) and reg not in allocation.register_map:
            allocation.assign(reg, register)


def recolour_hints(allocation: Allocation) -> None:
    """From each range that missed its hint, spread its register along copies."""
    for start in allocation.broken_hints:
        register = allocation.register_map.get(start)
        pending, seen = [start] if register else [], {start}
        while register and pending:
            reg = pending.pop()
            if reg in allocation.register_map and _try_moving(allocation, reg, register):
                for _, partner, _ in _copies(allocation, reg):
                    if isinstance(partner, VirtReg) and partner not in seen:
                        seen.add(partner)
                        pending.append(partner)


def _try_moving(allocation: Allocation, reg: VirtReg, new: PhysReg) -> bool:
    """Move `reg` to `new`, if that is free and the copies that stay run no more often."""
    old = allocation.register_map[reg]
    if old is new:
        return True
    if new not in allocation.classes[reg] or not allocation.matrix.is_free(
        allocation.intervals[reg], new
    ):
        return False
    copies = _copies(allocation, reg)
    before, after = (
        sum(often for often, _, where in copies if where is not to) for to in (old, new)
    )
    if after > before:
        return False
    relative = allocation.editor.relative
    allocation.emit(HintRecoloured(reg, old, new, relative(before), relative(after)))
    allocation.unassign(reg)
    allocation.assign(reg, new)
    return True


def _copies(allocation: Allocation, reg: VirtReg) -> list[tuple[int, Register, PhysReg]]:
    """For each copy: its frequency, the other side, and where `reg` would make it vanish."""
    found = []
    for entry in allocation.editor.references(reg):
        for copy in entry.code.parts:
            if copy.opcode.name != "COPY" or copy.regs[1].flags & IMPLICIT:
                continue
            for mine, other in (copy.regs[:2], copy.regs[1::-1]):
                if mine.reg is not reg or other.reg is reg:
                    continue
                where = allocation.register_of(other.reg)
                if isinstance(other.reg, PhysReg) and mine.sub:
                    where = enclosing(other.reg, mine, allocation.classes[reg])
                if where and (not mine.sub or not other.sub or mine.sub is other.sub):
                    found.append((allocation.editor.frequencies[entry.block], other.reg, where))
    return found
