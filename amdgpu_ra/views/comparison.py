"""Two allocations side by side, down to the first place where they differ."""

from amdgpu_ra.errors import Error
from amdgpu_ra.explain.diagnosis import allocated_by_llc
from amdgpu_ra.explain.difference import first_difference, first_parting
from amdgpu_ra.explain.figures import figures_of
from amdgpu_ra.ir.function import Function
from amdgpu_ra.result import Result
from amdgpu_ra.views.explanation.sections import Grid, Section, shown
from amdgpu_ra.views.markup import Markup, tint
from amdgpu_ra.views.rows import one_line
from amdgpu_ra.views.sentences import sentence
from amdgpu_ra.views.words import count, figure

LABELS = {
    "vgprs": "VGPRs",
    "agprs": "AGPRs",
    "sgprs": "SGPRs",
    "scratch_bytes": "scratch bytes",
    "waves": "waves per SIMD",
    "vector_spills": "vector stores and reloads",
    "scalar_spills": "SGPR stores and reloads",
    "spills_in_loops": "stores and reloads in loops",
    "spill_cost": "estimated spill cost",
    "copies": "copies",
    "copies_in_loops": "copies in loops",
    "agpr_copies": "copies to or from AGPRs",
}


def compare(
    one: Result | Function,
    other: Result | Function | None = None,
    labels: tuple[str, str] | None = None,
) -> Markup:
    """Each is a result or an allocated function. With no `other`, llc allocates the same MIR."""
    if other is None:
        if not isinstance(one, Result):
            raise Error("to compare with llc, pass what ra.allocate gives.")
        other, labels = allocated_by_llc(one.before), labels or ("ours", "llc")
    labels = labels or ("first", "second")
    pairs = zip(LABELS.values(), figures_of(one), figures_of(other), strict=True)
    rows = [
        [label, figure(mine), figure(theirs), _change(theirs - mine)]
        for label, mine, theirs in pairs
        if mine or theirs
    ]
    sections = [Section("Figures", [Grid(("", *labels, "change"), rows)])]

    code = [each.after if isinstance(each, Result) else each for each in (one, other)]
    if isinstance(one, Result) and isinstance(other, Result):
        sections.append(_decisions(one, other, labels))
    if first := first_difference(*code):
        sides = [one_line(each, 84) if each else "(the block has ended)" for each in first[2:]]
        where = f"Instruction {first.position} of bb.{first.block}"
        grid = Grid(("run", "instruction"), list(zip(labels, sides, strict=True)))
        sections.append(Section("First difference in the code", [f"{where}:", grid]))
    verdict = "differ" if first else "are the same code"
    names = " and ".join(dict.fromkeys(f"{each.name} for {each.gpu}" for each in code))
    headline = f"{names}: the two allocations {verdict}."
    return shown(headline, sections, tint("copy" if first else "vgpr"))


def _change(by: float) -> str:
    return f"{'+' if by > 0 else '-'}{figure(abs(by))}" if by else ""


def _decisions(one: Result, other: Result, labels: tuple[str, str]) -> Section:
    title = "First different decision"
    if (parting := first_parting(one.trace, other.trace)) is None:
        return Section(title, [])
    sides = [sentence(each) if each else "(it has finished)" for each in parting[1:]]
    grid = Grid(("run", "decision"), list(zip(labels, sides, strict=True)))
    return Section(title, [f"After {count(parting.agreed, 'decision')} in common:", grid])
