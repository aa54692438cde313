"""What a simulation leaves behind: memory, registers and, if asked for, every step."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction, RegOperand
from amdgpu_ra.target.registers import find_register, numbered, subreg
from amdgpu_ra.verify.simulator.values import DWORD, Array, from_cells, lanes_to_mask
from amdgpu_ra.verify.simulator.wave import SCC, Wave, plain

_FILES = {"v": "vgpr", "s": "sgpr", "a": "agpr"}


@dataclass(frozen=True, slots=True)
class Write:
    """A register as an instruction left it."""

    register: str
    lanes: int | None
    """A bit for each lane that was written. None for a scalar register."""
    values: tuple[tuple[int | None, ...], ...]
    """For each dword, its value in every lane, or its one scalar value. None is undefined."""


@dataclass(frozen=True, slots=True)
class Store:
    """What one lane stored to global memory, LDS or scratch."""

    lane: int
    place: str
    """A buffer, `LDS`, or a stack object such as `%stack.0`."""
    offset: int
    values: tuple[int | None, ...]


@dataclass(frozen=True, slots=True)
class Step:
    """One instruction, run by one wave."""

    wave: int
    block: int
    instruction: Instruction
    kind: str
    """`run`; `fault` for a load that met an XNACK fault and did nothing; `replay` after that;
    `error` for the instruction that ended the simulation."""
    exec_before: int
    exec: int
    scc: bool | None
    vcc: int | None
    writes: tuple[Write, ...]
    stores: tuple[Store, ...]


def writes_of(wave: Wave) -> tuple[Write, ...]:
    writes = []
    for operand, lanes in wave.written:
        if lanes is None:
            rows = [[cell] for cell in wave.read(operand)]
        else:
            rows = [cells.tolist() for cells in wave.vector(operand)]
        values = tuple(map(_values, rows))
        writes.append(
            Write(plain(operand), None if lanes is None else lanes_to_mask(lanes), values)
        )
    return tuple(writes)


def _values(cells: Iterable[Any]) -> tuple[int | None, ...]:
    return tuple(None if cell > DWORD else int(cell) for cell in cells)


def _stores_of(wave: Wave) -> tuple[Store, ...]:
    return tuple(
        Store(lane, *space.describe(place), _values(row))
        for space, lanes, places, rows in wave.stored
        for lane, place, row in zip(
            np.flatnonzero(lanes).tolist(), places.tolist(), rows.tolist(), strict=True
        )
    )


def record(wave: Wave, block: int, code: Instruction, before: int | None, kind: str) -> Step:
    effects = ((), ()) if kind in ("fault", "error") else (writes_of(wave), _stores_of(wave))
    now = wave.scalar(wave.exec_operand)[0]
    before = now if before is None else before
    vcc = _defined(wave, wave.vcc_operand)
    return Step(wave.number, block, code, kind, before, now, _scc(wave), vcc, *effects)


def _defined(wave: Wave, operand: RegOperand) -> int | None:
    bits, unknown = from_cells(wave.read(operand))
    return None if unknown else bits


def _scc(wave: Wave) -> bool | None:
    value = _defined(wave, SCC)
    return None if value is None else bool(value)


def named_register(fn: Function, name: str) -> RegOperand:
    """`%3`, `%row.sub1`, `$vgpr0_vgpr1`, `v0` or `s[4:7]`."""
    if name.startswith("%"):
        whole, _, part = name.partition(".")
        reg, sub = fn.register(whole), subreg(part)
        if part and (sub is None or sub.lanes & ~reg.lanes):
            raise Error(f"{reg} is {reg.width} wide, and has no .{part}.")
        return RegOperand(reg, 0, sub)
    found, ends = find_register(name.removeprefix("$")), name[1:].strip("[]").split(":")
    if not found and name[:1] in _FILES and all(each.isdecimal() for each in ends):
        found = numbered(_FILES[name[0]], int(ends[0]), int(ends[-1]) - int(ends[0]) + 1)
    if found is None:
        raise Error(f"{name!r} is not a register. Names look like %3, $vgpr0, v0 or s[4:5].")
    return RegOperand(found)


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Run:
    """The state when every wave has ended."""

    fn: Function
    buffers: dict[str, Array]
    """What became of each array among the arguments, by its parameter's name."""
    memory: Array
    """What became of the flat memory."""
    waves: list[Wave]
    """Those of the last work-group."""
    steps: int
    """Instructions run, by all waves together."""
    history: list[Step]
    inputs: list[tuple[Write, ...]]
    """With a history, the registers that each wave started with."""

    def register(self, name: str, dtype: DTypeLike = np.uint32, wave: int = 0) -> Any:
        """A register's value in a masked array, in which undefined elements are masked.

        A vector register has an element for each lane, and a tuple a row for each `dtype` in it.
        A scalar register that holds one `dtype` gives a number, or None if it is undefined.
        """
        return self._value(named_register(self.fn, name), dtype, self.waves[wave])

    def __getitem__(self, name: str) -> Any:
        """The array that was passed as `name`, or else that register."""
        if name in self.buffers:
            return self.buffers[name]
        if self.buffers and name.isalpha() and not find_register(name):
            raise Error(f"no array was passed as {name!r}, only as {', '.join(self.buffers)}.")
        return self.register(name)

    @property
    def outputs(self) -> list[Any]:
        """The values that `S_ENDPGM 0, implicit ...` names, whichever registers they are in."""
        return [self._value(each, np.uint32, self.waves[0]) for each in self.waves[0].outputs]

    @property
    def exec(self) -> int | None:
        return _defined(self.waves[0], self.waves[0].exec_operand)

    @property
    def vcc(self) -> int | None:
        return _defined(self.waves[0], self.waves[0].vcc_operand)

    @property
    def scc(self) -> bool | None:
        return _scc(self.waves[0])

    @staticmethod
    def _value(operand: RegOperand, dtype: DTypeLike, wave: Wave) -> Any:
        cells = np.array(wave.vector(operand)).T
        if 4 * cells.shape[1] % np.dtype(dtype).itemsize:
            raise Error(f"{plain(operand)} does not hold a whole number of {np.dtype(dtype)}.")
        values = np.ascontiguousarray(cells, "<u4").view(dtype)
        unknown = np.ascontiguousarray(cells >> np.uint64(32), "<u4").view(f"u{values.itemsize}")
        rows: Any = np.ma.MaskedArray(values.T, unknown.T != 0)
        if wave.is_vector(operand.reg):
            return rows if len(rows) > 1 else rows[0]
        return rows[:, 0] if len(rows) > 1 else rows[:, 0].tolist()[0]

    def __repr__(self) -> str:
        arrays = self.buffers | ({"memory": self.memory} if self.memory.size else {})
        lines = [f"{self.fn.name} on {self.fn.gpu}: {self.steps:,} instructions run"]
        with np.printoptions(threshold=16, edgeitems=4, linewidth=100, precision=4):
            lines += [f"  {name} = {array.ravel()}" for name, array in arrays.items()]
            for operand, value in zip(self.waves[0].outputs, self.outputs, strict=True):
                lines.append(f"  {plain(operand)} = {value}")
        return "\n".join(lines)
