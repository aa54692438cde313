"""Writes the stores and reloads of a spill plan into the code.

A reload writes the very lanes that were stored, so the range just gets a hole. The stretches that
this leaves unconnected then get registers of their own.
"""

from collections import defaultdict

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import UNDEF, Instruction, RegOperand, VirtReg
from amdgpu_ra.regalloc import remat
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.spill.code import access
from amdgpu_ra.search.gaps import Gap
from amdgpu_ra.search.parts import Layout, Part, class_of, lanes_of, sub_of
from amdgpu_ra.search.webs import separate_webs


def write_spill_code(allocation: Allocation, layout: Layout, gaps: list[Gap]) -> None:
    editor, entries = allocation.editor, layout.points.entries
    by_part: dict[Part, list[Gap]] = defaultdict(list)
    for gap in gaps:
        by_part[gap.part].append(gap)
    slots = {
        part: editor.create_slot(4 * part.width, allocation.name == "sgpr")
        for part, own in by_part.items()
        if not all(gap.recomputes for gap in own)
    }
    for part, slot in slots.items():
        editor.slot_spans[slot] = allocation.intervals[part.reg].main.spans()
    inputs = dict.fromkeys(reg for gap in gaps for reg in gap.inputs())

    # Reloads go in first, so that a store in the same place comes before them.
    optional: dict[VirtReg, list[tuple[Entry, Part]]] = defaultdict(list)
    for part, own in by_part.items():
        for at in sorted({at for gap in own for at in gap.reloads}):
            if part.source and any(gap.recomputes and at in gap.reloads for gap in own):
                code = _recomputation(allocation, part.reg, part.source)
            else:
                code = _access(allocation, part, slots[part], entries[at], is_store=False)
            optional[part.reg].append((editor.insert_before(entries[at], code), part))
        optional[part.reg] += [(part.source, part)] if part.source else []
    for part, slot in slots.items():
        for at in _store_sites(by_part[part]):
            code = _access(allocation, part, slot, entries[at], is_store=True)
            editor.insert_after(entries[at], code)

    for reg, writers in optional.items():
        _remove_unread(allocation, reg, writers)
    for reg in optional:
        separate_webs(editor, reg)
    for reg in filter(editor.is_used, inputs):
        editor.refresh(reg)


def _store_sites(gaps: list[Gap]) -> list[int]:
    """Where another gap has the part in memory already, a store would only bring it back."""
    out = 0
    for gap in gaps:
        out |= gap.freed
    return sorted({at for gap in gaps for at in gap.stores if not out >> 2 * at + 1 & 1})


def _access(
    allocation: Allocation, part: Part, slot: int, beside: Entry, is_store: bool
) -> Instruction:
    reg = part.reg
    of_class = class_of(allocation.classes[reg], part.first, part.width)
    assert of_class
    code = access(allocation.editor, reg, of_class, slot, is_store, remat.debug_location(beside))
    sub = sub_of(part.first, part.width) if part.width < reg.width else None
    return code.changing(reg, lambda each: RegOperand(reg, each.flags, sub))


def _recomputation(allocation: Allocation, reg: VirtReg, source: Entry) -> Instruction:
    code = remat.repeat(allocation, source, reg)
    return code.changing(reg, lambda each: each.with_flags(drop=UNDEF))


def _remove_unread(allocation: Allocation, reg: VirtReg, writers: list[tuple[Entry, Part]]) -> None:
    """A reload, or the first computation of a value, may be overtaken by a later one."""
    interval = allocation.editor.compute(reg)
    for entry, part in writers:
        if not interval.lanes_at(entry.dead) & lanes_of(part.first, part.width):
            allocation.editor.remove(entry)
