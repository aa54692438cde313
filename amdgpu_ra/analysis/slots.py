"""Slot indexes: the positions that live ranges start and end at.

Each block start and each instruction has an *entry*, numbered in steps of 16. An entry has four
*slots*: `B` before the instruction, `e` where early-clobber results are written, `r` where inputs
die and other results are written, and `d` where an unused result dies.
"""

from collections.abc import Iterator

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction

SPACING = 16


class Slot(list[int]):
    """A position, such as `48r`.

    It is a list that holds its one number. Python compares lists quickly, and when an insertion
    forces new numbers, every live range that holds the slot moves along with it.
    """

    __slots__ = ("entry",)
    entry: "Entry"
    __hash__ = object.__hash__  # type: ignore[assignment]

    @property
    def number(self) -> int:
        return self[0]

    @property
    def kind(self) -> str:
        return "Berd"[self[0] & 3]

    def __repr__(self) -> str:
        return f"{self[0] & ~3}{self.kind}"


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
        "previous",
        "reg",
    )
    previous: "Entry"
    next: "Entry"

    def __init__(self, number: int, block: int, instruction: Instruction | None) -> None:
        self.block = block
        self.instruction = instruction
        self.id = instruction.id if instruction else None
        """That of its instruction, even after that is deleted. None for a block's start."""
        self.notes: tuple[Instruction, ...] = ()
        """The debug instructions that follow it. They get no index, so they change no decision."""
        self.base = base = Slot((number,))
        self.early = early = Slot((number + 1,))
        self.reg = reg = Slot((number + 2,))
        self.dead = dead = Slot((number + 3,))
        base.entry = early.entry = reg.entry = dead.entry = self

    @property
    def number(self) -> int:
        return self.base[0]

    @property
    def code(self) -> Instruction:
        """The instruction, for an entry that is known to have one."""
        assert self.instruction is not None
        return self.instruction

    def renumber(self, number: int) -> None:
        self.base[0], self.early[0] = number, number + 1
        self.reg[0], self.dead[0] = number + 2, number + 3

    def __repr__(self) -> str:
        return f"{self.base} {self.instruction or ''}".rstrip()


class SlotIndexes:
    """A function's entries, as a linked list."""

    def __init__(self, fn: Function) -> None:
        self.starts: list[Entry] = []
        """Each block's first entry, and one more that ends the last block."""
        entries: list[Entry] = []
        for block in fn.blocks:
            entries.append(Entry(SPACING * len(entries), block.index, None))
            self.starts.append(entries[-1])
            for instruction in block.instructions:
                if instruction.opcode.is_debug:
                    entries[-1].notes += (instruction,)
                else:
                    entries.append(Entry(SPACING * len(entries), block.index, instruction))
        entries.append(Entry(SPACING * len(entries), len(fn.blocks), None))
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
        following = previous.next
        step = (following.number - previous.number) // 2 & ~3
        entry = Entry(previous.number + step, previous.block, instruction)
        entry.previous, entry.next = previous, following
        previous.next = following.previous = entry
        if step == 0:
            pushed, number, first = entry, previous.number, self.starts[0]
            while pushed is not first and pushed.base[0] <= number:
                number += SPACING // 2
                pushed.renumber(number)
                pushed = pushed.next
        return entry

    def pack(self) -> None:
        """Restore even spacing. Gaps keep their place, as in LLVM."""
        for position, entry in enumerate(self):
            if entry.base[0] != SPACING * position:
                entry.renumber(SPACING * position)


def slot_before(slot: Slot) -> Slot:
    entry = slot.entry
    return (entry.previous.dead, entry.base, entry.early, entry.reg)[slot[0] & 3]
