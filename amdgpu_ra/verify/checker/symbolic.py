"""Runs a function on symbolic values, each block once.

Moves leave no mark but the values that they pass on. Every other instruction becomes a step. The
same code runs both the original and the allocation.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import repeat

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import IMPLICIT, Instruction, RegOperand
from amdgpu_ra.ir.reserved import allocatable
from amdgpu_ra.target.registers import PhysReg, register
from amdgpu_ra.verify.checker import borrowed, shapes
from amdgpu_ra.verify.checker.cells import (
    BlockCells,
    cells_of,
    connect,
    is_vector,
)
from amdgpu_ra.verify.checker.graph import divergent_loops, reverse_post_order
from amdgpu_ra.verify.checker.moves import Mover
from amdgpu_ra.verify.checker.values import EARLIEST, Kind, Nothing, Result, Step, Value, settled

_LOST_TO_CALL = Nothing("nothing, for a call may have overwritten it")


@dataclass(slots=True)
class Run:
    fn: Function
    steps: list[Step] = field(default_factory=list)
    """In reverse post-order."""
    ends: dict[int, dict[PhysReg, list[Value]]] = field(default_factory=dict)
    """What EXEC, and at a return the registers that were asked about, hold as each block ends."""
    spoilt: int = 0
    """The units of VGPRs whose inactive lanes spill code overwrites and does not put back."""


def execute(fn: Function, original: Run | None = None, at_return: Sequence[PhysReg] = ()) -> Run:
    """To run an allocation, give the original's run too."""
    run, facts, blocks = Run(fn), _Facts(fn, original), {}
    for order, index in enumerate(reverse_post_order(fn)):
        blocks[index] = BlockCells(order)
        _BlockRun(run, index, blocks[index], facts).through(at_return)
    connect(fn, blocks)
    for step in run.steps:
        step.inputs = {at: list(map(settled, values)) for at, values in step.inputs.items()}
        if step.kind is Kind.REPEATABLE:  # Its result is fixed as soon as its inputs are.
            ranks = (value.rank for values in step.inputs.values() for value in values)
            step.rank = max(ranks, default=EARLIEST)
    if original is None:
        _confine_to_loops(run)
    return run


def _confine_to_loops(run: Run) -> None:
    """A lane that leaves a loop early keeps its VGPRs as they were, but SGPRs go on changing.

    So a vector result that was made from a changing SGPR cannot be made again after the loop.
    """
    in_order = list(run.ends)
    around: dict[int, list[frozenset[int]]] = defaultdict(list)
    for loop in divergent_loops(run.fn, {block: at for at, block in enumerate(in_order)}):
        for block in loop:
            around[block].append(loop)
    for step in run.steps:
        code = step.instruction
        if step.kind is not Kind.REPEATABLE or not around[step.block] or not code.has("valu"):
            continue
        made_in = {
            in_order[value.rank[0]]
            for at, values in step.inputs.items()
            if isinstance(operand := code.operands[at], RegOperand)
            and not is_vector(run.fn, operand)
            for value in values
            if value.rank != EARLIEST
        }
        step.confined_to = next((loop for loop in around[step.block] if loop & made_in), None)


class _Facts:
    """What each block needs to know about the whole function."""

    def __init__(self, fn: Function, original: Run | None) -> None:
        self.is_allocation = original is not None
        # The rewriter adds implicit operands as notes on liveness. They read and write nothing.
        self.operand_counts: dict[Hashable, int] = {}
        for step in original.steps if original else ():
            known = self.operand_counts.get(step.signature, 0)
            self.operand_counts[step.signature] = max(known, len(step.instruction.operands))
        code = [part for each in fn.instructions() for part in each.parts]
        lanes = {shapes.number(e.operands[2]) for e in code if e.opcode.name == shapes.LANE_WRITE}
        self.lanes = [lane for lane in lanes if lane is not None and 0 <= lane < fn.gpu.wave_size]
        named = {operand.reg for each in code for operand in each.regs}
        units = {r.unit + at for r in named if isinstance(r, PhysReg) for at in range(r.units)}
        usable = allocatable(original.fn if original else fn) | register("scc").mask
        self.exposed_to_calls = [unit for unit in units if usable >> unit & 1]


class _BlockRun:
    def __init__(self, run: Run, index: int, cells: BlockCells, facts: _Facts) -> None:
        self._run, self._fn, self._index = run, run.fn, index
        self._cells, self._facts = cells, facts
        self._loan = borrowed.Loan(cells, run.fn.gpu.wave_size, facts.lanes)
        self._mover = Mover(run.fn, cells, self._loan)
        self._effects = 0
        self._whole_wave = False

    def through(self, at_return: Sequence[PhysReg]) -> None:
        parts = (part for each in self._fn.blocks[self._index].instructions for part in each.parts)
        code = [each for each in parts if not each.opcode.is_debug and each.opcode.name != "BUNDLE"]
        cells, loan, scc_returns, repeat_at = self._cells, self._loan, None, None
        for at, instruction in enumerate(code):
            if at == repeat_at:
                continue
            is_repeated = self._facts.is_allocation and borrowed.repeated_inverted(code, at)
            if loan.mask is None and not (is_repeated or borrowed.ignores_exec(instruction)):
                loan.settle()
            if is_repeated:
                self._mover.follow(instruction, every_lane=True)
                repeat_at = at + 2
            elif at == scc_returns:
                cells.write(borrowed.SCC_CELLS, self._mover.read(instruction.regs[0]))
            elif self._facts.is_allocation and (end := borrowed.scc_restored_at(code, at)):
                cells.write(cells_of(instruction.regs[0]), cells.read(borrowed.SCC_CELLS))
                scc_returns = end
            elif not self._mover.follow(instruction):
                self._step(instruction)
        loan.settle()
        self._run.spoilt |= loan.spoilt
        asked = [loan.exec, *(at_return if code and code[-1].has("return") else ())]
        self._run.ends[self._index] = {reg: self._mover.read(RegOperand(reg)) for reg in asked}

    def _step(self, instruction: Instruction) -> None:
        kind, facts, mover = shapes.kind_of(instruction), self._facts, self._mover
        place = None if kind is Kind.REPEATABLE else (self._index, self._effects)
        on_loan = self._loan.mask is not None
        signature = shapes.shape_of(instruction), place, on_loan
        changes_exec = kind is Kind.EFFECT and shapes.writes_exec(instruction)
        is_new = facts.is_allocation and signature not in facts.operand_counts
        if changes_exec and is_new and self._loan.follow(instruction):
            return
        rank = self._cells.order, 1 + self._effects
        step = Step(instruction, self._index, kind, signature, rank, self._whole_wave, on_loan)
        self._run.steps.append(step)
        real = instruction.operands[: facts.operand_counts.get(signature)]
        operands = [(at, each) for at, each in enumerate(real) if not isinstance(each, str)]
        results = [(at, each, is_vector(self._fn, each)) for at, each in operands if each.is_def]
        # EXEC decides which lanes get such a result, but not what they get.
        per_lane = kind is Kind.REPEATABLE and all(vector for _, _, vector in results)
        for at, each in operands:
            if not (each.is_def or (per_lane and each.flags & IMPLICIT and shapes.is_exec(each))):
                step.inputs[at] = mover.read(each)
        if (kept := shapes.kept_by_call(instruction)) is not None:
            lost = [unit for unit in facts.exposed_to_calls if not kept >> unit & 1]
            self._cells.write(lost, repeat(_LOST_TO_CALL))
        for _, each, _ in results:
            mover.forget_rest(each)
        first = shapes.load_offset(instruction) or 0
        for at, each, vector in results:
            cells = cells_of(each)
            mover.write(
                cells, [Result(step, at, unit, first) for unit in range(len(cells))], vector
            )
        self._effects += kind is Kind.EFFECT
        if "_STRICT_W" in instruction.opcode.name:
            self._whole_wave = instruction.opcode.name.startswith("ENTER")
        elif changes_exec:
            mover.exec_changed(step)
