"""The order of the passes, and the names that they can be run by."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from amdgpu_ra.errors import Error, OutOfRegistersError
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.rebudget import with_budget
from amdgpu_ra.passes import (
    banks,
    clauses,
    nsa,
    nsa_shrink,
    scc_copies,
    sgpr_lanes,
    sgpr_scratch,
    sgpr_spills_2016,
    slot_colouring,
    waterfall,
    whole_wave,
)
from amdgpu_ra.regalloc import rewriter
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.greedy import greedy
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.regalloc.prepare import prepare
from amdgpu_ra.result import Result

ALLOCATE = (
    # SGPRs go first, since spilling them takes VGPRs.
    "greedy<sgpr>",
    "virtregrewriter",
    "stack-slot-coloring",
    "si-lower-sgpr-spills",
    # Then the VGPRs whose inactive lanes matter, the carriers of those spills among them.
    "si-pre-allocate-wwm-regs",
    "greedy<wwm>",
    "si-lower-wwm-copies",
    "virtregrewriter",
    "amdgpu-reserve-wwm-regs",
    # Then all other VGPRs and AGPRs.
    "greedy<vgpr>",
    "amdgpu-nsa-reassign",
    "virtregrewriter",
    # Last, SGPRs that got no lanes go to scratch, through a VGPR that is borrowed.
    "sgpr-spills-to-scratch",
)


@dataclass(slots=True)
class Job:
    """One function on its way through some passes."""

    editor: Editor
    policies: Policies
    max_carriers: int | None = None
    clause_form: str = "kill"
    keep_scc: scc_copies.KeepScc = field(default_factory=scc_copies.KeepScc)
    runs: list[Allocation] = field(default_factory=list)
    carrier_pool: int = 0

    def legalise(self, step: Callable[[Editor, scc_copies.KeepScc], Editor]) -> None:
        if self.runs:
            raise Error("this pass makes virtual registers, so put it before greedy.")
        self.editor = step(self.editor, self.keep_scc)

    def form_clauses(self) -> None:
        clauses.form_clauses(self.editor, self.clause_form, self.policies.clause_skips)

    def greedy(self, name: str) -> None:
        if not self.runs:
            waterfall.require_scalar_operands(self.editor.fn)
            prepare(self.editor)
        pool = self.carrier_pool if name == "wwm" and self.carrier_pool else -1
        self.runs.append(Allocation(self.editor, name, self.policies, pool))
        greedy(self.runs[-1])

    @property
    def allocation(self) -> Allocation:
        if not self.runs:
            raise Error("this pass works on an allocation, so put greedy before it.")
        return self.runs[-1]

    def rewrite(self) -> None:
        rewriter.rewrite(self.allocation)
        if self.allocation.name in ("vgpr", "all"):
            rewriter.drop_virtual_registers(self.allocation)

    def lower_sgpr_spills(self) -> None:
        self.carrier_pool = sgpr_lanes.lower_sgpr_spills(self.editor, self.max_carriers)

    def lower_sgpr_spills_as_in_2016(self) -> None:
        sgpr_spills_2016.lower_sgpr_spills(self.editor, self.max_carriers)

    def preallocate(self) -> None:
        self.runs += whole_wave.preallocate_whole_wave(self.editor)


PASSES: dict[str, Callable[[Job], None]] = {
    "waterfall": lambda job: job.legalise(waterfall.insert_waterfall_loops),
    "scc-copies": lambda job: job.legalise(scc_copies.lower_scc_copies),
    "si-form-memory-clauses": Job.form_clauses,
    "greedy": lambda job: job.greedy("all"),
    "greedy<all>": lambda job: job.greedy("all"),
    "greedy<sgpr>": lambda job: job.greedy("sgpr"),
    "greedy<wwm>": lambda job: job.greedy("wwm"),
    "greedy<vgpr>": lambda job: job.greedy("vgpr"),
    "amdgpu-nsa-reassign": lambda job: nsa.reassign_nsa(job.allocation),
    "amdgpu-regbanks-reassign": lambda job: banks.reassign_banks(job.allocation),
    "virtregrewriter": Job.rewrite,
    "si-shrink-instructions": lambda job: nsa_shrink.shrink_nsa(job.editor),
    "stack-slot-coloring": lambda job: slot_colouring.colour_slots(job.editor),
    "si-lower-sgpr-spills": Job.lower_sgpr_spills,
    "si-pre-allocate-wwm-regs": Job.preallocate,
    "si-lower-wwm-copies": lambda job: whole_wave.lower_whole_wave_copies(job.editor),
    "amdgpu-reserve-wwm-regs": lambda job: whole_wave.reserve_carriers(job.editor, job.allocation),
    # LLVM does these two within frame lowering, where they have no names of their own.
    "sgpr-spills-to-scratch": lambda job: sgpr_scratch.spill_sgprs_to_scratch(job.editor),
    "sgpr-spills-2016": Job.lower_sgpr_spills_as_in_2016,
}


def run(
    passes: str | Sequence[str],
    fn: Function,
    policies: Policies | None = None,
    max_carriers: int | None = None,
    clauses: str = "kill",
    keep_scc: scc_copies.KeepScc | None = None,
) -> Result:
    """Run passes by their LLVM names, such as `"greedy,virtregrewriter"`. `fn` stays as it is.

    `clauses` is how `si-form-memory-clauses` marks a clause: `"kill"` or `"bundle"`.
    `keep_scc` is how `waterfall` and `scc-copies` save and restore SCC.
    """
    names = [name.strip() for name in passes.split(",")] if isinstance(passes, str) else passes
    for name in names:
        if name not in PASSES:
            raise Error(f"there is no pass {name!r}. Choose from {', '.join(PASSES)}.")
    # Nothing becomes garbage while a trace is kept, so looking for any is wasted time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        keep_scc = keep_scc or scc_copies.KeepScc()
        job = Job(Editor(fn), policies or Policies(), max_carriers, clauses, keep_scc)
        return _run(names, fn, job)
    finally:
        if collecting:
            gc.enable()


def _run(names: Sequence[str], fn: Function, job: Job) -> Result:
    def result() -> Result:
        editor = job.editor
        frequencies = tuple(map(editor.relative, editor.frequencies))
        return Result(
            fn, editor.function(), editor.trace, tuple(job.runs), editor.slots, frequencies
        )

    try:
        for name in names:
            PASSES[name](job)
    except OutOfRegistersError as error:
        error.partial = result()
        raise
    return result()


def allocate(
    fn: Function,
    *,
    vgprs: int | None = None,
    sgprs: int | None = None,
    agprs: int | None = None,
    workgroup: int | None = None,
    waves: int | None = None,
    policies: Policies | None = None,
    max_carriers: int | None = None,
    clauses: str | None = None,
    banks: bool = False,
) -> Result:
    """Allocate as `llc -start-before=greedy -stop-after=virtregrewriter,2` does.

    The first five options change the budget, as in `with_budget`. `max_carriers` caps the VGPRs
    that may hold spilled SGPRs; those that do not fit go to scratch. `clauses` (`"kill"` or
    `"bundle"`) forms soft clauses first, and `banks` adds LLVM 12's bank reassignment.
    """
    passes = ["si-form-memory-clauses"] if clauses else []
    for name in ALLOCATE:
        passes.append(name)
        if banks and name in ("greedy<sgpr>", "amdgpu-nsa-reassign"):
            passes.append("amdgpu-regbanks-reassign")
    fn = with_budget(fn, vgprs, sgprs, agprs, workgroup, waves)
    return run(passes, fn, policies, max_carriers, clauses or "kill")
