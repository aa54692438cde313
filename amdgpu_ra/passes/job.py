"""A function on its way through the passes, and the name that each pass is run by."""

from collections.abc import Callable
from dataclasses import dataclass, field

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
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
    unallocated: Function | None = None
    """The code as the first greedy run found it."""

    def legalise(self, step: Callable[[Editor, scc_copies.KeepScc], Editor]) -> None:
        if self.runs:
            raise Error("this pass makes virtual registers, so put it before greedy.")
        self.editor = step(self.editor, self.keep_scc)

    def form_clauses(self) -> None:
        clauses.form_clauses(self.editor, self.clause_form, self.policies.clause_skips)

    def greedy(self, name: str) -> None:
        self.policies.plan(self.start_run(name))
        greedy(self.allocation)

    def start_run(self, name: str) -> Allocation:
        if not self.runs:
            waterfall.require_scalar_operands(self.editor.fn)
            self.unallocated = self.editor.function()
            prepare(self.editor)
        pool = self.carrier_pool if name == "wwm" and self.carrier_pool else -1
        self.runs.append(Allocation(self.editor, name, self.policies, pool))
        return self.runs[-1]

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
