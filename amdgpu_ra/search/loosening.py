"""Copies that make packing easier: the lanes of a tuple live apart, or a range steps aside.

A copy of some lanes onto themselves is a new value, and so begins a new web. Wherever the packing
can put both webs in one place after all, the copy vanishes again.
"""

from amdgpu_ra.ir.instruction import DEF, RegOperand, VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.remat import debug_location
from amdgpu_ra.search.parts import Layout, Part, find_parts, lanes_of, sub_of
from amdgpu_ra.search.webs import separate_webs

NEAR = 4
"""Lanes that are wanted again within this many entries may as well stay where they are."""


Cut = tuple[Part, int, bool]
"""A part, the number of an entry, and whether the copy goes after it."""


def loosen(allocation: Allocation, regs: list[VirtReg]) -> bool:
    """Loosen those of `regs` that gain by it, and say whether there were any."""
    layout = Layout(allocation)
    parts = find_parts(allocation, layout, by_lanes=True, regs=regs)
    return _make(allocation, layout, [cut for part in parts for cut in _cuts(layout, part)])


def step_aside(allocation: Allocation, stuck: dict[tuple[int, int], list[VirtReg]]) -> bool:
    """Let ranges move just before a stretch of points in one block, and move back after it."""
    layout, cuts = Layout(allocation), []
    regs = list(dict.fromkeys(reg for each in stuck.values() for reg in each))
    parts = find_parts(allocation, layout, by_lanes=True, regs=regs)
    for (start, stop), passing in stuck.items():
        for at, after in ((start // 2, False), ((stop - 1) // 2, True)):
            if layout.is_in_body(at) and layout.points.entries[at].block not in layout.closed:
                live = (part for part in parts if part.live >> 2 * at + 2 * after & 1)
                cuts += [(part, at, after) for part in live if part.reg in passing]
    return _make(allocation, layout, list(dict.fromkeys(cuts)))


def _make(allocation: Allocation, layout: Layout, cuts: list[Cut]) -> bool:
    editor = allocation.editor
    for part, at, after in cuts:
        entry = layout.points.entries[at]
        sub = sub_of(part.first, part.width) if part.width < part.reg.width else None
        operands = RegOperand(part.reg, DEF, sub), RegOperand(part.reg, 0, sub)
        insert = editor.insert_after if after else editor.insert_before
        insert(entry, editor.build("COPY", operands, debug_location(entry)))
    for reg in dict.fromkeys(part.reg for part, _, _ in cuts):
        separate_webs(editor, reg)
    return bool(cuts)


def _cuts(layout: Layout, part: Part) -> list[Cut]:
    """Beside each instruction that names the part along with other lanes."""
    lanes, cuts = lanes_of(part.first, part.width), []
    for block, references in part.references.items():
        numbers = [each.at for each in references]
        for at in numbers if block not in layout.closed else ():
            operands = (
                each for each in layout.points.entries[at].code.regs if each.reg is part.reg
            )
            if not any(each.lanes & lanes and each.lanes & ~lanes for each in operands):
                continue
            if at in part.reads and not any(at - NEAR <= each < at for each in numbers):
                cuts.append((part, at, False))
            if part.live >> 2 * at + 2 & 1 and not any(at < each <= at + NEAR for each in numbers):
                cuts.append((part, at, True))
    return cuts
