"""Stack slot colouring: spill slots that are never in use together become one."""

import re
from dataclasses import dataclass

from amdgpu_ra.analysis.intervals import LiveRange, Segment
from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.instruction import KILL, Instruction
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.policies import f32
from amdgpu_ra.regalloc.spill.code import slot_access
from amdgpu_ra.trace import Event, FieldSet, PassStarted


@dataclass(frozen=True, slots=True)
class SlotsColoured(Event):
    """Each spill slot, busiest first, took the first place that was free whenever it is in use."""

    places: dict[int, int]
    bytes_before: int
    bytes_after: int


def colour_slots(editor: Editor) -> None:
    spans, editor.slot_spans = editor.slot_spans, {}
    if not spans:
        return
    editor.trace.append(PassStarted("stack-slot-coloring"))
    accesses = [
        (entry, found[0])
        for entry in editor.slots
        if entry.instruction and (found := slot_access(entry.instruction)) and found[0] in spans
    ]
    traffic = dict.fromkeys(sorted(spans), 0.0)
    for entry, slot in accesses:
        traffic[slot] = f32(traffic[slot] + f32(editor.runs_of(entry.block)))
    objects = {int(each["id"]): each for each in editor.fn.stack}
    places: dict[int, int] = {}
    for kind in {objects[slot]["stack-id"] for slot in spans}:
        alike = [slot for slot in traffic if objects[slot]["stack-id"] == kind]
        places |= _share({slot: spans[slot] for slot in sorted(alike, key=lambda s: -traffic[s])})
    if all(slot == place for slot, place in places.items()):
        return

    _resize(editor, places)
    for entry, slot in accesses:
        if places[slot] != slot:
            editor.overwrite(entry, _moved(entry.code, places[slot]))
    for entry, _ in accesses:
        _drop_round_trip(editor, entry)


def _resize(editor: Editor, places: dict[int, int]) -> None:
    """Make each place as large as the largest slot in it, and drop the slots that are left."""
    objects = {int(each["id"]): each for each in editor.fn.stack}
    sizes: dict[int, int] = {}
    for slot, place in places.items():
        sizes[place] = max(sizes.get(place, 0), int(objects[slot]["size"]))
    before = sum(int(objects[slot]["size"]) for slot in places)
    editor.trace.append(SlotsColoured(places, before, sum(sizes.values())))
    stack = [
        each | {"size": str(sizes[id]), "alignment": str(min(sizes[id], 4))}
        if id in sizes
        else each
        for id, each in objects.items()
        if id in sizes or id not in places
    ]
    editor.apply(FieldSet(None, "stack", stack))


def _share(spans: dict[int, list[tuple[Slot, Slot]]]) -> dict[int, int]:
    """First fit. The places are the slots' own numbers, used from the lowest up."""
    unused = sorted(spans, reverse=True)
    busy: dict[int, LiveRange] = {}
    places = {}
    for slot, mine in spans.items():
        free = (at for at, taken in busy.items() if not any(taken.overlaps(*span) for span in mine))
        places[slot] = place = next(free, unused[-1])
        if place not in busy:
            unused.pop()
        busy[place] = _union([*mine, *((start, end) for start, end, _ in busy.get(place, ()))])
    return places


def _union(spans: list[tuple[Slot, Slot]]) -> LiveRange:
    merged = LiveRange()
    for start, end in sorted(spans):
        if merged and start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(end, merged[-1].end))
        else:
            merged.append(Segment(start, end, start))
    return merged


def _moved(old: Instruction, slot: int) -> Instruction:
    operands = [old.operands[0], f"%stack.{slot}", *old.operands[2:]]
    tail = re.sub(r"%stack\.\d+", f"%stack.{slot}", old.tail)
    return Instruction(old.id, old.opcode, operands, old.flags, tail, old.line)


def _drop_round_trip(editor: Editor, load: Entry) -> None:
    """Sharing can leave a reload whose value goes straight back to the same place."""
    if load.instruction is None or (found := slot_access(load.code)) is None or found[1]:
        return
    store = editor.slots.following(load)
    if store.instruction and slot_access(store.code) == (found[0], True):
        stored = store.code.regs[0]
        if stored.reg is load.code.regs[0].reg:
            editor.remove(store)
            if stored.flags & KILL:
                editor.remove(load)
