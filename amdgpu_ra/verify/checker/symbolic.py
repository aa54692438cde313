"""Runs a function on symbolic values, each block once.

Copies, spills, reloads and lane moves only pass values from cell to cell and leave no other mark.
Every other instruction becomes a step. The same code runs both the original and the allocation.

Spill code may *borrow* EXEC: set it to a literal mask, move some lanes, and put it back.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import IMPLICIT, UNDEF, Instruction, RegOperand, VirtReg
from amdgpu_ra.ir.reserved import allocatable
from amdgpu_ra.target.registers import PhysReg, register
from amdgpu_ra.verify.checker import shapes
from amdgpu_ra.verify.checker.cells import (
    BlockCells,
    Cell,
    cells_of,
    connect,
    is_vector,
    reverse_post_order,
)
from amdgpu_ra.verify.checker.values import (
    EARLIEST,
    UNDEFINED,
    Kind,
    Mask,
    Nothing,
    Result,
    Step,
    Value,
    Widened,
    patched,
    settled,
)

_SCC = register("scc")
_MARKED_UNDEF = Nothing("nothing, for the operand is marked undef")
_LOST_TO_CALL = Nothing("nothing, for a call may have overwritten it")
_LOST_TO_EXEC_SAVE = Nothing("what saving EXEC left there")
_SPILLED_SGPR = Nothing("a spilled SGPR")


@dataclass(slots=True)
class Run:
    fn: Function
    steps: list[Step] = field(default_factory=list)
    """In reverse post-order."""
    ends: dict[int, dict[PhysReg, list[Value]]] = field(default_factory=dict)
    """What EXEC, and at a return the registers that were asked about, hold as each block ends."""
    carriers: int = 0
    """The units of VGPRs whose inactive lanes are overwritten and not put back."""


def execute(fn: Function, original: Run | None = None, at_return: Sequence[PhysReg] = ()) -> Run:
    """The original's run tells real operands from those that the rewriter adds as notes."""
    operand_counts: dict[Hashable, int] = {}
    for step in original.steps if original else ():
        count = len(step.instruction.operands)
        operand_counts[step.signature] = max(count, operand_counts.get(step.signature, 0))
    code = [part for each in fn.instructions() for part in each.parts]
    lanes = {shapes.number(e.operands[2]) for e in code if e.opcode.name == shapes.LANE_WRITE}
    named = {operand.reg for each in code for operand in each.regs}
    usable = allocatable(original.fn if original else fn) | _SCC.mask
    units = {r.unit + at for r in named if isinstance(r, PhysReg) for at in range(r.units)}
    facts = _Facts(
        operand_counts,
        [lane for lane in lanes if lane is not None],
        [unit for unit in units if usable >> unit & 1],
    )
    run, blocks = Run(fn), {}
    for order, index in enumerate(reverse_post_order(fn)):
        blocks[index] = BlockCells(order)
        _BlockRun(run, index, blocks[index], facts).through(at_return)
    connect(fn, blocks)
    for step in run.steps:
        step.inputs = {at: list(map(settled, values)) for at, values in step.inputs.items()}
        if step.kind is Kind.REPEATABLE:  # Its result is fixed as soon as its inputs are.
            ranks = (value.rank for values in step.inputs.values() for value in values)
            step.rank = max(ranks, default=EARLIEST)
    return run


@dataclass(frozen=True, slots=True)
class _Facts:
    operand_counts: Mapping[Hashable, int]
    lanes: list[int]
    """The lanes that ever hold an SGPR."""
    exposed: list[int]
    """The physical units in use that a call's mask decides about."""


class _BlockRun:
    def __init__(self, run: Run, index: int, cells: BlockCells, facts: _Facts) -> None:
        self._run, self._fn, self._index = run, run.fn, index
        self._cells, self._facts = cells, facts
        self._wave = (1 << run.fn.gpu.wave_size) - 1
        self._exec = register("exec" if run.fn.gpu.wave_size == 64 else "exec_lo")
        self._exec_cells = cells_of(RegOperand(self._exec))
        self._effects = 0
        self._whole_wave = False
        self._borrowed: int | None = None
        self._exec_owed: list[Value] = []
        # Vector cells written since EXEC last changed, with what the block had put there before.
        self._under_this_exec: dict[Cell, Value | None] = {}

    def through(self, at_return: Sequence[PhysReg]) -> None:
        code = self._fn.blocks[self._index].instructions
        for instruction in (part for each in code for part in each.parts):
            if not self._passes_values_on(instruction):
                self._step(instruction)
        asked = [self._exec, *(at_return if code and code[-1].has("return") else ())]
        self._run.ends[self._index] = {reg: self._read(RegOperand(reg)) for reg in asked}

    def _read(self, operand: RegOperand) -> list[Value]:
        cells = cells_of(operand)
        return [_MARKED_UNDEF] * len(cells) if operand.flags & UNDEF else self._cells.read(cells)

    def _write(self, cells: Sequence[Cell], values: Sequence[Value], vector: bool) -> None:
        for cell in cells if vector else ():
            self._under_this_exec.setdefault(cell, self._cells.held.get(cell))
        self._cells.write(cells, values)

    def _forget_rest(self, result: RegOperand) -> None:
        if result.flags & UNDEF and result.sub:
            self._cells.write(cells_of(RegOperand(result.reg)), repeat(UNDEFINED))

    # Moves

    def _passes_values_on(self, instruction: Instruction) -> bool:
        opcode, regs = instruction.opcode, instruction.regs
        if opcode.is_debug or opcode.name == "BUNDLE":
            return True
        if opcode.name == "KILL":  # No code comes of it, so physical registers stay as they are.
            if len(regs) > 1 and regs[0].is_def and isinstance(regs[0].reg, VirtReg):
                self._copy(instruction)
            return True
        if opcode.name == "IMPLICIT_DEF":
            self._forget_rest(regs[0])
            self._cells.write(cells_of(regs[0]), repeat(UNDEFINED))
            return True
        if opcode.name in (shapes.LANE_WRITE, shapes.LANE_READ):
            return self._lane_move(instruction)
        if slot := shapes.slot_of(instruction):
            self._slot_move(instruction, *slot)
            return True
        if opcode.name.startswith("S_OR_SAVEEXEC") and instruction.operands[1] == "-1":
            self._cells.write(cells_of(regs[0]), self._cells.read(self._exec_cells))
            self._cells.write(cells_of(RegOperand(_SCC)), repeat(_LOST_TO_EXEC_SAVE))
            self._borrow(self._wave)
            return True
        if opcode.is_copy or opcode.name in shapes.SCALAR_MOVES:
            is_exec = shapes.is_exec(regs[0])
            return self._exec_move(instruction) if is_exec else self._copy(instruction)
        return False

    def _copy(self, instruction: Instruction) -> bool:
        to, source = instruction.operands[:2]
        if isinstance(to, str) or isinstance(source, str) or _SCC in (to.reg, source.reg):
            return False
        vector, from_vector = is_vector(self._fn, to), is_vector(self._fn, source)
        cells, values = cells_of(to), self._read(source)
        if len(cells) != len(values) or (from_vector and not vector):
            return False
        self._forget_rest(to)
        mask = self._wave if instruction.opcode.name == "WWM_COPY" else self._borrowed
        if from_vector and mask is not None and not source.flags & UNDEF:
            self._move_lanes(cells, cells_of(source), mask)
        else:
            self._write_active(cells, values, vector)
        return True

    def _write_active(self, cells: Sequence[Cell], values: list[Value], vector: bool) -> None:
        if vector and self._borrowed is not None:
            pairs = zip(self._cells.read(cells), values, strict=True)
            values = [patched(old, new, self._borrowed, self._wave) for old, new in pairs]
        self._write(cells, values, vector)

    def _slot_move(self, instruction: Instruction, slot: str, offset: int) -> None:
        operand = instruction.regs[0]
        in_register, vector = cells_of(operand), is_vector(self._fn, operand)
        in_slot = [(slot, offset + unit) for unit in range(len(in_register))]
        to, source = (in_register, in_slot) if operand.is_def else (in_slot, in_register)
        mask = self._wave if "_WWM_" in instruction.opcode.name else self._borrowed
        if operand.is_def:
            self._forget_rest(operand)
        if vector and mask is not None:
            self._move_lanes(to, source, mask)
        else:
            values = self._cells.read(source) if operand.is_def else self._read(operand)
            self._write(to, values, vector)

    def _move_lanes(self, to: Sequence[Cell], source: Sequence[Cell], mask: int) -> None:
        """A vector move under a known mask, which carries spilled SGPRs too."""
        cells = self._cells
        moved = {lane: cells.read(source, lane) for lane in self._facts.lanes if mask >> lane & 1}
        for cell, old, new in zip(to, cells.read(to), cells.read(source), strict=True):
            cells.held[cell] = patched(old, new, mask, self._wave)
        for lane, values in moved.items():
            cells.write_lane(to, lane, values)

    def _lane_move(self, instruction: Instruction) -> bool:
        to, source = instruction.regs[:2]
        lane = shapes.number(instruction.operands[2])
        if lane is None or not 0 <= lane < self._fn.gpu.wave_size:
            return False
        cells = cells_of(to)
        if instruction.opcode.name == shapes.LANE_READ:
            self._forget_rest(to)
            self._cells.write(cells, self._cells.read(cells_of(source), lane))
            return True
        self._cells.write_lane(cells, lane, self._read(source))
        for cell, old in zip(cells, self._cells.read(cells), strict=True):
            self._cells.held[cell] = patched(old, _SPILLED_SGPR, 1 << lane, self._wave)
        if self._borrowed is None and isinstance(to.reg, PhysReg):
            self._run.carriers |= to.reg.mask
        return True

    def _borrow(self, mask: int) -> None:
        if self._borrowed is None:
            self._exec_owed = self._cells.read(self._exec_cells)
        self._borrowed = mask
        self._cells.write(self._exec_cells, [Mask(mask, at) for at in range(self._exec.units)])

    def _exec_move(self, instruction: Instruction) -> bool:
        to, source = instruction.regs[0], instruction.operands[1]
        if to.reg is not self._exec:
            return False
        if (mask := shapes.number(source)) is not None:
            self._borrow(mask & self._wave)
            return True
        if self._borrowed is None or isinstance(source, str):
            return False
        if self._read(source) != self._exec_owed:
            return False
        self._borrowed = None
        self._cells.write(self._exec_cells, self._exec_owed)
        return True

    # Steps

    def _step(self, instruction: Instruction) -> None:
        kind = shapes.kind_of(instruction)
        place = None if kind is Kind.REPEATABLE else (self._index, self._effects)
        signature = shapes.shape_of(instruction), place, self._borrowed
        rank = self._cells.order, 1 + self._effects
        step = Step(
            instruction, self._index, kind, signature, rank, self._whole_wave, self._borrowed
        )
        self._run.steps.append(step)
        real = instruction.operands[: self._facts.operand_counts.get(signature)]
        operands = [(at, each) for at, each in enumerate(real) if not isinstance(each, str)]
        results = [(at, each, is_vector(self._fn, each)) for at, each in operands if each.is_def]
        # EXEC decides which lanes get such a result, but not what they get.
        per_lane = kind is Kind.REPEATABLE and all(vector for _, _, vector in results)
        for at, each in operands:
            if not each.is_def and not (
                per_lane and each.flags & IMPLICIT and shapes.is_exec(each)
            ):
                step.inputs[at] = self._read(each)
        if instruction.has("call") and (kept := shapes.kept_by_call(instruction)) is not None:
            lost = [unit for unit in self._facts.exposed if not kept >> unit & 1]
            self._cells.write(lost, repeat(_LOST_TO_CALL))
        for _, each, _ in results:
            self._forget_rest(each)
        first = shapes.load_offset(instruction) or 0
        for at, each, vector in results:
            cells = cells_of(each)
            self._write(cells, [Result(step, at, u, first) for u in range(len(cells))], vector)
        if kind is Kind.EFFECT:
            self._effects += 1
            if shapes.writes_exec(instruction):
                self._exec_changed(step)

    def _exec_changed(self, step: Step) -> None:
        name, cells = step.instruction.opcode.name, self._cells
        if "_STRICT_W" in name:
            self._whole_wave = name.startswith("ENTER")
            return
        if shapes.restores_exec(step.instruction):
            for cell, old in self._under_this_exec.items():
                cells.held[cell] = Widened(step, cells.held[cell], old or cells.arriving(cell))
        self._under_this_exec.clear()
        self._borrowed = None
