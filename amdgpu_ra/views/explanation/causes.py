"""Words for why values were spilled, and for the story of one of them."""

from itertools import takewhile

from amdgpu_ra.explain.demand import Value
from amdgpu_ra.explain.spills import Cause, Spill
from amdgpu_ra.regalloc.spill.events import Rematerialized, SlotAccessed, Spilled
from amdgpu_ra.views.sentences import sentence, spilling
from amdgpu_ra.views.words import listed

_REASONS = {
    Cause.PRESSURE: (
        "{needed} dwords are live at once, and there are {available} {pool} to hold them. No "
        "allocator could keep them all in registers: raise the budget, or keep less alive."
    ),
    Cause.RESERVED: (
        "{needed} dwords are live at once, which would fit the budget of {budget} {pool}, but "
        "reserved registers leave only {available}."
    ),
    Cause.CLAUSE: (
        "{needed} dwords are live at once and there are {available} {pool}, but only because soft "
        "clauses keep their addresses alive for XNACK. Without those, pressure would fit."
    ),
    Cause.CALL: (
        "{needed} dwords are live across a call, and {available} of the {pool} survive one. "
        "Inline the callee, or keep less alive across it."
    ),
    Cause.NAMED: (
        "with the registers that the code itself names, as arguments and inline assembly do, "
        "{needed} are needed at once, and there are {available} {pool}."
    ),
    Cause.ALIGNMENT: (
        "at most {needed} of the {available} {pool} are needed at once, and enough neighbours were "
        "free, but not from a number at which such a tuple may start."
    ),
    Cause.FRAGMENTATION: (
        "at most {needed} of the {available} {pool} are needed at once, but no one place was free "
        "for the whole range. This is the allocator's packing, and a little slack may cure it."
    ),
    Cause.CARRIER: "more VGPRs hold spilled SGPRs than are set aside for that, so they take turns.",
}


def reason(spill: Spill) -> str:
    pool = spill.pool
    return _REASONS[spill.cause].format(
        needed=spill.needed, available=spill.available, pool=pool.name, budget=pool.budget
    )


def origin(value: Value) -> str:
    """Such as `sum at gemm.cl:12`, or nothing without debug information."""
    return " at ".join(filter(None, [listed(value.names, 3), str(value.place or "")]))


def story(spill: Spill) -> list[str]:
    """A sentence for each decision about the value and its pieces."""
    lines = []
    for at, event in enumerate(spill.chain):
        if isinstance(event, Spilled):
            code = takewhile(_is_spill_code, spill.chain[at + 1 :])
            lines.append(spilling(event, list(code)))
        elif not _is_spill_code(event):
            lines.append(sentence(event) or "")
    return lines


def _is_spill_code(event: object) -> bool:
    return isinstance(event, SlotAccessed | Rematerialized)
