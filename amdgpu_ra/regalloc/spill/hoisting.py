"""After allocation: each piece stored its value for itself, and fewer, colder stores will do."""

from collections import defaultdict

from amdgpu_ra.analysis.frequency import scale
from amdgpu_ra.analysis.intervals import LiveInterval
from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.range_edit import RangeEdit
from amdgpu_ra.regalloc.remat import debug_location
from amdgpu_ra.regalloc.spill.code import access, slot_access
from amdgpu_ra.regalloc.spill.events import StoresHoisted
from amdgpu_ra.target.registers import PhysReg


def hoist_stores(allocation: Allocation) -> None:
    editor = allocation.editor
    siblings = defaultdict(list)
    for reg, original in allocation.originals.items():
        if reg in allocation.register_map:
            siblings[original].append(reg)
    for (slot, value), made in allocation.stores.items():
        whole = allocation.stored[slot]
        left = [entry for entry in made if entry.instruction and slot_access(entry.instruction)]
        if left and value is not None:
            _hoist(allocation, slot, whole, value, left, siblings[whole.reg])
    for entry in allocation.dead_originals:
        if entry.instruction:
            editor.remove(entry)


def _hoist(
    allocation: Allocation,
    slot: int,
    whole: LiveInterval,
    value: Slot,
    stores: list[Entry],
    siblings: list[VirtReg],
) -> None:
    editor = allocation.editor
    stores = [entry for entry in stores if entry.instruction and entry.block in editor.cfg.rank]
    chosen = best_places(allocation, value, stores, siblings)
    removed = [entry for entry in stores if chosen.get(entry.block) is not entry]
    added = {block: reg for block, reg in chosen.items() if isinstance(reg, VirtReg)}
    if not removed:
        return
    old = sum(editor.frequencies[entry.block] for entry in removed)
    new = sum(editor.frequencies[block] for block in added)
    ids = tuple(entry.code.id for entry in removed)
    allocation.emit(
        StoresHoisted(slot, ids, tuple(added), editor.relative(old), editor.relative(new))
    )
    editor.slot_spans[slot] += [(start, end) for start, end, each in whole.main if each is value]
    for block, reg in added.items():
        branch = editor.slots.first_terminator(block)
        store = access(editor, reg, allocation.classes[reg], slot, True, debug_location(branch))
        editor.insert_before(branch, store)
    for entry in removed:
        editor.replace(entry, editor.build("KILL", entry.code.operands[:1]))
    _AssignedEdit(allocation, None).remove_dead(removed)


def best_places(
    allocation: Allocation, value: Slot, stores: list[Entry], siblings: list[VirtReg]
) -> dict[int, Entry | VirtReg]:
    """For each block that is to store the value: the store that stays, or the register to store.

    Going up the dominator tree, one store replaces all those below it if it runs less often.
    """
    editor, cfg = allocation.editor, allocation.editor.cfg
    own = {entry.block: entry for entry in sorted(stores, key=lambda each: -each.number)}
    below: dict[int, dict[int, Entry | VirtReg]] = defaultdict(dict)
    path, root = set(), value.entry.block
    for block in own:
        while block not in path:
            path.add(block)
            block = block if block == root else cfg.dominator[block]
    places: dict[int, Entry | VirtReg] = {}
    for block in sorted(path, key=cfg.rank.__getitem__, reverse=True):
        places = {block: own[block]} if block in own else below[block]
        if block not in own and (holder := _holder(allocation, block, value, siblings)):
            here = editor.frequencies[block]
            # Fewer stores are worth having even if they run a little more often.
            if sum(editor.frequencies[each] for each in places) > (
                scale(here, 9, 10) if len(places) > 1 else here
            ):
                places = {block: holder}
        below[cfg.dominator[block]] |= places
    return places


def _holder(
    allocation: Allocation, block: int, value: Slot, siblings: list[VirtReg]
) -> VirtReg | None:
    """A sibling that has all of the value in a register where the block ends."""
    slot = allocation.editor.slots.first_terminator(block).base
    if slot < value:
        return None
    for reg in siblings:
        interval = allocation.intervals[reg]
        if interval.main and all(part.segment_at(slot) for part in interval.parts.values()):
            return reg
    return None


class _AssignedEdit(RangeEdit):
    """The queue is empty by now, so a range that shrinks or falls apart keeps its register."""

    def __init__(self, allocation: Allocation, parent: None) -> None:
        super().__init__(allocation, parent)
        self._held: dict[VirtReg, PhysReg] = {}

    def release(self, reg: VirtReg) -> None:
        if reg in self.allocation.register_map:
            self._held[reg] = self.allocation.unassign(reg)

    def adopt(self, reg: VirtReg, clones: list[VirtReg]) -> None:
        if register := self._held.pop(reg, None):
            self.allocation.assign(reg, register)
            for clone in clones:
                self.allocation.weights[clone] = self.allocation.weights[reg]
                self.allocation.policies.enter_clone(self.allocation, clone, register)
