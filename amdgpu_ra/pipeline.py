"""The order of the passes."""

from collections.abc import Sequence

from amdgpu_ra import collector
from amdgpu_ra.errors import AllocationError, Error, WrongAllocationError
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.rebudget import with_budget
from amdgpu_ra.passes.job import PASSES, Job
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.result import Result
from amdgpu_ra.search.report import show_progress
lazy from amdgpu_ra.passes.scc_copies import KeepScc
lazy from amdgpu_ra.search.best import Limits, Progress, search
lazy from amdgpu_ra.verify.checker import find_faults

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


def run(
    passes: str | Sequence[str],
    fn: Function,
    policies: Policies | None = None,
    max_carriers: int | None = None,
    clauses: str = "kill",
    keep_scc: KeepScc | None = None,
    check: bool | None = None,
) -> Result:
    """Run passes by their LLVM names, such as `"greedy,virtregrewriter"`. `fn` stays as it is.

    `clauses` is how `si-form-memory-clauses` marks a clause: `"kill"` or `"bundle"`.
    `keep_scc` is how `waterfall` and `scc-copies` save and restore SCC.
    `check` has the checker judge the allocation. By default it does if a policy was replaced.
    """
    names = [name.strip() for name in passes.split(",")] if isinstance(passes, str) else passes
    for name in names:
        if name not in PASSES:
            raise Error(f"there is no pass {name!r}. Choose from {', '.join(PASSES)}.")
    with collector.paused():
        job = Job(Editor(fn), policies or Policies(), max_carriers, clauses, keep_scc)
        return _run(names, fn, job, job.policies != Policies() if check is None else check)


def result_of(job: Job, fn: Function) -> Result:
    """What a job has made of `fn` so far."""
    editor = job.editor
    frequencies = tuple(map(editor.relative, editor.frequencies))
    return Result(fn, editor.function(), editor.trace, tuple(job.runs), editor.slots, frequencies)


def _run(names: Sequence[str], fn: Function, job: Job, check: bool) -> Result:
    try:
        for name in names:
            PASSES[name](job)
            if check and job.unallocated and not job.editor.fn.classes:
                check = False
                require_right(job.unallocated, job.editor.function())
    except AllocationError as error:
        error.partial = result_of(job, fn)
        raise
    return result_of(job, fn)


def require_right(before: Function, after: Function) -> None:
    if faults := find_faults(before, after):
        more = f" ({len(faults) - 1} more faults follow.)" if len(faults) > 1 else ""
        raise WrongAllocationError(f"this allocation is wrong. {faults[0]}{more}")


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
    check: bool | None = None,
    best: bool = False,
    seconds: float | None = None,
    tries: int | None = None,
    seed: int = 0,
    progress: Progress | None = show_progress,
) -> Result:
    """Allocate as `llc -start-before=greedy -stop-after=virtregrewriter,2` does.

    The first five options change the budget, as in `with_budget`. `max_carriers` caps the VGPRs
    that may hold spilled SGPRs; those that do not fit go to scratch. `clauses` (`"kill"` or
    `"bundle"`) forms soft clauses first, and `banks` adds LLVM 12's bank reassignment.
    `check` is as for `run`.

    `best` searches for a better allocation than LLVM's, for `seconds` (2 by default) or a number of
    `tries`. The same `seed` and `tries` give the same result. `progress` is told of each try.
    """
    if not best and (seconds is not None or tries is not None):
        raise Error("seconds= and tries= limit the search, so they need best=True.")
    passes = ["si-form-memory-clauses"] if clauses else []
    for name in ALLOCATE:
        passes.append(name)
        if banks and name in ("greedy<sgpr>", "amdgpu-nsa-reassign"):
            passes.append("amdgpu-regbanks-reassign")
    fn = with_budget(fn, vgprs, sgprs, agprs, workgroup, waves)
    given, form = policies or Policies(), clauses or "kill"

    def attempt(chosen: Policies) -> Result:
        return run(passes, fn, chosen, max_carriers, form, check=chosen is given and check)

    def verify(result: Result) -> None:
        if check is not False:
            before = run(passes[:1], fn, given, clauses=form).after if clauses else fn
            require_right(before, result.after)

    if best:
        return search(attempt, verify, given, Limits(seconds, tries), seed, progress)
    return attempt(given)
