"""Slot indexes: the positions that live ranges start and end at.

Each block start and each instruction has an *entry*, numbered in steps of 16. An entry has four
*slots*: `B` before the instruction, `e` where early-clobber results are written, `r` where inputs
die and other results are written, and `d` where an unused result dies.
"""

from collections.abc import Iterator

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction

SPACING = 16
_ROOM, _LEAST_ROOM = 1 << 28, 1 << 14


class Slot(list[int]):
    """A position, such as `48r`.

    It is a list of one sort key, which has the kind in its low two bits. Python compares lists
    quickly, and a key can change under the live ranges that hold the slot. LLVM's numbers are too
    close together to serve as keys: one insertion can move thousands of them.
    """

    __slots__ = ("entry",)
    entry: Entry
    __hash__ = object.__hash__  # type: ignore[assignment]

    @property
    def number(self) -> int:
        return self.entry.number + (self[0] & 3)

    @property
    def kind(self) -> str:
        return "Berd"[self[0] & 3]

    def __repr__(self) -> str:
        return f"{self.entry.number}{self.kind}"


class Entry:
    """A block's start, an instruction, or the gap that a deleted instruction left."""

    __slots__ = (
        "base",
        "block",
        "dead",
        "early",
        "id",
        "instruction",
        "next",
        "notes",
        "number",
        "previous",
        "reg",
    )
    previous: Entry
    next: Entry

    def __init__(self, number: int, key: int, block: int, instruction: Instruction | None) -> None:
        self.number = number
        self.block = block
        self.instruction = instruction
        self.id = instruction.id if instruction else None
        """That of its instruction, even after that is deleted. None for a block's start."""
        self.notes: tuple[Instruction, ...] = ()
        """The debug instructions that follow it. They get no index, so they change no decision."""
        self.base = base = Slot((key,))
        self.early = early = Slot((key + 1,))
        self.reg = reg = Slot((key + 2,))
        self.dead = dead = Slot((key + 3,))
        base.entry = early.entry = reg.entry = dead.entry = self

    @property
    def code(self) -> Instruction:
        """The instruction, for an entry that is known to have one."""
        assert self.instruction is not None
        return self.instruction

    def set_key(self, key: int) -> None:
        self.base[0], self.early[0], self.reg[0], self.dead[0] = range(key, key + 4)

    def __repr__(self) -> str:
        return f"{self.base} {self.instruction or ''}".rstrip()


class SlotIndexes:
    """A function's entries, as a linked list."""

    def __init__(self, fn: Function) -> None:
        self.starts: list[Entry] = []
        """Each block's first entry, and one more that ends the last block."""
        entries: list[Entry] = []

        def add(block: int, instruction: Instruction | None) -> None:
            entries.append(Entry(SPACING * len(entries), _ROOM * len(entries), block, instruction))

        for block in fn.blocks:
            add(block.index, None)
            self.starts.append(entries[-1])
            for instruction in block.instructions:
                if instruction.opcode.is_debug:
                    entries[-1].notes += (instruction,)
                else:
                    add(block.index, instruction)
        add(len(fn.blocks), None)
        self.starts.append(entries[-1])
        for entry, following in zip(entries, [*entries[1:], entries[0]], strict=True):
            entry.next, following.previous = following, entry

    def start(self, block: int) -> Slot:
        return self.starts[block].base

    def end(self, block: int) -> Slot:
        return self.starts[block + 1].base

    @property
    def last(self) -> Entry:
        return self.starts[-1]

    def __iter__(self) -> Iterator[Entry]:
        """Every entry, gaps and block starts too."""
        entry, last = self.starts[0], self.last
        while entry is not last:
            yield entry
            entry = entry.next
        yield last

    def in_block(self, block: int) -> Iterator[Entry]:
        """The entries of a block's instructions."""
        entry, end = self.starts[block].next, self.starts[block + 1]
        while entry is not end:
            if entry.instruction:
                yield entry
            entry = entry.next

    def is_real(self, entry: Entry) -> bool:
        return entry.instruction is not None or entry is self.starts[entry.block]

    def following(self, entry: Entry) -> Entry:
        """The next instruction in the block, or else the next block's start."""
        entry = entry.next
        while not self.is_real(entry):
            entry = entry.next
        return entry

    def preceding(self, entry: Entry) -> Entry:
        """The previous instruction in the block, or else the block's start."""
        entry = entry.previous
        while not self.is_real(entry):
            entry = entry.previous
        return entry

    def first_terminator(self, block: int) -> Entry:
        """The first of the branches that end a block, or else the next block's start."""
        entry = self.starts[block + 1]
        while (before := self.preceding(entry)).instruction and before.code.opcode.is_terminator:
            entry = before
        return entry

    def insert_after(self, previous: Entry, instruction: Instruction) -> Entry:
        """Take the number halfway to the next entry, and push later ones along if there is none."""
        following, first = previous.next, self.starts[0]
        number = (previous.number + following.number) // 2 & ~3
        key = (previous.base[0] + following.base[0]) // 2 & ~3
        entry = Entry(number, key, previous.block, instruction)
        entry.previous, entry.next = previous, following
        previous.next = following.previous = entry
        pushed, number, step = entry, previous.number, SPACING // 2
        while pushed.number <= number and pushed is not first:
            pushed.number = number = number + step
            pushed = pushed.next
        pushed = entry
        while pushed.base <= pushed.previous.base and pushed is not first:
            pushed.set_key(pushed.previous.base[0] + _LEAST_ROOM)
            pushed = pushed.next
        return entry

    def pack(self) -> None:
        """Restore even spacing. Gaps keep their place, as in LLVM."""
        for position, entry in enumerate(self):
            entry.number = SPACING * position


def slot_before(slot: Slot) -> Slot:
    entry = slot.entry
    return (entry.previous.dead, entry.base, entry.early, entry.reg)[slot[0] & 3]
