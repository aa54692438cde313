"""Follows spill code that *borrows* EXEC: changes it, moves some lanes, and changes it back.

Nobody knows which lanes were on before, so masks here have two bits for each lane: one in the low
half for the case that it was on, and one in the high half for the case that it was off.
"""

from collections.abc import Sequence

from amdgpu_ra.ir.instruction import Instruction, RegOperand
from amdgpu_ra.target.registers import register
from amdgpu_ra.verify.checker import shapes
from amdgpu_ra.verify.checker.cells import BlockCells, Cell, cells_of
from amdgpu_ra.verify.checker.values import UNDEFINED, Nothing, Value, lanes_of, patched

SCC_CELLS = cells_of(RegOperand(register("scc")))

_SCRATCH_MASK = Nothing("a mask that spill code put there")
_LOST_SCC = Nothing("what spill code left there when it changed EXEC")
_SPILLED_SGPR = Nothing("a spilled SGPR")


class Loan:
    """The state of EXEC within one block, and the vector moves that are made under it."""

    def __init__(self, cells: BlockCells, wave_size: int, lanes: Sequence[int]) -> None:
        self._cells, self._wave_size, self._lanes = cells, wave_size, lanes
        self.exec = register("exec" if wave_size == 64 else "exec_lo")
        self._exec_cells = cells_of(RegOperand(self.exec))
        self.every_lane = self._both_cases(-1)
        self._lanes_off = self.every_lane >> wave_size << wave_size
        self.mask: int | None = None
        """None while EXEC is the program's own."""
        self._owed: list[Value] = []
        self._disturbed: dict[int, Value] = {}
        self.stored_when_on: set[Cell] = set()
        """Cells of slots whose last store was an ordinary one, which skips the inactive lanes."""
        self.spoilt = 0
        """Units of registers whose inactive lanes were overwritten and not put back."""

    def _both_cases(self, literal: int) -> int:
        literal &= (1 << self._wave_size) - 1
        return literal | literal << self._wave_size

    def follow(self, instruction: Instruction) -> bool:
        """Carry out a write to EXEC, if it is one that borrows EXEC or gives it back."""
        name, cells = instruction.opcode.name, self._cells
        if len(instruction.operands) < 2 or not name.endswith(f"_B{self._wave_size}"):
            return False
        result, source = instruction.regs[0], instruction.operands[1]
        literal = shapes.number(source)
        if name.startswith("S_OR_SAVEEXEC") and literal == -1:
            cells.write(cells_of(result), cells.read(self._exec_cells))
            cells.write(SCC_CELLS, [_LOST_SCC] * 2)
            self._set(self.every_lane)
        elif result.reg is not self.exec:
            return False
        elif inverts_exec(instruction) and self.mask in (None, self._lanes_off):
            cells.write(SCC_CELLS, [_LOST_SCC] * 2)
            self._set(None if self.mask else self._lanes_off)
        elif name not in shapes.SCALAR_MOVES:
            return False
        elif literal is not None:
            self._set(self._both_cases(literal))
        elif self.mask is None or isinstance(source, str):
            return False
        elif cells.read(cells_of(source)) == self._owed:
            self._set(None)
        else:
            return False
        return True

    def _set(self, mask: int | None) -> None:
        if self.mask is None:
            self._owed = self._cells.read(self._exec_cells)
        self.mask = mask
        held = self._owed if mask is None else [_SCRATCH_MASK] * self.exec.units
        self._cells.write(self._exec_cells, held)

    def move(self, to: Sequence[Cell], source: Sequence[Cell], mask: int) -> None:
        """A vector move, which carries the spilled SGPRs of the lanes that are surely on."""
        cells, moved = self._cells, {}
        for lane in self._lanes:
            cases = self._both_cases(1 << lane)
            if mask & cases:
                sure = mask & cases == cases
                moved[lane] = cells.read(source, lane) if sure else [_SCRATCH_MASK] * len(to)
        self._patch(to, self._read(source), mask)
        for lane, values in moved.items():
            cells.write_lane(to, lane, values)

    def write_lane(self, to: Sequence[Cell], lane: int, values: Sequence[Value]) -> None:
        self._patch(to, [_SPILLED_SGPR] * len(to), self._both_cases(1 << lane))
        self._cells.write_lane(to, lane, values)

    def _read(self, cells: Sequence[Cell]) -> list[Value]:
        return [
            patched(value, UNDEFINED, self._lanes_off, self.every_lane)
            if cell in self.stored_when_on
            else value
            for cell, value in zip(cells, self._cells.read(cells), strict=True)
        ]

    def _patch(self, to: Sequence[Cell], values: Sequence[Value], mask: int) -> None:
        for cell, old, new in zip(to, self._read(to), values, strict=True):
            self.stored_when_on.discard(cell)
            self._cells.held[cell] = patched(old, new, mask, self.every_lane)
            if isinstance(cell, int):
                self._disturbed.setdefault(cell, old)

    def settle(self) -> None:
        """Between pieces of spill code, note whose inactive lanes have changed."""
        for unit, old in self._disturbed.items():
            if lanes_of(old, self._lanes_off) != lanes_of(self._cells.held[unit], self._lanes_off):
                self.spoilt |= 1 << unit
        self._disturbed.clear()


def inverts_exec(instruction: Instruction) -> bool:
    is_not = instruction.opcode.name in ("S_NOT_B32", "S_NOT_B64")
    return is_not and all(map(shapes.is_exec, instruction.operands[:2]))


def ignores_exec(instruction: Instruction) -> bool:
    """Whether spill code can run it halfway through a trip, whichever way round EXEC is."""
    return instruction.opcode.name in shapes.LANE_MOVES or inverts_exec(instruction)


def repeated_inverted(code: Sequence[Instruction], at: int) -> bool:
    """Whether this slot access comes again once EXEC is inverted, and so reaches every lane."""
    if at + 2 >= len(code) or not inverts_exec(code[at + 1]) or not shapes.slot_of(code[at]):
        return False
    first, second = code[at], code[at + 2]
    return (
        first.opcode is second.opcode
        and first.regs[0].reg is second.regs[0].reg
        and shapes.slot_of(first) == shapes.slot_of(second)
    )


def scc_restored_at(code: Sequence[Instruction], at: int) -> int | None:
    """If this parks SCC in an SGPR while spill code inverts EXEC, where SCC is brought back."""
    if code[at].opcode.name != "S_CSELECT_B32" or code[at].operands[1:3] != ("1", "0"):
        return None
    inverted = False
    for end in range(at + 1, len(code)):
        each = code[end]
        inverted |= inverts_exec(each)
        if not (ignores_exec(each) or each.has("spill")):
            tests = each.opcode.name == "S_CMP_LG_U32" and each.operands[1] == "0"
            return end if inverted and tests and each.regs[0].reg is code[at].regs[0].reg else None
    return None
