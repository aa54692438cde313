"""A wave's registers and scratch at any step, rebuilt from its history."""

import re
from collections.abc import Iterable
from functools import cache, partial

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import IMPLICIT, RegOperand, VirtReg
from amdgpu_ra.verify.simulator import Step, Store, Write
from amdgpu_ra.verify.simulator.memory import GlobalMemory, Region
from amdgpu_ra.verify.simulator.run import named_register
from amdgpu_ra.verify.simulator.values import UNDEFINED, from_cells, mask_to_lanes
from amdgpu_ra.verify.simulator.wave import Wave, plain, width_of
from amdgpu_ra.views import lane_words as words


class State:
    """A *row* is one dword of a vector register or of a stack object, in every lane."""

    def __init__(self, fn: Function, inputs: Iterable[Write]) -> None:
        self.fn = fn
        self.wave = Wave(fn, 0, GlobalMemory(b""), Region("LDS", 0))
        self.operand = cache(partial(named_register, fn))
        self._scratch: dict[str, dict[int, int | None]] = {}
        for write in inputs:
            self._write(self.operand(write.register), write)

    def apply(self, step: Step) -> None:
        # The instruction's own operand knows whether the rest of a tuple becomes undefined.
        results = {plain(each): each for each in step.instruction.regs if each.is_def}
        for write in step.writes:
            self._write(results.get(write.register) or self.operand(write.register), write)
        for store in step.stores:
            for name, value in zip(scratch_rows(store), store.values, strict=False):
                self._scratch.setdefault(name, {})[store.lane] = value

    def _write(self, operand: RegOperand, write: Write) -> None:
        rows = [[UNDEFINED if each is None else each for each in row] for row in write.values]
        if write.lanes is None:
            self.wave.write(operand, [row[0] for row in rows])
        else:
            cells = [self.wave.spread(0) for _ in rows]
            for cell, row in zip(cells, rows, strict=True):
                cell[:] = row
            self.wave.write(operand, cells, mask_to_lanes(write.lanes, self.wave.size))
        self.wave.written.clear()

    def vector(self, name: str) -> list[int | None]:
        if name.startswith("%stack."):
            return [self._scratch.get(name, {}).get(lane) for lane in range(self.wave.size)]
        cells = self.wave.vector(self.operand(name))[0].tolist()
        return [None if cell >> 32 else cell for cell in cells]

    def scalar(self, name: str) -> str:
        parts = (from_cells([cell]) for cell in self.wave.read(self.operand(name)))
        return words.scalar([None if unknown else bits for bits, unknown in parts])

    def rows_of(self, operand: RegOperand) -> list[str]:
        """The name of each dword of a vector register."""
        reg = operand.reg
        if not self.wave.is_vector(reg):
            return []
        if not isinstance(reg, VirtReg):
            return [f"{reg.file[0]}{reg.index + at}" for at in range(width_of(operand))]
        dwords = [at for at in range(reg.width) if operand.lanes >> 2 * at & 3]
        return [f"{reg}.sub{at}" for at in dwords] if reg.width > 1 else [str(reg)]

    def touched(self, step: Step) -> tuple[list[str], list[str]]:
        """The vector rows and the scalars that a step names, with results last."""
        code = step.instruction
        named = [each for each in code.regs if not each.flags & IMPLICIT or not code.has("valu")]
        named.sort(key=lambda each: each.is_def)
        rows = [row for each in named for row in self.rows_of(each)]
        rows += [row for store in step.stores[:1] for row in scratch_rows(store)]
        if rows and (slot := words.reloaded_slot(code)):
            rows.insert(0, slot)
        if code.opcode.name.endswith(("_SAVE", "_RESTORE")):
            named = [each for each in named if each is code.regs[0]]  # Not the stack pointer.
        scalars = [
            words.short(plain(each))
            for each in named
            if not self.wave.is_vector(each.reg) and not re.match(r"\$(exec|scc|mode)", plain(each))
        ]
        return rows, scalars


def scratch_rows(store: Store) -> list[str]:
    if not store.place.startswith("%stack."):
        return []
    offsets = range(store.offset, store.offset + 4 * len(store.values), 4)
    return [f"{store.place}+{offset}" if offset else store.place for offset in offsets]
