"""One wave's registers, virtual and physical, and how operands read and write them."""

from collections.abc import Callable, Sequence

import numpy as np

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import UNDEF, Instruction, Operand, Register, RegOperand, VirtReg
from amdgpu_ra.target.registers import register
from amdgpu_ra.verify.simulator.memory import GlobalMemory, Region, Scratch, Space
from amdgpu_ra.verify.simulator.values import (
    DWORD,
    UNDEFINED,
    Array,
    Cell,
    Fault,
    from_cells,
    mask_to_lanes,
    name_lanes,
    to_cells,
)

SCC = RegOperand(register("scc"))
_EXEC, _NULL = register("exec"), register("sgpr_null64")
_HALF = 0xFFFF_0000_FFFF

Key = int | tuple[VirtReg, int]
"""A physical dword's number, or a dword of a virtual register."""


class Wave:
    """The lanes that run together, with all that they can reach."""

    def __init__(self, fn: Function, number: int, memory: GlobalMemory, lds: Region) -> None:
        self.fn, self.number, self.size = fn, number, fn.gpu.wave_size
        self.memory, self.lds, self.scratch = memory, lds, Scratch(fn)
        self.scalar_slots: dict[str, list[Cell]] = {}
        self.cells: dict[Key, Cell] = {}
        self.exec_operand = RegOperand(register("exec" if self.size == 64 else "exec_lo"))
        self.vcc_operand = RegOperand(register("vcc" if self.size == 64 else "vcc_lo"))
        self.every_lane = np.ones(self.size, bool)
        self.written: list[tuple[RegOperand, Array | None]] = []
        """What the current instruction has written, with the lanes if it is a vector."""
        self.stored: list[tuple[Space, Array, Array, Array]] = []
        """What it has stored: the space, the lanes, and each lane's place and cells."""
        self.outputs: list[RegOperand] = []
        """The registers that the wave's last instruction named."""
        self._active: Array | None = None

    def is_vector(self, reg: Register) -> bool:
        if isinstance(reg, VirtReg):
            return self.fn.classes[reg].kind != "sgpr"
        return reg.file in ("vgpr", "agpr")

    @property
    def active(self) -> Array:
        """EXEC, as a bool for each lane."""
        if self._active is None:
            self._active = mask_to_lanes(self.known(self.exec_operand), self.size)
        return self._active

    # Reading

    def read(self, operand: Operand, width: int = 1) -> list[Cell]:
        """A cell for each dword. `width` matters only to an immediate."""
        if isinstance(operand, str):
            return to_cells(self._immediate(operand), 0, width)
        keys, half = _place(operand)
        if operand.flags & UNDEF and not operand.is_def:
            return [UNDEFINED] * len(keys)
        if not isinstance(operand.reg, VirtReg) and operand.reg.mask & _NULL.mask:
            return [0] * max(width, len(keys))
        cells = [self.cells.get(key, UNDEFINED) for key in keys]
        if half is None:
            return cells
        if isinstance(cells[0], int):
            return [cells[0] >> half & _HALF]
        return [cells[0] >> np.uint64(half) & np.uint64(_HALF)]

    def _immediate(self, text: str) -> int:
        if text.startswith("%stack."):
            return self.scratch.find(text)[0]
        try:
            return int(text.partition("/*")[0])
        except ValueError:
            raise Fault(f"the simulator has no value for the operand `{text}`") from None

    def spread(self, cell: Cell) -> Array:
        return np.full(self.size, cell, np.uint64) if isinstance(cell, int) else cell

    def vector(self, operand: Operand, width: int = 1) -> list[Array]:
        """As `read`, with a scalar given to every lane."""
        return [self.spread(cell) for cell in self.read(operand, width)]

    def scalar(self, operand: Operand, width: int = 1) -> tuple[int, int]:
        """Its bits, and those of them that are undefined."""
        return from_cells(self.read(operand, width))

    def known(self, operand: Operand, width: int = 1) -> int:
        """A scalar that something depends on, so that it must be defined."""
        bits, unknown = self.scalar(operand, width)
        if unknown:
            raise Fault(f"{plain(operand)} is undefined")
        return bits

    def known_lanes(self, operand: Operand, lanes: Array, role: str) -> Array:
        """A row of dwords for each of `lanes`, all of which must be defined."""
        rows = np.array(self.vector(operand)).T
        undefined = (rows > DWORD).any(axis=1) & lanes
        if undefined.any():
            raise Fault(f"{role} {plain(operand)} is undefined in {name_lanes(undefined)}")
        chosen: Array = rows[lanes]
        return chosen

    # Writing

    def write(self, operand: Operand, cells: Sequence[Cell], lanes: Array | None = None) -> None:
        """A vector register changes only in `lanes`, which default to the active ones."""
        if isinstance(operand, str):
            raise Fault(f"`{operand}` is not a register")
        reg, (keys, half) = operand.reg, _place(operand)
        if not isinstance(reg, VirtReg) and reg.mask & _NULL.mask:
            return
        if len(cells) != len(keys):
            raise Fault(f"{plain(operand)} is {len(keys)} dwords wide, and is given {len(cells)}")
        if not self.is_vector(reg):
            lanes = None
            from_cells(cells)
        elif lanes is None:
            lanes = self.active
        if operand.flags & UNDEF and isinstance(reg, VirtReg):
            for dword in range(reg.width):
                self._set((reg, dword), UNDEFINED, lanes)
        if half is not None:
            cells = [self._with_half(self.cells.get(keys[0], UNDEFINED), cells[0], half)]
        for key, cell in zip(keys, cells, strict=True):
            self._set(key, cell, lanes)
        if not isinstance(reg, VirtReg) and reg.mask & _EXEC.mask:
            self._active = None
        self.written.append((operand, lanes))

    def _set(self, key: Key, cell: Cell, lanes: Array | None) -> None:
        if lanes is not None:
            old = self.spread(self.cells.get(key, UNDEFINED))
            cell = np.where(lanes, self.spread(cell), old)
        self.cells[key] = cell

    def _with_half(self, old: Cell, new: Cell, shift: int) -> Cell:
        kept = _HALF << 16 - shift
        if isinstance(old, int) and isinstance(new, int):
            return old & kept | (new & _HALF) << shift
        moved: Array = (self.spread(new) & np.uint64(_HALF)) << np.uint64(shift)
        merged: Array = self.spread(old) & np.uint64(kept) | moved
        return merged

    def store(self, space: Space, lanes: Array, places: Array, size: int, rows: Array) -> None:
        space.store(places, size, rows)
        self.stored.append((space, lanes, places, rows))

    def write_scalar(self, operand: Operand, bits: int, unknown: int = 0) -> None:
        self.write(operand, to_cells(bits, unknown, width_of(operand)))


Action = Callable[[Wave, Instruction], None]
"""What an opcode does."""


def width_of(operand: Operand) -> int:
    return 1 if isinstance(operand, str) else (operand.lanes.bit_count() + 1) // 2


def plain(operand: Operand) -> str:
    """An operand without its flags."""
    if isinstance(operand, str):
        return operand
    return f"{operand.reg}.{operand.sub}" if operand.sub else str(operand.reg)


def _place(operand: RegOperand) -> tuple[Sequence[Key], int | None]:
    """Its dwords and, if it is half of one, the bit where that half starts."""
    reg, sub = operand.reg, operand.sub
    unit, units = sub.offset if sub else 0, operand.lanes.bit_count()
    if not isinstance(reg, VirtReg):
        unit = reg.unit
    dwords = range(unit // 2, (unit + units + 1) // 2)
    is_half = units == 1 and (sub is not None or not isinstance(reg, VirtReg))
    half = (16, 0)[unit % 2] if is_half else None
    return [(reg, dword) for dword in dwords] if isinstance(reg, VirtReg) else dwords, half
