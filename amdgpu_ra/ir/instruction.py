"""Instructions and their operands.

None of these objects changes once made. A pass edits code by putting a new instruction, with the
same id, in the old one's place, so a trace can hold both and a function is cheap to copy.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from amdgpu_ra.target.classes import RegClass, class_by_number
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.opcodes import Opcode
from amdgpu_ra.target.registers import PhysReg, SubReg

DEF = 1
IMPLICIT = 2
INTERNAL = 4
"""Reads what an earlier instruction of the same bundle wrote."""
DEAD = 8
KILL = 16
UNDEF = 32
"""On a use: the value does not matter. On a subregister def: the other lanes hold nothing."""
EARLY_CLOBBER = 64
"""Written before the inputs have all been read, so it may share a register with none of them."""
RENAMABLE = 128
DEBUG = 256
TIED = 512

FLAG_WORDS = {
    "internal": INTERNAL,
    "dead": DEAD,
    "killed": KILL,
    "undef": UNDEF,
    "early-clobber": EARLY_CLOBBER,
    "renamable": RENAMABLE,
    "debug-use": DEBUG,
}


@dataclass(frozen=True, slots=True, eq=False)
class VirtReg:
    """A virtual register. Its class can change, so the function keeps that."""

    number: int
    """LLVM's own number for it, which breaks ties: the order of first mention in the file."""
    name: str
    lanes: int
    """The lane mask of the whole register."""

    @property
    def width(self) -> int:
        return (self.lanes.bit_length() + 1) // 2

    def __repr__(self) -> str:
        return f"%{self.name}"


Register = VirtReg | PhysReg


class RegOperand:
    """A register as an instruction names it, such as `undef %4.sub0`."""

    __slots__ = ("flags", "is_def", "lanes", "reads", "reg", "sub", "suffix")

    def __init__(
        self, reg: Register, flags: int = 0, sub: SubReg | None = None, suffix: str = ""
    ) -> None:
        self.reg = reg
        self.flags = flags
        self.sub = sub
        self.suffix = suffix
        """Kept as written: `(tied-def 3)`, or a type such as `(s32)`."""
        self.lanes = sub.lanes if sub else reg.lanes
        self.is_def = flags & DEF != 0
        # Writing part of a register keeps the rest, so that counts as a read too.
        self.reads = not flags & (UNDEF | INTERNAL) and (not flags & DEF or sub is not None)

    def with_reg(self, reg: Register) -> RegOperand:
        suffix = self.suffix if self.suffix.startswith("(tied") else ""
        return RegOperand(reg, self.flags, self.sub, suffix)

    def with_flags(self, add: int = 0, drop: int = 0) -> RegOperand:
        return RegOperand(self.reg, self.flags & ~drop | add, self.sub, self.suffix)

    def text(self, is_result: bool = False, reg_class: RegClass | None = None) -> str:
        words = ""
        if self.flags & IMPLICIT:
            words = "implicit-def " if self.is_def else "implicit "
        elif self.is_def and not is_result:
            words = "def "
        if self.flags & ~(DEF | IMPLICIT | TIED):
            words += "".join(f"{word} " for word, flag in FLAG_WORDS.items() if self.flags & flag)
        sub = f".{self.sub.name}" if self.sub else ""
        return f"{words}{self.reg}{sub}{f':{reg_class}' if reg_class else ''}{self.suffix}"

    def __repr__(self) -> str:
        return self.text()


Operand = RegOperand | str
"""Immediates, blocks, symbols and whatever else is no register stay as their text."""


class Instruction:
    """One instruction, or a bundle of several that the allocator treats as one."""

    __slots__ = ("flags", "id", "line", "members", "opcode", "operands", "regs", "tail")

    def __init__(
        self,
        id: int,
        opcode: Opcode,
        operands: Iterable[Operand],
        flags: str = "",
        tail: str = "",
        line: int = 0,
        members: tuple[Instruction, ...] = (),
    ) -> None:
        self.id = id
        """Stays the same through every edit, unlike a slot index."""
        self.opcode = opcode
        self.operands = tuple(operands)
        """Results first. A bundle has those of all its members."""
        self.regs = [each for each in self.operands if not isinstance(each, str)]
        self.flags = flags
        """Words before the opcode, such as `nofpexcept `."""
        self.tail = tail
        """The debug location and memory operands, as written."""
        self.line = line
        self.members = members

    @staticmethod
    def bundle(members: Iterable[Instruction]) -> Instruction:
        first, *rest = members = tuple(members)
        if not rest:
            return first
        operands = [operand for member in members for operand in member.operands]
        return Instruction(first.id, first.opcode, operands, first.flags, "", first.line, members)

    @property
    def parts(self) -> tuple[Instruction, ...]:
        """A bundle's members, or just this instruction."""
        return self.members or (self,)

    def with_operands(self, operands: Iterable[Operand]) -> Instruction:
        if not self.members:
            return Instruction(self.id, self.opcode, operands, self.flags, self.tail, self.line)
        rest = iter(operands)
        return self.bundle(
            member.with_operands([next(rest) for _ in member.operands]) for member in self.members
        )

    def changing(self, reg: Register, change: Callable[[RegOperand], Operand]) -> Instruction:
        """A copy in which `change` has been applied to each operand that names `reg`."""
        return self.with_operands(
            [
                each if isinstance(each, str) or each.reg is not reg else change(each)
                for each in self.operands
            ]
        )

    def reads(self, reg: Register) -> bool:
        return any(each.reg is reg and each.reads for each in self.regs)

    def writes(self, reg: Register) -> bool:
        return any(each.reg is reg and each.is_def for each in self.regs)

    def copy_operands(self) -> tuple[RegOperand, RegOperand] | None:
        """Destination and source, if this is a copy that stands alone."""
        if self.opcode.is_copy and not self.members and len(self.regs) >= 2:
            return self.regs[0], self.regs[1]
        return None

    def incoming(self) -> list[tuple[RegOperand, int]]:
        """A PHI's inputs, each with the block that it comes from."""
        blocks = (int(each[4:]) for each in self.operands if isinstance(each, str))
        return list(zip(self.regs[1:], blocks, strict=True))

    def has(self, trait: str) -> bool:
        """Whether it, or any member, has one of `Opcode.traits`."""
        return any(trait in part.opcode.traits for part in self.parts)

    def ties(self) -> Iterator[tuple[int, int]]:
        """Positions of each result and the input that must share its register. Not for bundles."""
        yield from self.opcode.ties
        if self.opcode.is_inline_asm:
            for at, each in enumerate(self.operands):
                if not isinstance(each, str) and each.suffix.startswith("(tied-def "):
                    yield int(each.suffix[10:-1]), at

    def operand_class(self, position: int, gpu: Gpu) -> RegClass | None:
        """The class that this instruction needs of an operand. Not for bundles."""
        if not self.opcode.is_inline_asm:
            return self.opcode.operand_class(position, gpu)
        position = next((result for result, use in self.ties() if use == position), position)
        operand, word = self.operands[position], self.operands[position - 1]
        if isinstance(operand, str) or operand.flags & IMPLICIT or not isinstance(word, str):
            return None
        # The number before the operand holds its kind in bits 0-2 and its class + 1 in 16-29.
        digits = word.split()[0]
        bits = int(digits) if digits.isdecimal() and len(digits) <= 10 else 0
        number = bits >> 16 & 0x3FFF
        return class_by_number(number - 1) if number and bits & 7 <= 3 else None

    def text(self, classes: Mapping[VirtReg, RegClass] | None = None) -> str:
        """The MIR for it. With `classes`, results show theirs."""
        if self.members:
            first, *rest = (member.text(classes) for member in self.members)
            return "\n".join([f"{first} {{", *(f"  {line}" for line in rest), "}"])
        results = []
        for each in self.operands:
            if isinstance(each, str) or each.flags & (DEF | IMPLICIT) != DEF:
                break
            shown = classes.get(each.reg) if classes and isinstance(each.reg, VirtReg) else None
            results.append(each.text(True, shown))
        inputs = ", ".join(_input_text(each, classes) for each in self.operands[len(results) :])
        left = f"{', '.join(results)} = " if results else ""
        tail = self.tail if inputs else self.tail.removeprefix(",")
        return f"{left}{self.flags}{self.opcode.name}{' ' if inputs else ''}{inputs}{tail}"

    def __repr__(self) -> str:
        return self.text()


def _input_text(operand: Operand, classes: Mapping[VirtReg, RegClass] | None) -> str:
    """A named register is in no `registers:` list, and this may be all that gives its class."""
    if isinstance(operand, str):
        return operand
    reg = operand.reg
    if classes and operand.flags & (DEF | UNDEF) and isinstance(reg, VirtReg):
        return operand.text(False, None if reg.name.isdecimal() else classes[reg])
    return operand.text()
