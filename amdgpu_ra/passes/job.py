"""A function on its way through the passes, and the name that each pass is run by.

A pass that a plain allocation does not run is imported when it is, so the command starts quickly.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.passes import sgpr_lanes, sgpr_scratch, sgpr_spills_2016, slot_colouring, whole_wave
from amdgpu_ra.regalloc import rewriter
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.greedy import greedy
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.regalloc.prepare import prepare
lazy from amdgpu_ra.passes.banks import reassign_banks
lazy from amdgpu_ra.passes.clauses import form_clauses
lazy from amdgpu_ra.passes.nsa import reassign_nsa
lazy from amdgpu_ra.passes.nsa_shrink import shrink_nsa
lazy from amdgpu_ra.passes.scc_copies import KeepScc, lower_scc_copies
lazy from amdgpu_ra.passes.waterfall import insert_waterfall_loops

CLAUSE_FORMS = ("kill", "bundle")
# A dataclass reads its annotations, which would load `KeepScc`. An alias waits until it is asked.
type _KeepSccOrDefault = KeepScc | None


@dataclass(slots=True)
class Job:
    """One function on its way through some passes."""

    editor: Editor
    policies: Policies
    max_carriers: int | None = None
    clause_form: str = "kill"
    keep_scc: _KeepSccOrDefault = None
    runs: list[Allocation] = field(default_factory=list)
    carrier_pool: int = 0
    unallocated: Function | None = None
    """The code as the first greedy run found it."""

    def legalise(self, step: Callable[[Editor, KeepScc], Editor]) -> None:
        if self.runs:
            raise Error("this pass makes virtual registers, so put it before greedy.")
        self.editor = step(self.editor, self.keep_scc or KeepScc())

    def insert_waterfall_loops(self) -> None:
        self.legalise(insert_waterfall_loops)

    def lower_scc_copies(self) -> None:
        self.legalise(lower_scc_copies)

    def form_clauses(self) -> None:
        if self.clause_form not in CLAUSE_FORMS:
            forms = " or ".join(map(repr, CLAUSE_FORMS))
            raise Error(f"a clause is marked by {forms}, not {self.clause_form!r}.")
        form_clauses(self.editor, self.clause_form, self.policies.clause_skips)

    def greedy(self, name: str) -> None:
        self.policies.plan(self.start_run(name))
        greedy(self.allocation)

    def start_run(self, name: str) -> Allocation:
        if not self.runs:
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

    def reassign_nsa(self) -> None:
        if self.allocation.editor.fn.gpu.generation in (10, 11):
            reassign_nsa(self.allocation)

    def shrink_nsa(self) -> None:
        shrink_nsa(self.editor)

    def reassign_banks(self) -> None:
        reassign_banks(self.allocation)

    def rewrite(self) -> None:
        rewriter.rewrite(self.allocation)
        if self.allocation.name in ("vgpr", "all"):
            rewriter.drop_virtual_registers(self.allocation)

    def lower_sgpr_spills(self) -> None:
        self.carrier_pool = sgpr_lanes.lower_sgpr_spills(self.editor, self.max_carriers)

    def lower_sgpr_spills_as_in_2016(self) -> None:
        sgpr_spills_2016.lower_sgpr_spills(self.editor, self.max_carriers)

    def preallocate(self) -> None:
        self.runs += whole_wave.preallocate_whole_wave(self.editor, self.policies)


PASSES: dict[str, Callable[[Job], None]] = {
    "waterfall": Job.insert_waterfall_loops,
    "scc-copies": Job.lower_scc_copies,
    "si-form-memory-clauses": Job.form_clauses,
    "greedy": lambda job: job.greedy("all"),
    "greedy<all>": lambda job: job.greedy("all"),
    "greedy<sgpr>": lambda job: job.greedy("sgpr"),
    "greedy<wwm>": lambda job: job.greedy("wwm"),
    "greedy<vgpr>": lambda job: job.greedy("vgpr"),
    "amdgpu-nsa-reassign": Job.reassign_nsa,
    "amdgpu-regbanks-reassign": Job.reassign_banks,
    "virtregrewriter": Job.rewrite,
    "si-shrink-instructions": Job.shrink_nsa,
    "stack-slot-coloring": lambda job: slot_colouring.colour_slots(job.editor),
    "si-lower-sgpr-spills": Job.lower_sgpr_spills,
    "si-pre-allocate-wwm-regs": Job.preallocate,
    "si-lower-wwm-copies": lambda job: whole_wave.lower_whole_wave_copies(job.editor),
    "amdgpu-reserve-wwm-regs": lambda job: whole_wave.reserve_carriers(job.editor, job.allocation),
    # LLVM does these two within frame lowering, where they have no names of their own.
    "sgpr-spills-to-scratch": lambda job: sgpr_scratch.spill_sgprs_to_scratch(job.editor),
    "sgpr-spills-2016": Job.lower_sgpr_spills_as_in_2016,
}
