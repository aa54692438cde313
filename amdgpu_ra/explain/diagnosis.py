"""All the facts about one allocation that an explanation is made of."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from amdgpu_ra import llvm
from amdgpu_ra.errors import AllocationError, Error, MirError, OutOfRegistersError, ToolError
from amdgpu_ra.explain.advice import try_changes
from amdgpu_ra.explain.demand import Demand
from amdgpu_ra.explain.difference import Difference, first_difference
from amdgpu_ra.explain.figures import Figures, figures_of
from amdgpu_ra.explain.spills import Spill, find_spills
from amdgpu_ra.explain.what_if import Trial, options_of
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.ir.writer import write
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc.events import RanOut
from amdgpu_ra.result import Result
from amdgpu_ra.target.budget import vgprs_for_waves
from amdgpu_ra.target.occupancy import occupancy_by_sgprs, occupancy_by_workgroup, vector_registers


class Reference(NamedTuple):
    """What llc made of the same MIR."""

    difference: Difference | None
    figures: Figures | None
    """None if llc gave no allocation, and then `refusal` has its message."""
    refusal: str = ""


class Shortfall(NamedTuple):
    """A resource that keeps one more wave out."""

    resource: str
    used: int | None = None
    allowed: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    result: Result
    failure: AllocationError | None
    figures: Figures | None
    """None after a failure."""
    demand: Demand
    spills: list[Spill]
    recomputed: list[Spill]
    """Values that lost their registers, but needed no store or reload."""
    trials: list[Trial]
    reference: Reference | None


def diagnose(
    subject: Result | Function | AllocationError,
    advise: bool = True,
    llc: bool | None = None,
    **options: Any,
) -> Diagnosis:
    """`llc=None` asks llc if it is installed. `options` are for `allocate`."""
    result, failure = _outcome(subject, options)
    options = options_of(result) | options
    demand = Demand(result)
    figures = None if failure else figures_of(result)
    found = find_spills(demand)
    spills = [each for each in found if each.stores + each.reloads]
    recomputed = [each for each in found if not each.stores + each.reloads]
    if llc:
        llvm.find("llc")
    asks = llvm.available("llc") if llc is None else llc
    recompiles = asks and result.before.origin is not None
    trials = try_changes(demand, spills, figures, recompiles, **options) if advise else []
    reference = _reference(demand, failure) if asks else None
    return Diagnosis(result, failure, figures, demand, spills, recomputed, trials, reference)


def _outcome(subject: object, options: dict[str, Any]) -> tuple[Result, AllocationError | None]:
    if isinstance(subject, Function):
        try:
            subject = allocate(subject, **options)
        except AllocationError as error:
            subject = error
    if isinstance(subject, AllocationError):
        if subject.partial is None:
            raise Error(f"there is no more to explain, since allocation never began: {subject}")
        return subject.partial, subject
    if not isinstance(subject, Result):
        raise Error(f"explain takes a function or a result, and not {type(subject).__name__}.")
    if subject.is_allocated:
        return subject, None
    if ended := subject.trace.of(RanOut):
        failure = OutOfRegistersError(ended[-1].message)
        failure.partial = subject
        return subject, failure
    raise Error(f"{subject.before.name} is not fully allocated. Pass what ra.allocate gives.")


def allocated_by_llc(fn: Function) -> Function:
    """LLVM's own allocation of the same MIR, with the same budget."""
    flags = "-start-before=greedy", "-stop-after=virtregrewriter,2"
    return parse(llvm.llc(write(fn), *flags).stdout, function=fn.name)


def _reference(demand: Demand, failure: AllocationError | None) -> Reference:
    try:
        theirs = allocated_by_llc(demand.fn)
    except (ToolError, MirError) as error:
        return Reference(None, None, str(error))
    difference = None if failure else first_difference(demand.result.after, theirs)
    return Reference(difference, figures_of(theirs))


def next_wave(result: Result) -> list[Shortfall]:
    """All that would have to give for one more wave to fit. Nothing, if the SIMD is full."""
    fn, occupancy = result.after, result.occupancy
    gpu, waves = fn.gpu, occupancy.waves
    tight = [name for name, limit in occupancy.limits.items() if limit == waves]
    if "hardware" in tight:
        return []
    found = []
    if "VGPRs" in tight:
        used = vector_registers(gpu, result.vgprs, result.agprs)
        name = "VGPRs and AGPRs" if gpu.unified_file and result.agprs else "VGPRs"
        found.append(Shortfall(name, used, vgprs_for_waves(gpu, waves + 1)))
    if "SGPRs" in tight:
        allowed = max(n for n in range(result.sgprs) if occupancy_by_sgprs(gpu, n) > waves)
        found.append(Shortfall("SGPRs", result.sgprs, allowed))
    if "work-group size" in tight:
        found.append(Shortfall("work-group size"))
    elif "LDS" in tight:
        sizes = (gpu.lds_bytes // groups for groups in range(1, gpu.max_waves * gpu.simds + 1))
        workgroup = fn.budget.workgroup
        fitting = (n for n in sizes if occupancy_by_workgroup(gpu, workgroup, n) > waves)
        found.append(Shortfall("bytes of LDS", fn.lds_bytes, next(fitting, 0)))
    elif "waves_per_eu" in tight:
        found.append(Shortfall("upper limit in waves_per_eu"))
    return found
