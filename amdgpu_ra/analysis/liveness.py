"""Live intervals for a whole function, and the lists of references that they are built from."""

from collections import defaultdict
from collections.abc import Iterable

from amdgpu_ra.analysis import phis
from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.analysis.intervals import LiveInterval, LiveRange, is_join
from amdgpu_ra.analysis.ranges import build_range
from amdgpu_ra.analysis.slots import Entry, Slot, SlotIndexes
from amdgpu_ra.errors import MirError
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import (
    EARLY_CLOBBER,
    TIED,
    UNDEF,
    Instruction,
    Register,
    RegOperand,
    VirtReg,
)
from amdgpu_ra.target.registers import PhysReg, preserved_by

Entries = dict[Entry, None]
"""A set that keeps its order."""


class Liveness:
    """Slot indexes, references and live intervals. `intervals[reg]` is the usual way in."""

    def __init__(self, fn: Function) -> None:
        self.fn = fn
        self.cfg = ControlFlow(fn)
        self.slots = SlotIndexes(fn)
        self.writers: dict[Register, Entries] = defaultdict(dict)
        self.readers: dict[Register, Entries] = defaultdict(dict)
        """The instructions that name each register as an input, `undef` ones too."""
        self.calls: list[tuple[Slot, int]] = []
        """Where each call is, with the units that survive it."""
        for entry in self.slots:
            if instruction := entry.instruction:
                self.note(entry, instruction.regs)
                self._note_call(entry, instruction)
        self.has_phis = any(each.opcode.name == "PHI" for each in fn.instructions())
        self.intervals = {reg: self.compute(reg) for reg in fn.classes if self.is_used(reg)}
        for interval in self.intervals.values():
            self._require_written(interval)

    def note(self, entry: Entry, operands: Iterable[RegOperand]) -> None:
        for operand in operands:
            (self.writers if operand.is_def else self.readers)[operand.reg][entry] = None

    def _note_call(self, entry: Entry, instruction: Instruction) -> None:
        """Whatever has a register mask counts as a call."""
        for operand in instruction.operands[instruction.opcode.operand_count :]:
            if isinstance(operand, str) and (kept := preserved_by(operand)) is not None:
                self.calls.append((entry.reg, kept))

    def is_used(self, reg: Register) -> bool:
        return bool(self.writers.get(reg) or self.readers.get(reg))

    def references(self, reg: Register) -> list[Entry]:
        """Each instruction that names `reg`, in LLVM's order: writes newest first, then reads."""
        return list(dict.fromkeys(reversed(self.writers[reg])) | self.readers[reg])

    def compute(
        self, reg: VirtReg, parent: LiveInterval | None = None, within_parent: bool = False
    ) -> LiveInterval:
        """The interval of `reg` as the code now stands, with subranges as fine as `parent`'s.

        A spill reads a whole tuple, dead lanes too. `within_parent` keeps those lanes dead.
        """
        masks = parent.subranges if parent else {}
        accesses = [
            (operand, slot_of(operand, entry))
            for entry in self.writers[reg] | self.readers[reg]
            for operand in entry.code.regs
            if operand.reg is reg and (operand.is_def or operand.reads)
        ]
        build = phis.build_range_to_edges if self.has_phis else build_range
        if self.has_phis:
            accesses = phis.move_reads(accesses, self.slots)
        writes = [slot for operand, slot in accesses if operand.is_def]
        reads = [slot for operand, slot in accesses if operand.reads]
        main = build(writes, reads, (), self.slots, self.cfg)
        if not masks and not any(operand.sub for operand, _ in accesses):
            return LiveInterval(reg, main)

        subranges = {}
        for lanes in _partition({*masks, *(operand.lanes for operand, _ in accesses)}):
            writes, reads, voids = [], [], []
            for operand, slot in accesses:
                if operand.lanes & lanes:
                    (writes if operand.is_def else reads).append(slot)
                elif operand.is_def and operand.flags & UNDEF:
                    voids.append(slot)
            if parent and masks and within_parent:
                reads = [slot for slot in reads if parent.lanes_at(slot.entry.base) & lanes]
            if writes:
                subranges[lanes] = build(writes, reads, voids, self.slots, self.cfg)
        return LiveInterval(reg, main, subranges)

    def fixed_range(self, named: Iterable[PhysReg], unit: int) -> LiveRange:
        """Where the code itself keeps a value in a unit, through any of the `named` registers."""
        writes: list[Slot] = []
        reads: list[Slot] = []
        if any(reg.mask >> unit & 1 for reg, _ in self.fn.blocks[0].live_ins):
            writes.append(self.slots.start(0))
        for reg in named:
            for entry in self.references(reg):
                for operand in entry.code.regs:
                    if operand.reg is reg and (operand.is_def or operand.reads):
                        (writes if operand.is_def else reads).append(slot_of(operand, entry))
        return build_range(list(dict.fromkeys(writes)), reads, (), self.slots, self.cfg)

    def components(self, interval: LiveInterval) -> list[list[Slot]]:
        """Group the values that must share a register: through a join, a tie or a partial write."""
        main = interval.main
        group = {value: [value] for value in main.values()}
        for value in list(group) if len(group) > 1 else ():
            if is_join(value):
                blocks = self.cfg.predecessors[value.entry.block]
                sources = [main.value_before(self.slots.end(block)) for block in blocks]
            else:
                sources = [main.value_before(value)]
            for source in sources:
                if source is not None and group[source] is not group[value]:
                    small, large = sorted((group[source], group[value]), key=len)
                    large += small
                    group.update(dict.fromkeys(small, large))
        return list({id(each): each for each in group.values()}.values())

    def _require_written(self, interval: LiveInterval) -> None:
        """Refuse a read that no write reaches."""
        reg, main = interval.reg, interval.main
        if len(main) == 1 and not interval.subranges:
            start, end, _ = main[0]
            if all(start < entry.reg <= end for entry in self.readers[reg]):
                return
        for entry in self.writers[reg] | self.readers[reg]:
            if main.segment_at(entry.base) or entry.block not in self.cfg.rank:
                continue
            if entry.code.opcode.name == "PHI":
                self._require_incoming(interval, entry)
                continue
            for operand in entry.code.regs:
                if operand.reg is reg and operand.reads:
                    cause = f"{reg} is read here, but nothing has written it yet"
                    if operand.is_def:
                        cause = (
                            f"the first write to part of {reg} must say `undef {reg}.{operand.sub}`"
                        )
                    raise MirError(self.fn.source, entry.code.line, cause)

    def _require_incoming(self, interval: LiveInterval, entry: Entry) -> None:
        for operand, block in entry.code.incoming():
            is_read = operand.reg is interval.reg and operand.reads and block in self.cfg.rank
            if is_read and not interval.main.value_before(self.slots.end(block)):
                cause = f"{interval.reg} is to come from bb.{block}, but has no value at its end"
                raise MirError(self.fn.source, entry.code.line, cause)


def slot_of(operand: RegOperand, entry: Entry) -> Slot:
    """Where an operand is written or read. One tied to an early-clobber result is early."""
    if operand.flags & (EARLY_CLOBBER | TIED):
        if operand.flags & EARLY_CLOBBER:
            return entry.early
        both = EARLY_CLOBBER | TIED
        if not operand.is_def and any(each.flags & both == both for each in entry.code.regs):
            return entry.early
    if operand.is_def and (members := entry.code.members):
        # A bundle writes a register once, as early as its header says.
        for each in members[0].regs:
            if each.reg is operand.reg and each.flags & EARLY_CLOBBER:
                return entry.early
    return entry.reg


def _partition(masks: set[int]) -> list[int]:
    """The coarsest groups of lanes that no mask cuts through."""
    parts: list[int] = []
    for mask in sorted(masks):
        rest = mask & ~sum(parts)
        parts = [piece for part in parts for piece in (part & mask, part & ~mask) if piece]
        if rest:
            parts.append(rest)
    return sorted(parts)
