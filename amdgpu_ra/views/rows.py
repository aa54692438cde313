"""A function as numbered rows, one for each instruction that is not for debugging.

Tables, plots and listings all go by these numbers, so a `window=(40, 60)` or a marked row means
the same instructions in each.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from amdgpu_ra.analysis.held import held_per_instruction
from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.pressure import Pressure, dwords, live_at, pressure_per_instruction
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction, VirtReg
from amdgpu_ra.result import Result
from amdgpu_ra.target.registers import all_subregs

FILES = ("sgpr", "vgpr", "agpr")
Window = tuple[int, int]
"""The first row, and the row after the last."""

_NOISE = re.compile(r", implicit \$(?:exec|mode)\b| implicit \$exec$|\brenamable ")
_TYPE = re.compile(r"(?<=\w)\([sp]\d+\)")


class Rows:
    """For a result, the rows are those of the code after allocation."""

    def __init__(self, subject: Function | Result) -> None:
        if not isinstance(subject, Function | Result):
            raise Error(
                f"expected a function or a result, not a {type(subject).__name__}. "
                "Make one with ra.load, ra.parse or ra.allocate."
            )
        self.fn = subject.after if isinstance(subject, Result) else subject
        self.counts_physical = isinstance(subject, Result) or not self.fn.classes
        self.liveness = Liveness(self.fn)
        self.entries = [entry for entry in self.liveness.slots if entry.instruction]
        self.row_of = {entry: row for row, entry in enumerate(self.entries)}

    @cached_property
    def pressures(self) -> list[Pressure]:
        virtual = [each.at for each in pressure_per_instruction(self.liveness)]
        if not self.counts_physical:
            return virtual
        return [
            Pressure(*map(sum, zip(one, other, strict=True)))
            for one, other in zip(virtual, held_per_instruction(self.fn), strict=True)
        ]

    def pressure(self, file: str) -> list[int]:
        column = FILES.index(checked_file(file))
        return [each[column] for each in self.pressures]

    def peak(self, file: str) -> int:
        """The first row with the highest pressure."""
        if not (pressure := self.pressure(file)):
            raise Error(f"{self.fn.name} has no instructions.")
        return pressure.index(max(pressure))

    def live(self, row: int, file: str) -> dict[VirtReg, int]:
        """The dwords that each register adds to a row's pressure, the oldest register first."""
        if not 0 <= row < len(self.entries):
            raise Error(f"{self.fn.name} has rows 0 to {len(self.entries) - 1}, and no row {row}.")
        lanes = live_at(self.liveness, self.entries[row], checked_file(file))
        order = sorted(lanes, key=lambda reg: (self.liveness.intervals[reg].start, reg.number))
        return {reg: dwords(lanes[reg]) for reg in order}

    def within(self, window: Window | None) -> range:
        rows = range(len(self.entries))
        if window is None:
            return rows
        if not (chosen := rows[max(window[0], 0) : max(window[1], 0)]):
            raise Error(f"window={window} is empty: {self.fn.name} has rows 0 to {len(rows) - 1}.")
        return chosen

    def writers(self, reg: VirtReg) -> list[int]:
        return sorted(self.row_of[entry] for entry in self.liveness.writers[reg])

    def readers(self, reg: VirtReg) -> list[int]:
        return sorted(self.row_of[entry] for entry in self.liveness.readers[reg])

    def registers(self, names: Iterable[str | int | VirtReg]) -> list[VirtReg]:
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        return [self.fn.register(str(name)) for name in names]

    def file_of(self, reg: VirtReg) -> str:
        kind = self.fn.classes[reg].kind
        return kind if kind in FILES else "vgpr"


def original(subject: Function | Result) -> Function:
    """The code before allocation, for the views that are about virtual registers."""
    return subject.before if isinstance(subject, Result) else subject


def checked_file(file: str) -> str:
    if file not in FILES:
        raise Error(f"there is no register file {file!r}. Choose one of {', '.join(FILES)}.")
    return file


def brief(instruction: Instruction, fn: Function | None = None) -> str:
    """Without what allocation ignores, such as memory operands. With `fn`, classes show."""
    lines = instruction.text(fn.classes if fn else None).split("\n")
    for at, part in enumerate(instruction.parts):
        lines[at] = lines[at].replace(part.flags + part.opcode.name, part.opcode.name)
    lines = [re.split(r" :: |,? debug-location ", line)[0] for line in lines]
    return "\n".join(_TYPE.sub("", _NOISE.sub("", line)) for line in lines)


def one_line(instruction: Instruction, limit: int | None = None) -> str:
    text = " ".join(brief(instruction).split())
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def lanes_name(lanes: int) -> str:
    """The subregister with exactly these lanes, or else the mask as LLVM prints it."""
    return next((index.name for index in all_subregs() if index.lanes == lanes), f"L{lanes:X}")
