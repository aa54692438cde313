"""Finds soft clauses: runs of loads that the hardware issues together, and may replay together."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import TIED, Instruction, Register
from amdgpu_ra.passes.clauses_pressure import Need, Tracker, limits_of, live_ins, need_of
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.target.budget import numbers_of
from amdgpu_ra.trace import Event

MAX_LENGTH = 15
"""More loads in flight would overflow the counter that waits for them."""

_VMEM = frozenset(("mubuf", "mtbuf", "mimg", "vimage", "vsample", "flat"))
_WRITES_MEMORY = frozenset(("store", "atomic_return", "atomic_no_return"))


class Obstacle(Enum):
    """Why an instruction stays out of a clause."""

    NOT_A_LOAD = "is not a plain load from scalar or vector memory"
    KIND = "is a load of the other kind"
    OWN_INPUT = "writes a register that it also reads"
    TIED = "has a result that is tied to an input"
    STACK = "names a stack slot, whose address is not yet known"
    READS_RESULT = "reads what an earlier load of the clause writes"
    WRITES_INPUT = "writes what an earlier load of the clause reads"
    LENGTH = "would make the clause too long"
    VGPR_PRESSURE = "would take more than half of the VGPRs"
    SGPR_PRESSURE = "would take more than half of the SGPRs"
    OCCUPANCY = "would cost a wave"


@dataclass(frozen=True, slots=True)
class ClauseLimitsSet(Event):
    """What every clause of the function must stay within."""

    limits: Need
    max_length: int


@dataclass(frozen=True, slots=True)
class LoadJoined(Event):
    """A load began a run, or made it longer."""

    instruction: Instruction
    kind: str
    """`vmem` or `smem`."""
    length: int
    need: Need
    """With no input freed. For a run's first load, the peak since the last run began."""
    limits: Need


@dataclass(frozen=True, slots=True)
class LoadRefused(Event):
    """An instruction ended a run of `length` loads. With a length of 0, it could not begin one."""

    instruction: Instruction
    obstacle: Obstacle
    length: int
    reg: Register | None
    """The register that the obstacle is about, if it is about one."""
    need: Need | None
    """None if it was refused before pressure was counted."""
    limits: Need


@dataclass(slots=True)
class Clause:
    kind: str
    loads: list[Entry] = field(default_factory=list)
    inputs: dict[Register, int] = field(default_factory=dict)
    """The lanes that it reads of each register."""
    results: dict[Register, int] = field(default_factory=dict)
    need: Need | None = None

    def add(self, entry: Entry, need: Need) -> None:
        self.loads.append(entry)
        self.need = need
        for operand in entry.code.regs:
            side = self.results if operand.is_def else self.inputs
            side[operand.reg] = side.get(operand.reg, 0) | operand.lanes


def load_kind(instruction: Instruction) -> str | None:
    """`vmem` or `smem` for a plain load, and None for anything else."""
    traits = instruction.opcode.traits
    if instruction.members or "load" not in traits or traits & _WRITES_MEMORY:
        return None
    return "vmem" if traits & _VMEM else "smem" if "smem" in traits else None


def reads_own_result(load: Instruction) -> bool:
    result = load.regs[0].reg if load.opcode.result_count else None
    return any(each.reg is result and not each.is_def for each in load.regs)


def obstacle_in_operands(
    load: Instruction, clause: Clause
) -> tuple[Obstacle, Register | None] | None:
    """A replay starts from the first load again, so every input must still be as it was."""
    if reads_own_result(load):
        return Obstacle.OWN_INPUT, load.regs[0].reg
    for operand in load.operands:
        if isinstance(operand, str):
            if operand.startswith(("%stack.", "%fixed-stack.")):
                return Obstacle.STACK, None
        elif operand.flags & TIED or operand.suffix.startswith("(tied"):
            return Obstacle.TIED, operand.reg
        elif operand.is_def and clause.inputs.get(operand.reg, 0) & operand.lanes:
            return Obstacle.WRITES_INPUT, operand.reg
        elif not operand.is_def and clause.results.get(operand.reg, 0) & operand.lanes:
            return Obstacle.READS_RESULT, operand.reg
    return None


def obstacle_in_pressure(need: Need, limits: Need) -> Obstacle | None:
    if need.vgprs > limits.vgprs:
        return Obstacle.VGPR_PRESSURE
    if need.sgprs > limits.sgprs:
        return Obstacle.SGPR_PRESSURE
    return Obstacle.OCCUPANCY if need.waves < limits.waves else None


class ClauseFinder:
    """`skips` says which instructions may lie between the loads of a clause."""

    def __init__(self, editor: Editor, skips: Callable[[Instruction], bool]) -> None:
        self._editor, self._skips = editor, skips
        self._limits = limits_of(editor.fn)
        (self._longest,) = numbers_of(editor.fn.attributes, "amdgpu-max-memory-clause", MAX_LENGTH)

    def clauses(self) -> Iterator[Clause]:
        self._editor.trace.append(ClauseLimitsSet(self._limits, self._longest))
        live = live_ins(self._editor)
        for block in self._editor.fn.blocks:
            entries = list(self._editor.slots.in_block(block.index))
            if any(load_kind(entry.code) for entry in entries):
                yield from self._in_block(entries, Tracker(self._editor, live[block.index]))

    def _in_block(self, entries: list[Entry], tracker: Tracker) -> Iterator[Clause]:
        at, is_first = 0, True
        while at < len(entries):
            clause = Clause(load_kind(entries[at].code) or "")
            if clause.kind:
                earlier_peak = Counter() if is_first else tracker.peak
                self._grow(clause, entries, at, tracker, earlier_peak)
                # LLVM passes over such a load without restarting its count.
                if not reads_own_result(entries[at].code):
                    tracker.peak, is_first = Counter(), False
            if len(clause.loads) < 2:
                tracker.pass_over([entries[at]])
                at += 1
                continue
            end = entries.index(clause.loads[-1], at) + 1
            tracker.pass_over(entries[at:end], held=clause.inputs)
            at = end
            yield clause

    def _grow(
        self, clause: Clause, entries: list[Entry], start: int, tracker: Tracker, peak: Counter[str]
    ) -> None:
        """Add loads until something stands in the way."""
        for at in range(start, len(entries)):
            entry, length = entries[at], len(clause.loads)
            if at == start or not self._skips(entry.code):
                # LLVM counts one more instruction for each load, so after a skipped one it lags.
                counts = tracker.with_results_of(entries[start : start + length + 1])
                need = need_of(self._editor.fn.gpu, counts if length else counts | peak)
                if refusal := self._refusal(entry.code, clause, need):
                    self._editor.trace.append(refusal)
                    return
                clause.add(entry, need)
                joined = LoadJoined(entry.code, clause.kind, length + 1, need, self._limits)
                self._editor.trace.append(joined)
            for note in entry.notes:
                if not self._skips(note):
                    self._editor.trace.append(self._refused(note, clause, Obstacle.NOT_A_LOAD))
                    return

    def _refusal(self, instruction: Instruction, clause: Clause, need: Need) -> LoadRefused | None:
        kind = load_kind(instruction)
        if kind != clause.kind:
            return self._refused(
                instruction, clause, Obstacle.KIND if kind else Obstacle.NOT_A_LOAD
            )
        if clause.loads and len(clause.loads) >= self._longest:
            return self._refused(instruction, clause, Obstacle.LENGTH)
        if found := obstacle_in_operands(instruction, clause):
            return self._refused(instruction, clause, *found)
        if obstacle := obstacle_in_pressure(need, self._limits):
            return self._refused(instruction, clause, obstacle, need=need)
        return None

    def _refused(
        self,
        instruction: Instruction,
        clause: Clause,
        obstacle: Obstacle,
        reg: Register | None = None,
        need: Need | None = None,
    ) -> LoadRefused:
        return LoadRefused(instruction, obstacle, len(clause.loads), reg, need, self._limits)
