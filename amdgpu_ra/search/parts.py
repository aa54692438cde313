"""Parts: the runs of a register's dwords that a plan sends to memory and back together."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from amdgpu_ra.analysis.points import Points, stretch
from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc import remat
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.split.prologue import after_prologue
from amdgpu_ra.target.classes import RegClass, find_class
from amdgpu_ra.target.registers import PhysReg, SubReg, register, subreg

_PLAIN = re.compile(r"([vas]gpr|[vas]reg|av)_\d+(_align2|_xm0|_xexec|_xnull)*")
_CLASS_NAMES = {"vgpr": ("vgpr", "vreg"), "agpr": ("agpr", "areg"), "av": ("av", "av")}
_EXEC = register("exec").mask


class Reference(NamedTuple):
    at: int
    """The number of the instruction's entry."""
    writes: bool


@dataclass(slots=True, eq=False)
class Part:
    reg: VirtReg
    first: int
    width: int
    live: int
    """The mask of where all its dwords are live."""
    reads: frozenset[int]
    writes: frozenset[int]
    source: Entry | None = None
    """The instruction that makes its only value, if that may be run again in place of a reload."""
    references: dict[int, list[Reference]] = field(default_factory=dict)
    """By block, in order."""


def lanes_of(first: int, width: int) -> int:
    return stretch(2 * first, 2 * (first + width))


def sub_of(first: int, width: int) -> SubReg | None:
    return subreg("_".join(f"sub{each}" for each in range(first, first + width)))


@cache
def class_of(whole: RegClass, first: int, width: int) -> RegClass | None:
    """The class of some dwords of `whole`, if they make a register of their own."""
    if width == whole.width:
        return whole
    if whole.kind == "sgpr":
        is_aligned = first % (4 if width > 2 else width) == 0
        return find_class(f"sgpr_{32 * width}") if is_aligned and sub_of(first, width) else None
    suffix = "_align2" if width > 1 and whole.name.endswith("_align2") else ""
    if (suffix and first % 2) or not sub_of(first, width):
        return None
    return find_class(f"{_CLASS_NAMES[whole.kind][width > 1]}_{32 * width}{suffix}")


class Layout:
    """Where spill code may go. Vector code runs only in the active lanes, so EXEC decides."""

    def __init__(self, allocation: Allocation) -> None:
        self.allocation, editor = allocation, allocation.editor
        self.points = points = Points(editor.slots)
        self.frequencies = [editor.relative(each) for each in editor.frequencies]
        self.cfg = editor.cfg
        blocks = range(len(editor.fn.blocks))
        bodies = [after_prologue(editor, block) for block in blocks]
        self.tops = [points.index[editor.slots.preceding(entry)] for entry in bodies]
        """For each block, the entry after which a store may go."""
        self.bottoms = [points.index[editor.slots.first_terminator(block)] for block in blocks]
        """For each block, the entry before which a reload may go."""
        self.closed = {block for block in blocks if block not in self.cfg.rank}
        """Blocks that take no reload or moved store: they never run, or end by waking lanes."""
        self.barriers = 0
        """Where EXEC changes other than by plain control flow. What is live there is left alone."""
        for at, entry in enumerate(points.entries if allocation.name != "sgpr" else ()):
            if entry.instruction and _writes_exec(entry):
                wakes = entry.code.opcode.name.startswith("S_OR_")
                if entry.code.opcode.is_terminator:
                    self.closed |= {entry.block} if wakes else set()
                elif not wakes or at > self.tops[entry.block]:
                    self.barriers |= 1 << 2 * at

    def can_recompute(self, source: Entry, at: int) -> bool:
        """Whether the inputs of `source` still have their values just before an entry."""
        slot = self.points.entries[at - 1].dead
        for operand in source.code.regs[1:]:
            if isinstance(operand.reg, PhysReg):
                masks_lanes = operand.reg.name == "exec" and self.allocation.name != "sgpr"
                if not masks_lanes and not remat.is_constant(self.allocation, operand.reg):
                    return False
            elif operand.reads:
                parts = self.allocation.intervals[operand.reg].parts
                for live in (live for lanes, live in parts.items() if lanes & operand.lanes):
                    if live.value_at(slot) is not live.value_at(source.base):
                        return False
        return True

    def is_in_body(self, at: int) -> bool:
        block = self.points.entries[at].block
        return self.tops[block] < at < self.bottoms[block]


def _writes_exec(entry: Entry) -> bool:
    # A copy that saves EXEC claims to write it too, but only so that nothing is moved past it.
    operands = entry.code.regs[:1] if entry.code.copy_operands() else entry.code.regs
    return any(op.is_def and isinstance(op.reg, PhysReg) and op.reg.mask & _EXEC for op in operands)


def find_parts(
    allocation: Allocation, layout: Layout, by_lanes: bool, regs: list[VirtReg] | None = None
) -> list[Part]:
    """The parts that a plan may move. Without `by_lanes`, tuples stay whole wherever they can."""
    parts = []
    for reg in allocation.classes if regs is None else regs:
        if allocation.editor.is_used(reg) and allocation.owns(reg) and _is_plain(allocation, reg):
            parts += _parts_of(allocation, layout, reg, by_lanes)
    for part in parts:
        for at in sorted(part.reads | part.writes):
            block = layout.points.entries[at].block
            part.references.setdefault(block, []).append(Reference(at, at in part.writes))
    return [
        part
        for part in parts
        if not part.live & layout.barriers and all(map(layout.is_in_body, part.reads | part.writes))
    ]


def _is_plain(allocation: Allocation, reg: VirtReg) -> bool:
    """It is of an ordinary class, is used in whole dwords, and is in no bundle."""
    halves = any(
        (lanes >> 2 * dword & 3) in (1, 2)
        for lanes in allocation.intervals[reg].parts
        for dword in range(reg.width)
    )
    bundled = any(entry.code.members for entry in allocation.editor.references(reg))
    return bool(_PLAIN.fullmatch(allocation.classes[reg].name)) and not halves and not bundled


def _parts_of(allocation: Allocation, layout: Layout, reg: VirtReg, by_lanes: bool) -> list[Part]:
    points, whole = layout.points, allocation.classes[reg]
    operands = [
        (points.index[entry], each)
        for entry in allocation.editor.references(reg)
        for each in entry.code.regs
        if each.reg is reg
    ]
    dwords = []
    for lanes, ranges in allocation.intervals[reg].parts.items():
        live = points.mask(ranges.spans())
        mine = [(at, each) for at, each in operands if each.lanes & lanes]
        writes = frozenset(at for at, each in mine if each.is_def)
        reads = frozenset(
            at for at, op in mine if op.reads and not op.is_def and live >> 2 * at & 1
        )
        source = _source(allocation, [points.entries[at] for at in writes])
        for first in range(reg.width):
            if lanes >> 2 * first & 1:
                dwords.append(Part(reg, first, 1, live, reads, writes, source))
    runs: list[list[Part]] = []
    for dword in sorted(dwords, key=lambda each: each.first):
        if runs and _belong_together(layout, runs[-1][-1], dword, by_lanes):
            runs[-1].append(dword)
        else:
            runs.append([dword])
    parts = []
    for run in runs:
        if class_of(whole, run[0].first, len(run)):
            parts.append(_joined(run))
        else:
            parts += run
    for part in parts:
        if part.source and part.source.code.regs[0].lanes != lanes_of(part.first, part.width):
            part.source = None
    return parts


def _belong_together(layout: Layout, one: Part, other: Part, by_lanes: bool) -> bool:
    """Neighbours that are written at about the same time, and read together."""
    if one.first + 1 != other.first or one.source is not other.source:
        return False
    if one.reads != other.reads:
        return not by_lanes and one.writes == other.writes
    apart = one.live ^ other.live
    return len(one.writes) == len(other.writes) and not any(
        apart >> start & 1 for start in (layout.points.block_starts if apart else ())
    )


def _joined(run: list[Part]) -> Part:
    first, live = run[0], run[0].live
    for each in run:
        live &= each.live
    reads = frozenset(at for each in run for at in each.reads if live >> 2 * at & 1)
    writes = frozenset(at for each in run for at in each.writes if live >> 2 * at + 1 & 1)
    return Part(first.reg, first.first, len(run), live, reads, writes, first.source)


def _source(allocation: Allocation, writers: list[Entry]) -> Entry | None:
    if len(writers) != 1 or not remat.is_repeatable(allocation, writers[0].code):
        return None
    result, *others = writers[0].code.regs
    assert isinstance(result.reg, VirtReg)
    is_simple = not any(each.is_def or each.reg is result.reg for each in others)
    return writers[0] if is_simple and allocation.policies.may_rematerialize(result.reg) else None
