"""Changes a function while keeping its slot indexes and references current, and records it all."""

from collections.abc import Callable, Iterable
from itertools import count

from amdgpu_ra.analysis.frequency import block_frequencies
from amdgpu_ra.analysis.intervals import LiveInterval, is_join
from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.function import INFO, Function
from amdgpu_ra.ir.instruction import (
    DEAD,
    UNDEF,
    Instruction,
    Operand,
    Register,
    RegOperand,
    VirtReg,
)
from amdgpu_ra.regalloc.events import IntervalChanged
from amdgpu_ra.target.classes import RegClass
from amdgpu_ra.target.opcodes import opcode
from amdgpu_ra.target.registers import units_of
from amdgpu_ra.trace import (
    ClassChanged,
    Edit,
    FieldSet,
    Inserted,
    RegisterCreated,
    Removed,
    Replaced,
    SlotCreated,
    Trace,
)


class Editor(Liveness):
    """Works on a copy of a function, and lasts for all the passes that run on it."""

    def __init__(self, fn: Function) -> None:
        super().__init__(fn.copy())
        self.trace = Trace()
        self.frequencies = block_frequencies(fn, self.cfg)
        self.written_units = units_of(reg for reg, entries in self.writers.items() if entries)
        """The physical units that the function itself writes."""
        self.parents: dict[VirtReg, VirtReg] = {}
        # What one greedy run leaves for the next.
        self.hints: dict[VirtReg, tuple[Register, ...]] = {r: (h,) for r, h in fn.hints.items()}
        self.unspillable: set[VirtReg] = set()
        self.split_copies: set[int] = set()
        """The ids of the copies that splitting has inserted."""
        self.slot_spans: dict[int, list[tuple[Slot, Slot]]] = {}
        """Where each spill slot holds a value."""
        ids = (part.id for each in fn.instructions() for part in each.parts)
        names = (int(reg.name) for reg in fn.classes if reg.name.isdecimal())
        self._ids = count(max(ids, default=0) + 1)
        self._names = count(max(names, default=-1) + 1)
        self._slots = count(max((int(each["id"]) for each in fn.stack), default=-1) + 1)

    def function(self) -> Function:
        """The function as it now stands."""
        fn = self.fn.copy()
        for block in fn.blocks:
            block.instructions = list(self.slots.starts[block.index].notes)
            for entry in self.slots.in_block(block.index):
                block.instructions += (entry.code, *entry.notes)
        return fn

    def continued(self, fn: Function) -> Editor:
        """An editor that analyses `fn` afresh, and carries on this one's trace and ids."""
        fresh = Editor(fn)
        fresh.trace, fresh._ids = self.trace, self._ids
        return fresh

    def apply(self, edit: Edit) -> None:
        edit.apply(self.fn)
        self.trace.append(edit)

    def set_info(self, key: str, value: object) -> None:
        if self.fn.info.get(key) != value:
            self.apply(FieldSet(INFO, key, value))

    def relative(self, frequency: float) -> float:
        """A frequency, or a sum of them, in runs of the entry block."""
        return frequency / self.frequencies[0]

    def runs_of(self, block: int) -> float:
        """How often a block runs for one run of the entry: the cost of an instruction in it."""
        return self.relative(self.frequencies[block])

    # Instructions

    def build(self, name: str, operands: Iterable[Operand], tail: str = "") -> Instruction:
        return Instruction(self.new_id(), opcode(name), operands, "", tail)

    def new_id(self) -> int:
        return next(self._ids)

    def insert_before(self, entry: Entry, instruction: Instruction, late: bool = False) -> Entry:
        """Before a block's start means at the end of the block above.

        Deleted instructions leave gaps, and `late` takes the index after them and not before.
        """
        above = self.slots.preceding(entry)
        new = self.slots.insert_after(entry.previous if late else above, instruction)
        after = above.notes[-1] if above.notes else above.instruction
        self.trace.append(Inserted(instruction, new.block, after.id if after else None))
        self.note(new, instruction.regs)
        return new

    def insert_after(self, entry: Entry, instruction: Instruction, late: bool = False) -> Entry:
        return self.insert_before(self.slots.following(entry), instruction, late)

    def replace(self, entry: Entry, instruction: Instruction) -> None:
        """The new instruction takes over the old one's id, line and index."""
        old = entry.code
        kept = {(each.reg, each.is_def) for each in instruction.regs}
        if instruction.id != old.id:
            kept.clear()  # Its references are new ones, and go to the ends of their lists.
            code, operands = instruction.opcode, instruction.operands
            instruction = Instruction(
                old.id, code, operands, instruction.flags, instruction.tail, old.line
            )
        self._forget(entry, [each for each in old.regs if (each.reg, each.is_def) not in kept])
        self.note(entry, instruction.regs)
        self.overwrite(entry, instruction)

    def overwrite(self, entry: Entry, instruction: Instruction) -> None:
        """As `replace`, for a caller that sees to the references itself."""
        entry.instruction = instruction
        self.trace.append(Replaced(instruction))

    def remove(self, entry: Entry) -> None:
        self.trace.append(Removed(entry.code))
        self._forget(entry, entry.code.regs)
        self.slots.preceding(entry).notes += entry.notes
        entry.instruction, entry.notes = None, ()

    def _forget(self, entry: Entry, operands: Iterable[RegOperand]) -> None:
        for operand in operands:
            (self.writers if operand.is_def else self.readers)[operand.reg].pop(entry, None)

    def flag_results(self, entry: Entry, reg: VirtReg, flag: int) -> None:
        def lacks(each: RegOperand) -> bool:
            applies = each.is_def and (flag != UNDEF or each.sub is not None)
            return applies and not each.flags & flag

        if any(each.reg is reg and lacks(each) for each in entry.code.parts[0].regs):
            flagged = entry.code.changing(reg, lambda op: op.with_flags(flag) if lacks(op) else op)
            self.overwrite(entry, flagged)

    # Registers and slots

    def create_register(
        self,
        reg_class: RegClass,
        parent: VirtReg | None = None,
        original: VirtReg | None = None,
        whole_wave: bool = False,
    ) -> VirtReg:
        reg = VirtReg(len(self.fn.classes), str(next(self._names)), (1 << reg_class.units) - 1)
        whole_wave |= parent in self.fn.whole_wave
        self.apply(RegisterCreated(reg, reg_class, parent, original or reg, whole_wave))
        if parent:
            self.parents[reg] = parent
        return reg

    def set_class(self, reg: VirtReg, reg_class: RegClass) -> None:
        if reg_class is not self.fn.classes[reg]:
            self.apply(ClassChanged(reg, self.fn.classes[reg], reg_class))

    def create_slot(self, size: int, for_sgprs: bool) -> int:
        slot = next(self._slots)
        self.apply(SlotCreated(slot, size, for_sgprs))
        return slot

    # Intervals

    def refresh(
        self, reg: VirtReg, parent: LiveInterval | None = None, within_parent: bool = False
    ) -> LiveInterval:
        """Compute the interval again after an edit. The options are those of `compute`."""
        interval = self.intervals[reg] = self.compute(reg, parent, within_parent)
        self.trace.append(IntervalChanged(reg, interval if interval.main else None))
        self.flag_dead_results(interval)
        return interval

    def flag_dead_results(self, interval: LiveInterval) -> list[Entry]:
        """Mark the writes that have nothing to keep. Mark and give those that nothing reads."""
        dead = []
        for start, end, value in interval.main:
            if start is value and not is_join(value):
                if interval.subranges and not interval.main.value_before(value):
                    self.flag_results(value.entry, interval.reg, UNDEF)
                if end is value.entry.dead:
                    self.flag_results(value.entry, interval.reg, DEAD)
                    dead.append(value.entry)
        return dead

    def separate(self, reg: VirtReg, original: VirtReg | None = None) -> list[VirtReg]:
        """Give each unconnected part of a range, but the first, a register of its own."""
        interval = self.intervals[reg]
        _, *others = self.components(interval) or [[]]
        if not others:
            return []
        clones = [self.create_register(self.fn.classes[reg], reg, original) for _ in others]
        owners = {
            value: new for new, values in zip(clones, others, strict=True) for value in values
        }

        def owner(operand: RegOperand, entry: Entry) -> VirtReg:
            if operand.reads:
                return owners.get(interval.main.value_at(entry.base) or entry.base, reg)
            return owners.get(entry.reg) or owners.get(entry.early, reg)

        self.rename(reg, owner)
        for each in (reg, *clones):
            self.refresh(each, interval, within_parent=True)
        return clones

    def rename(self, reg: VirtReg, choose: Callable[[RegOperand, Entry], VirtReg]) -> None:
        """Put another register in each operand that names `reg`.

        Results go first, newest first, as in LLVM. That sets the order of the new registers'
        references, and through it the numbers of the registers that spilling them makes.
        """
        for results, entries in ((True, reversed(self.writers[reg])), (False, self.readers[reg])):
            for entry in list(entries):
                operands = tuple(
                    each.with_reg(new)
                    if isinstance(each, RegOperand)
                    and each.reg is reg
                    and each.is_def == results
                    and (new := choose(each, entry)) is not reg
                    else each
                    for each in entry.code.operands
                )
                if operands != entry.code.operands:
                    self.replace(entry, entry.code.with_operands(operands))
