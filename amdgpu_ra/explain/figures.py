"""An allocation boiled down to the numbers by which two of them are compared."""

from typing import NamedTuple

from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.analysis.frequency import block_frequencies
from amdgpu_ra.analysis.slots import SlotIndexes
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.result import Result, overhead_kind
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Trace


class Figures(NamedTuple):
    vgprs: int
    agprs: int
    sgprs: int
    scratch_bytes: int
    waves: int
    vector_spills: int
    """Stores and reloads of VGPRs and AGPRs."""
    scalar_spills: int
    """The same for SGPRs, a dword at a time."""
    spills_in_loops: int
    spill_cost: float
    """How often all spill code is estimated to run, for one run of the entry."""
    copies: int
    copies_in_loops: int
    agpr_copies: int
    """Copies that read or write an AGPR."""

    @property
    def spills(self) -> int:
        return self.vector_spills + self.scalar_spills


def figures_of(subject: Result | Function) -> Figures:
    """For a result, or for a function that something else, such as llc, has allocated."""
    fn = subject.after if isinstance(subject, Result) else subject
    if fn.classes and any(
        not isinstance(op.reg, PhysReg) for i in fn.instructions() for op in i.regs
    ):
        raise Error(f"{fn.name} still has virtual registers. Pass what ra.allocate gives.")
    cfg = ControlFlow(fn)
    if isinstance(subject, Function):
        counts = block_frequencies(fn, cfg)
        frequencies = tuple(each / counts[0] for each in counts)
        subject = Result(fn, fn, Trace(), (), SlotIndexes(fn), frequencies)
    tallies = subject.tallies
    vector = tallies["stores"].number + tallies["reloads"].number
    in_loops = [
        overhead_kind(each)
        for block in fn.blocks
        if cfg.loop_depth(block.index)
        for each in block.instructions
    ]
    return Figures(
        subject.vgprs,
        subject.agprs,
        subject.sgprs,
        subject.scratch_bytes,
        subject.occupancy.waves,
        vector,
        subject.spills - vector,
        sum(kind not in (None, "copies") for kind in in_loops),
        sum(tally.weighted for kind, tally in tallies.items() if kind != "copies"),
        subject.copies,
        in_loops.count("copies"),
        sum(map(_copies_an_agpr, fn.instructions())),
    )


def _copies_an_agpr(instruction: Instruction) -> bool:
    files = (getattr(each.reg, "file", "") for each in instruction.copy_operands() or ())
    return "agpr" in files
