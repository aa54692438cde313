"""Events: what a pass did and why, as data.

A pass appends events to a trace. Some of them are *edits*, which between them say everything that
happened to the function, so `replay` can rebuild the pass's output from its input.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from amdgpu_ra.ir.function import CERTAIN, Block, Function, LiveIns
from amdgpu_ra.ir.instruction import Instruction, Register, VirtReg
from amdgpu_ra.target.classes import RegClass


@dataclass(frozen=True, slots=True)
class Event:
    """Something that a pass did or decided."""


class Trace(list[Event]):
    """Events in the order they happened."""

    def of[E: Event](self, kind: type[E]) -> list[E]:
        """The events of one kind, such as `trace.of(Evicted)`."""
        return [event for event in self if isinstance(event, kind)]

    def __repr__(self) -> str:
        return f"<trace of {len(self)} events>"


@dataclass(frozen=True, slots=True)
class PassStarted(Event):
    """What follows, up to the next of these, is the work of one pass."""

    name: str


@dataclass(frozen=True, slots=True)
class Inserted(Event):
    """An instruction was added after the one with id `after`, or first in the block if None."""

    instruction: Instruction
    block: int
    after: int | None


@dataclass(frozen=True, slots=True)
class Replaced(Event):
    """The instruction with this one's id now reads like this."""

    instruction: Instruction


@dataclass(frozen=True, slots=True)
class Removed(Event):
    """An instruction was deleted."""

    instruction: Instruction


@dataclass(frozen=True, slots=True)
class Edit(Event):
    """A change to anything but the instructions. Passes make it by calling `apply`."""

    def apply(self, fn: Function) -> None:
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class RegisterCreated(Edit):
    """A new virtual register took over part of `parent`, which goes back to `original`."""

    reg: VirtReg
    reg_class: RegClass
    parent: VirtReg | None
    original: VirtReg
    whole_wave: bool = False

    def apply(self, fn: Function) -> None:
        fn.classes[self.reg] = self.reg_class
        if self.whole_wave:
            fn.whole_wave |= {self.reg}


@dataclass(frozen=True, slots=True)
class ClassChanged(Edit):
    """A register's class was widened or narrowed."""

    reg: VirtReg
    old: RegClass
    new: RegClass

    def apply(self, fn: Function) -> None:
        fn.classes[self.reg] = self.new


@dataclass(frozen=True, slots=True)
class Hinted(Edit):
    """The registers that `reg` is copied from or to, the most valuable first."""

    reg: VirtReg
    hints: tuple[Register, ...]

    def apply(self, fn: Function) -> None:
        fn.hints[self.reg] = self.hints[0]


@dataclass(frozen=True, slots=True)
class RegistersDropped(Edit):
    """No virtual register is left."""

    def apply(self, fn: Function) -> None:
        fn.classes, fn.hints, fn.whole_wave = {}, {}, frozenset()


@dataclass(frozen=True, slots=True)
class LiveInsSet(Edit):
    """The physical registers that hold a value when a block is entered."""

    block: int
    live_ins: LiveIns

    def apply(self, fn: Function) -> None:
        fn.blocks[self.block].live_ins = self.live_ins


@dataclass(frozen=True, slots=True)
class FieldSet(Edit):
    """A value in the function's YAML changed: `key` at the top, or within `section`."""

    section: str | None
    key: str
    value: Any

    def apply(self, fn: Function) -> None:
        if self.section is None:
            fn.fields[self.key] = self.value
        else:
            fn.fields[self.section] = (fn.fields.get(self.section) or {}) | {self.key: self.value}


@dataclass(frozen=True, slots=True)
class SlotCreated(Edit):
    """Scratch memory was set aside for a spilled value."""

    slot: int
    size: int
    for_sgprs: bool

    def apply(self, fn: Function) -> None:
        entry = {
            "id": str(self.slot),
            "type": "spill-slot",
            "size": str(self.size),
            "alignment": str(min(self.size, 4)),
            "stack-id": "sgpr-spill" if self.for_sgprs else "default",
        }
        fn.fields["stack"] = [*fn.stack, entry]


@dataclass(frozen=True, slots=True)
class SuccessorsSet(Edit):
    """Where a block can go next, each with its probability."""

    block: int
    successors: tuple[tuple[int, int], ...]

    def apply(self, fn: Function) -> None:
        fn.blocks[self.block].successors = dict(self.successors)


@dataclass(frozen=True, slots=True)
class BlocksSplit(Edit):
    """A new block begins at each of these instructions, and all blocks are numbered afresh."""

    starts: frozenset[int]

    def apply(self, fn: Function) -> None:
        blocks: list[Block] = []
        moved, last_pieces = {}, []
        for old in fn.blocks:
            moved[old.index] = len(blocks)
            blocks.append(Block(len(blocks), old.label, {}, old.live_ins, [], old.line))
            for each in old.instructions:
                if each.id in self.starts:
                    blocks[-1].successors = {len(blocks): CERTAIN}
                    blocks.append(Block(len(blocks), line=each.line))
                blocks[-1].instructions.append(each)
            last_pieces.append(blocks[-1])
        names = {f"%bb.{old}": f"%bb.{new}" for old, new in moved.items()}
        for old, piece in zip(fn.blocks, last_pieces, strict=True):
            piece.successors = {moved[to]: odds for to, odds in old.successors.items()}
            piece.instructions = [
                each.with_operands(names.get(str(op), op) for op in each.operands)
                if each.opcode.is_terminator
                else each
                for each in piece.instructions
            ]
        fn.blocks = blocks


def replay(fn: Function, events: Iterable[Event]) -> Function:
    """What `fn` looks like after these events. Any prefix of a trace will do."""
    since_split: list[Event] = []
    for event in events:
        if isinstance(event, BlocksSplit):
            fn, since_split = _replay_within_blocks(fn, since_split), []
            event.apply(fn)
        else:
            since_split.append(event)
    return _replay_within_blocks(fn, since_split)


def _replay_within_blocks(fn: Function, events: Iterable[Event]) -> Function:
    fn = fn.copy()
    current = {each.id: each for each in fn.instructions()}
    # Where each inserted instruction goes: after an id, or at the top of a block.
    followers: dict[tuple[int, int | None], list[int]] = {}
    for event in events:
        if isinstance(event, Inserted):
            followers.setdefault((event.block, event.after), []).append(event.instruction.id)
            current[event.instruction.id] = event.instruction
        elif isinstance(event, Replaced):
            current[event.instruction.id] = event.instruction
        elif isinstance(event, Removed):
            del current[event.instruction.id]
        elif isinstance(event, Edit):
            event.apply(fn)

    def in_order(block: int, ids: list[int | None]) -> Iterator[Instruction]:
        pending = ids[::-1]
        while pending:
            id = pending.pop()
            if id in current:
                yield current[id]
            pending += followers.get((block, id), ())  # The latest arrival sits nearest.

    for block in fn.blocks:
        ids = [None, *(each.id for each in block.instructions)]
        block.instructions = list(in_order(block.index, ids))
    return fn
