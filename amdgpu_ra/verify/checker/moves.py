"""Instructions that only pass values from cell to cell: copies, spills, reloads and lane moves."""

from collections.abc import Sequence
from itertools import repeat

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import UNDEF, Instruction, RegOperand, VirtReg
from amdgpu_ra.target.registers import register
from amdgpu_ra.verify.checker import shapes
from amdgpu_ra.verify.checker.borrowed import Loan
from amdgpu_ra.verify.checker.cells import BlockCells, Cell, cells_of, is_vector
from amdgpu_ra.verify.checker.values import UNDEFINED, Nothing, Step, Value, Widened

_SCC = register("scc")
_MARKED_UNDEF = Nothing("nothing, for it was read by an operand marked undef")
_PARTLY_WRITTEN = Nothing("a value in only some lanes, for it was written under a borrowed EXEC")


class Mover:
    def __init__(self, fn: Function, cells: BlockCells, loan: Loan) -> None:
        self._fn, self._cells, self._loan = fn, cells, loan
        # Vector cells written since EXEC last changed, with what the block had put there before.
        self._under_this_exec: dict[Cell, Value | None] = {}

    def read(self, operand: RegOperand) -> list[Value]:
        cells = cells_of(operand)
        return [_MARKED_UNDEF] * len(cells) if operand.flags & UNDEF else self._cells.read(cells)

    def write(self, cells: Sequence[Cell], values: Sequence[Value], vector: bool) -> None:
        for cell in cells if vector else ():
            self._under_this_exec.setdefault(cell, self._cells.held.get(cell))
        missing_lanes = vector and self._loan.mask not in (None, self._loan.every_lane)
        self._cells.write(cells, repeat(_PARTLY_WRITTEN) if missing_lanes else values)

    def forget_rest(self, result: RegOperand) -> None:
        if result.flags & UNDEF and result.sub:
            self._cells.write(cells_of(RegOperand(result.reg)), repeat(UNDEFINED))

    def exec_changed(self, step: Step) -> None:
        cells = self._cells
        if shapes.restores_exec(step.instruction):
            for cell, old in self._under_this_exec.items():
                cells.held[cell] = Widened(step, cells.held[cell], old or cells.arriving(cell))
        self._under_this_exec.clear()

    def follow(self, instruction: Instruction, every_lane: bool = False) -> bool:
        """Carry the instruction out, unless it does more than move."""
        opcode, regs = instruction.opcode, instruction.regs
        every_lane |= opcode.name.startswith(("WWM_COPY", "SI_SPILL_WWM_"))
        mask = self._loan.every_lane if every_lane else self._loan.mask
        if opcode.is_copy or opcode.name in shapes.SCALAR_MOVES:
            return self._copy(instruction, mask)
        if opcode.name in shapes.LANE_MOVES:
            return self._lane_move(instruction)
        if slot := shapes.slot_of(instruction):
            self._slot_move(regs[0], *slot, mask)
        elif opcode.name == "IMPLICIT_DEF":
            self.forget_rest(regs[0])
            self._cells.write(cells_of(regs[0]), repeat(UNDEFINED))
        elif opcode.name == "KILL":  # No code comes of it, so physical registers stay as they are.
            if len(regs) > 1 and regs[0].is_def and isinstance(regs[0].reg, VirtReg):
                self._copy(instruction, mask)
        else:
            return False
        return True

    def _copy(self, instruction: Instruction, mask: int | None) -> bool:
        to, source = instruction.operands[:2]
        if isinstance(to, str) or isinstance(source, str):
            return False
        vector, from_vector = is_vector(self._fn, to), is_vector(self._fn, source)
        cells, values = cells_of(to), self.read(source)
        converts = len(cells) != len(values) or _SCC in (to.reg, source.reg)
        if converts or shapes.is_exec(to) or (from_vector and not vector):
            return False
        self.forget_rest(to)
        if from_vector and mask is not None and not source.flags & UNDEF:
            self._loan.move(cells, cells_of(source), mask)
        else:
            self.write(cells, values, vector)
        return True

    def _slot_move(self, operand: RegOperand, slot: str, offset: int, mask: int | None) -> None:
        in_register, vector = cells_of(operand), is_vector(self._fn, operand)
        in_slot = [(slot, offset + unit) for unit in range(len(in_register))]
        to, source = (in_register, in_slot) if operand.is_def else (in_slot, in_register)
        if operand.is_def:
            self.forget_rest(operand)
        if vector and mask is not None:
            self._loan.move(to, source, mask)
        elif operand.is_def:
            self.write(to, self._cells.read(source), vector)
        else:
            self.write(to, self.read(operand), vector)
            self._loan.stored_when_on.update(to)

    def _lane_move(self, instruction: Instruction) -> bool:
        to, source = instruction.regs[:2]
        lane = shapes.number(instruction.operands[2])
        if lane is None or not 0 <= lane < self._fn.gpu.wave_size:
            return False
        if instruction.opcode.name == shapes.LANE_WRITE:
            self._loan.write_lane(cells_of(to), lane, self.read(source))
        else:
            self.forget_rest(to)
            self._cells.write(cells_of(to), self._cells.read(cells_of(source), lane))
        return True
