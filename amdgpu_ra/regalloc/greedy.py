"""The greedy allocator: take ranges from a queue, and for each try ever costlier remedies."""

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.callee_saved import avoid_callee_saved
from amdgpu_ra.regalloc.events import Blocker, Deferred, HintBroken, Order, RunStarted, Searched
from amdgpu_ra.regalloc.eviction import try_evict, try_evict_from_hint
from amdgpu_ra.regalloc.failure import out_of_registers
from amdgpu_ra.regalloc.policies import Stage
from amdgpu_ra.regalloc.recolouring import last_chance, recolour_hints
from amdgpu_ra.regalloc.spill.hoisting import hoist_stores
from amdgpu_ra.regalloc.spill.spiller import spill
from amdgpu_ra.regalloc.split.region import try_split_around_hint
from amdgpu_ra.regalloc.split.strategy import try_split
from amdgpu_ra.regalloc.turn import Stuck, Turn
from amdgpu_ra.regalloc.weights import weigh_all
from amdgpu_ra.target.registers import PhysReg, units_of
from amdgpu_ra.trace import PassStarted


def greedy(allocation: Allocation) -> None:
    """Give every range a register, splitting and spilling until that can be done."""
    if not seed_queue(allocation):
        return
    while reg := allocation.dequeue():
        turn = Turn()
        try:
            register = select_or_split(allocation, reg, turn)
        except Stuck:
            raise out_of_registers(allocation, reg) from None
        if register:
            allocation.assign(reg, register)
        for each in turn.requeue:
            if allocation.editor.is_used(each):
                allocation.enqueue(each)
    recolour_hints(allocation)
    hoist_stores(allocation)


def select_or_split(allocation: Allocation, reg: VirtReg, turn: Turn) -> PhysReg | None:
    """Find `reg` a register, or else leave smaller problems in `turn.requeue`."""
    order, stage = allocation.order(reg), allocation.stage(reg)

    free = try_assign(allocation, reg, order, turn)
    if free and not turn.requeue and allocation.is_unused_callee_saved(free):
        register = avoid_callee_saved(allocation, reg, order, free, turn)
        if register or turn.requeue:
            return register
    elif free or turn.requeue:
        return free

    # A range in stage SPLIT has already failed to evict, and nothing has got lighter since.
    if stage is not Stage.SPLIT and (
        register := try_evict(allocation, reg, order, turn, bool(free))
    ):
        note_broken_hint(allocation, reg, register)
        return register

    if stage < Stage.SPLIT:
        allocation.emit(Deferred(reg))
        allocation.set_stage(reg, Stage.SPLIT)
        turn.requeue.append(reg)
    elif stage < Stage.SPILL and try_split(allocation, reg, order, turn):
        pass
    elif stage is Stage.DONE or not allocation.is_spillable(reg):
        return last_chance(allocation, reg, order, turn, select_or_split)
    else:
        spill(allocation, reg, turn)
    return None


def try_assign(allocation: Allocation, reg: VirtReg, order: Order, turn: Turn) -> PhysReg | None:
    """Take a free register. If that is not the hint, first see if the hint can be had."""
    blockers: dict[PhysReg, Blocker] = {}
    free = allocation.matrix.free(allocation.intervals[reg], order.registers, blockers)
    register = allocation.policies.choose(reg, free)
    allocation.emit(Searched(reg, order, blockers, register))

    hint = allocation.simple_hint(reg)
    if register and register not in order.hints and isinstance(hint, PhysReg) and hint in blockers:
        if try_evict_from_hint(allocation, reg, hint, turn):
            return hint
        if try_split_around_hint(allocation, reg, hint, turn):
            return None
        note_broken_hint(allocation, reg, register)
    return register


def note_broken_hint(allocation: Allocation, reg: VirtReg, register: PhysReg) -> None:
    hint = allocation.simple_hint(reg)
    if hint and hint is not register:
        allocation.broken_hints[reg] = None
        if allocation.register_of(hint) not in (None, register):
            allocation.emit(HintBroken(reg, hint))


def seed_queue(allocation: Allocation) -> bool:
    """Weigh the ranges and queue them. False if this run has none."""
    editor = allocation.editor
    regs = [reg for reg in allocation.classes if editor.is_used(reg) and allocation.owns(reg)]
    if not regs:
        return False
    allocation.emit(PassStarted(f"greedy<{allocation.name}>"))
    editor.slots.pack()
    classes = {allocation.classes[reg] for reg in regs}
    units = units_of(each for one in classes for each in allocation.class_order(one).registers)
    intervals = tuple(allocation.intervals[reg] for reg in regs)
    fixed = allocation.matrix.fixed_in(units)
    allocation.emit(RunStarted(allocation.name, allocation.allocatable, intervals, fixed))
    weigh_all(allocation)
    for reg in regs:
        allocation.enqueue(reg)
    return True
