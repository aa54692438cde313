"""The state of one greedy run: the register map, the matrix, the queue and each range's record."""

from heapq import heappop, heappush

from amdgpu_ra.analysis.intervals import LiveInterval
from amdgpu_ra.analysis.slots import SPACING, Entry, Slot
from amdgpu_ra.ir.instruction import Register, VirtReg
from amdgpu_ra.ir.reserved import allocatable, callee_saved
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.events import Assigned, Dequeued, Order, Queued, StageChanged, Unassigned
from amdgpu_ra.regalloc.matrix import Matrix
from amdgpu_ra.regalloc.policies import Policies, Stage, Waiting
from amdgpu_ra.regalloc.split.interference import BlockInterference
from amdgpu_ra.target.classes import RegClass, widened
from amdgpu_ra.target.registers import PhysReg


class Allocation:
    """`name` says which registers are its business: `sgpr`, `wwm`, `vgpr`, `all` or `pre-wwm`."""

    def __init__(self, editor: Editor, name: str, policies: Policies, pool: int = -1) -> None:
        self.editor, self.name, self.policies = editor, name, policies
        self.intervals, self.classes = editor.intervals, editor.fn.classes
        self.emit = editor.trace.append
        self.allocatable = allocatable(editor.fn) & pool
        self.callee_saved = callee_saved(editor.fn)

        self.register_map: dict[VirtReg, PhysReg] = {}
        self.matrix = Matrix(editor)
        self.by_block = BlockInterference(editor, self.matrix)
        self.weights: dict[VirtReg, float] = {}
        self.stages: dict[VirtReg, Stage] = {}
        self.cascades: dict[VirtReg, int] = {}
        self.next_cascade = 1
        self.originals: dict[VirtReg, VirtReg] = {}
        """For each product of a split or spill, the register that the run began with."""
        self.broken_hints: dict[VirtReg, None] = {}
        self.spill_slots: dict[VirtReg, int] = {}
        """By original: all the pieces of one register share a slot."""
        self.stored: dict[int, LiveInterval] = {}
        """For each slot, the original's interval as it was at the first store."""
        self.stores: dict[tuple[int, Slot | None], dict[Entry, None]] = {}
        """The stores of each of the original's values to its slot."""
        self.dead_originals: list[Entry] = []
        """Unused instructions that stay until the end, since a piece may yet recompute them."""
        self._queue: list[tuple[float, int, VirtReg]] = []
        self._orders: dict[RegClass, Order] = {}

    def owns(self, reg: VirtReg) -> bool:
        if self.name == "wwm":
            return reg in self.editor.fn.whole_wave
        return self.name in ("all", "sgpr" if self.classes[reg].kind == "sgpr" else "vgpr")

    def original(self, reg: VirtReg) -> VirtReg:
        return self.originals.get(reg, reg)

    def stage(self, reg: VirtReg) -> Stage:
        return self.stages.get(reg, Stage.NEW)

    def set_stage(self, reg: VirtReg, stage: Stage) -> None:
        self.stages[reg] = stage
        self.emit(StageChanged(reg, stage))

    def is_spillable(self, reg: VirtReg) -> bool:
        return reg not in self.editor.unspillable

    # The map and the matrix

    def assign(self, reg: VirtReg, register: PhysReg) -> None:
        self.register_map[reg] = register
        self.matrix.add(self.intervals[reg], register)
        self.emit(Assigned(reg, register))

    def unassign(self, reg: VirtReg) -> PhysReg:
        register = self.register_map.pop(reg)
        self.matrix.remove(self.intervals[reg], register)
        self.emit(Unassigned(reg, register))
        return register

    def disagreements(self) -> list[str]:
        """Where the map and the matrix tell different stories. There should be nowhere."""
        matrix = self.matrix
        mapped = {
            (register.unit // matrix.grain + offset, start, end, reg)
            for reg, register in self.register_map.items()
            for offset, part in matrix.cells(self.intervals[reg])
            for start, end in part
        }
        held = {
            (number, *segment)
            for number, row in matrix.rows.items()
            for segment in zip(row.starts, row.ends, row.owners, strict=True)
        }
        missing = {
            f"the map has {reg} in {self.register_map[reg].short}, but the matrix does not"
            for _, _, _, reg in mapped - held
        }
        stale = {
            f"the matrix has {reg} over [{start},{end}), but the map does not"
            for _, start, end, reg in held - mapped
        }
        return sorted(missing) + sorted(stale)

    # Orders and hints

    def restrict(self, pool: int) -> None:
        """Hand out only these units. This is for a plan, before any range is placed."""
        self.allocatable &= pool
        self._orders.clear()

    def class_order(self, reg_class: RegClass) -> Order:
        """The class's usable registers. Callee-saved ones cost a save and a restore, so go last."""
        if reg_class not in self._orders:
            usable = [each for each in reg_class.members if not each.mask & ~self.allocatable]
            usable.sort(key=lambda each: bool(each.mask & self.callee_saved))
            self._orders[reg_class] = Order(tuple(usable), ())
        return self._orders[reg_class]

    def capacity(self, reg_class: RegClass) -> int:
        return len(self.class_order(reg_class).registers)

    def can_widen(self, reg_class: RegClass) -> bool:
        return self.capacity(widened(reg_class, self.editor.fn.gpu)) > self.capacity(reg_class)

    def order(self, reg: VirtReg) -> Order:
        """Its hints, where they lead to a register that it may have, and then the rest."""
        reg_class = self.classes[reg]
        plain = self.class_order(reg_class)
        if reg not in self.editor.hints:
            return plain
        hints = tuple(
            register
            for register in dict.fromkeys(map(self.register_of, self.editor.hints[reg]))
            if register and register in reg_class and not register.mask & ~self.allocatable
        )
        if not hints:
            return plain
        return Order((*hints, *[each for each in plain.registers if each not in hints]), hints)

    def register_of(self, reg: Register | None) -> PhysReg | None:
        return self.register_map.get(reg) if isinstance(reg, VirtReg) else reg

    def simple_hint(self, reg: VirtReg) -> Register | None:
        return self.editor.fn.hints.get(reg)

    def is_unused_callee_saved(self, register: PhysReg) -> bool:
        return bool(register.mask & self.callee_saved) and self.matrix.is_empty(register)

    # The queue

    def waiting(self, reg: VirtReg) -> Waiting:
        interval, reg_class = self.intervals[reg], self.classes[reg]
        stage = self.stages[reg] = self.stages.get(reg) or Stage.ASSIGN
        size = interval.size
        is_local = (
            stage is Stage.ASSIGN
            and size > 0
            and interval.only_block is not None
            and not reg_class.always_global
            and size // SPACING <= 2 * self.capacity(reg_class)
        )
        distance = (self.editor.slots.last.number - interval.start.entry.number) // 4 if size else 0
        prefers = self.register_of(self.simple_hint(reg)) is not None
        return Waiting(reg, reg_class, stage, size, is_local, distance, prefers)

    def enqueue(self, reg: VirtReg) -> None:
        if reg in self.register_map or not self.owns(reg):
            return
        waiting = self.waiting(reg)
        priority = self.policies.priority(waiting)
        heappush(self._queue, (-priority, reg.number, reg))  # Ties go to the lower number.
        self.emit(Queued(waiting, priority))

    def dequeue(self) -> VirtReg | None:
        """The next range, passing over any that lost its last instruction while it waited."""
        while self._queue:
            priority, _, reg = heappop(self._queue)
            if self.editor.is_used(reg) and reg not in self.register_map:
                self.emit(Dequeued(reg, self.stages[reg], -priority))
                return reg
        return None
