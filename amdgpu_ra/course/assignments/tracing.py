"""Tracing tasks. A seed gives a function, and the allocator gives the right answer for it.

Each kind draws functions until it has one that is worth asking about, and that needs only the
rules which its chapter teaches: no ties, and no rare turn of the allocator.
"""

from collections.abc import Callable
from itertools import takewhile
from random import Random
from typing import NamedTuple

from amdgpu_ra.course.assignments.generator import small_function
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc.events import Deferred, Dequeued, Evicted, EvictionWeighed, Verdict, Weighed
from amdgpu_ra.views.listing import listing
from amdgpu_ra.views.markup import Markup, panel, prose
from amdgpu_ra.views.rows import Rows

Answer = list[int] | list[str] | dict[str, str]


class Variant(NamedTuple):
    fn: Function
    question: str
    answer: Answer


def _pressure(random: Random) -> Variant | None:
    fn = small_function(random, 9, pair=True)
    pressures = Rows(fn).pressure("vgpr")
    question = f"Give the VGPR pressure at each of the {len(pressures)} rows, as a list of numbers."
    return Variant(fn, question, pressures) if max(pressures) >= 4 else None


def _queue(random: Random) -> Variant | None:
    fn = small_function(random, 8, hint=True, pair=True, blocks=2)
    turns = allocate(fn).trace.of(Dequeued)
    order = [str(each.reg) for each in turns]
    if len({each.priority for each in turns}) != 8 or len(order) != 8:
        return None
    if sorted(turns, key=lambda each: each.reg.number) == turns:
        return None
    question = 'In what order do the ranges leave the queue? Give a list such as `["%x", "%a"]`.'
    return Variant(fn, question, order)


def _registers(random: Random) -> Variant | None:
    fn = small_function(random, 8, hint=True, pair=True)
    result = allocate(fn)
    if result.trace.of(Evicted) or result.copies:
        return None
    question = (
        "Which register does each range get? "
        'Give a dictionary such as `{"%x": "v7", "%a": "v[8:9]"}`.'
    )
    return Variant(fn, question, {str(reg): to.short for reg, to in result.assignment.items()})


def _victim(random: Random) -> Variant | None:
    fn = small_function(random, 8)
    budget = max(Rows(fn).pressure("vgpr")) - 1
    if budget < 3:
        return None
    trace = allocate(fn, vgprs=budget).trace
    before = list(takewhile(lambda event: not isinstance(event, Evicted | Deferred), trace))
    eviction, later = trace[len(before)], trace[len(before) + 1 :]
    if not isinstance(eviction, Evicted):
        return None
    rest_of_turn = takewhile(lambda event: not isinstance(event, Dequeued), later)
    if any(isinstance(event, Evicted) for event in rest_of_turn):
        return None
    options = [event for event in before if isinstance(event, EvictionWeighed)][-1].options
    if {each.verdict for each in options} - {Verdict.CHEAPEST, Verdict.COSTLIER, Verdict.TOO_HEAVY}:
        return None
    weight = {event.usage.reg: event.weight for event in before if isinstance(event, Weighed)}
    weights = sorted(weight[each.victim] for each in options if each.victim)
    if any(other < 1.02 * weights[0] for other in weights[1:]):
        return None
    question = (
        f"The budget is {budget} VGPRs. At the first eviction, which range evicts, which is its "
        'victim, and which register changes hands? Give a list such as `["%x", "%a", "v7"]`.'
    )
    answer = [str(eviction.winner), str(eviction.victim), eviction.register.short]
    return Variant(fn, question, answer)


class Kind(NamedTuple):
    title: str
    chapter: str
    """The one that teaches it."""
    draw: Callable[[Random], Variant | None]


KINDS = {
    "pressure": Kind("Count the pressure", "03", _pressure),
    "queue": Kind("Order the queue", "06", _queue),
    "registers": Kind("Assign the registers", "06", _registers),
    "victim": Kind("Find the first victim", "07", _victim),
}


def variant(kind: str, seed: str) -> Variant:
    if kind not in KINDS:
        raise Error(f"there is no tracing task {kind!r}. Choose from {', '.join(KINDS)}.")
    random = Random(f"{kind} {seed}")
    while not (found := KINDS[kind].draw(random)):
        pass
    return found


def task(kind: str, seed: str) -> Markup:
    """The question and its code, which are the same for the same seed."""
    fn, question, _ = variant(kind, seed)
    code, heading = listing(fn), f"Variant `{seed}`. {question}"
    return Markup(f"{heading}\n{code.text}", panel("copy", prose(heading) + code.html))


def solve(kind: str, seed: str) -> Answer:
    return variant(kind, seed).answer
