"""Takes a register apart into *webs*: the values of its dwords that operands tie together.

Each web gets a register that is no wider than it needs. One dword that is reloaded for one read is
then free to go anywhere, and not only back into its tuple.
"""

from collections import defaultdict
from collections.abc import Iterator

from amdgpu_ra.analysis.intervals import LiveInterval, LiveRange, is_join
from amdgpu_ra.analysis.liveness import slot_of
from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.instruction import TIED, UNDEF, RegOperand, VirtReg
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.events import IntervalChanged
from amdgpu_ra.search.parts import class_of, sub_of

Node = tuple[int, Slot]
"""A dword and one of its values. A read of nothing has the instruction's own slot."""


class Webs:
    def __init__(self, editor: Editor, reg: VirtReg) -> None:
        interval = editor.compute(reg)
        self.ranges = {
            dword: live
            for lanes, live in interval.parts.items()
            for dword in range(reg.width)
            if lanes >> 2 * dword & 1
        }
        self._leaders: dict[Node, Node] = {}
        for dword, live in self.ranges.items():
            for value in filter(is_join, live.values()):
                ends = map(editor.slots.end, editor.cfg.predecessors[value.entry.block])
                sources = filter(None, map(live.value_before, ends))
                self._unite([(dword, each) for each in (value, *sources)])
        for entry in editor.references(reg):
            operands = [each for each in entry.code.regs if each.reg is reg]
            for operand in operands:
                self._unite(list(self.nodes(entry, operand)))
            tied = [each for each in operands if each.flags & TIED]
            self._unite([node for each in tied for node in self.nodes(entry, each)])

    def nodes(self, entry: Entry, operand: RegOperand) -> Iterator[Node]:
        for dword in _dwords(operand):
            if operand.is_def:
                yield dword, slot_of(operand, entry)
            else:
                live = self.ranges.get(dword)
                yield dword, (live and live.value_at(entry.base)) or entry.base

    def of(self, entry: Entry, operand: RegOperand) -> Node:
        return self._leader(next(self.nodes(entry, operand)))

    def is_live(self, web: Node, slot: Slot) -> bool:
        values = ((dword, live.value_at(slot)) for dword, live in self.ranges.items())
        return any(value and self._leader((dword, value)) == web for dword, value in values)

    def _leader(self, node: Node) -> Node:
        while (above := self._leaders.get(node, node)) != node:
            self._leaders[node] = self._leaders.get(above, above)
            node = above
        return node

    def _unite(self, nodes: list[Node]) -> None:
        for node in nodes[1:]:
            self._leaders[self._leader(node)] = self._leader(nodes[0])


def separate_webs(editor: Editor, reg: VirtReg) -> None:
    webs, entries = Webs(editor, reg), editor.references(reg)
    members: dict[Node, list[RegOperand]] = defaultdict(list)
    for entry in entries:
        for operand in entry.code.regs:
            if operand.reg is reg:
                members[webs.of(entry, operand)].append(operand)
    homes = {web: _new_register(editor, reg, operands) for web, operands in members.items()}

    for entry in entries:

        def moved(operand: RegOperand, entry: Entry = entry) -> RegOperand:
            web, dwords = webs.of(entry, operand), _dwords(operand)
            new, first = homes[web]
            sub = sub_of(dwords.start - first, len(dwords)) if len(dwords) < new.width else None
            flags = operand.flags
            if operand.is_def and not sub:
                flags &= ~UNDEF
            elif operand.is_def and not webs.is_live(web, entry.base):
                flags |= UNDEF
            return RegOperand(new, flags, sub, operand.with_reg(new).suffix)

        editor.replace(entry, entry.code.changing(reg, moved))
    editor.intervals[reg] = LiveInterval(reg, LiveRange())
    editor.trace.append(IntervalChanged(reg, None))
    for new, _ in homes.values():
        editor.refresh(new)


def _dwords(operand: RegOperand) -> range:
    first = operand.sub.offset // 2 if operand.sub else 0
    return range(first, first + operand.lanes.bit_count() // 2)


def _new_register(editor: Editor, reg: VirtReg, operands: list[RegOperand]) -> tuple[VirtReg, int]:
    """A register for these operands, and the dword of `reg` that it begins at."""
    whole, spans = editor.fn.classes[reg], list(map(_dwords, operands))
    first, stop = min(each.start for each in spans), max(each.stop for each in spans)
    narrow = class_of(whole, first, stop - first)
    if narrow and all(
        sub_of(each.start - first, len(each)) for each in spans if len(each) < stop - first
    ):
        return editor.create_register(narrow, reg), first
    return editor.create_register(whole, reg), 0
