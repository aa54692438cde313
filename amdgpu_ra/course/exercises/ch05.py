"""Exercises and quizzes for chapter 05, Before the allocator."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, described, exercise, short
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.course.scheduling import Inputs, inputs_of, reordered, schedule
from amdgpu_ra.ir.function import Function
from amdgpu_ra.loading import load
from amdgpu_ra.views import pictures
from amdgpu_ra.views.rows import Rows

incoming = Quiz(
    "Only the first PHI reads `%zero`. Where does `%zero` stop being live?",
    wrong(
        "At that PHI",
        "Then it would be live at the top of `bb.1`, whichever way control came. But a trip that "
        "comes from `bb.1` has no use for it.",
    ),
    wrong(
        "At the bottom of `bb.1`, like any value that a loop reads",
        "That holds for an ordinary read, which happens on every trip. This one is chosen only "
        "on the way in from `bb.0`.",
    ),
    right(
        "At the bottom of `bb.0`",
        "The PHI wants it only on the edge from `bb.0`, so the read belongs to that edge.",
    ),
)

too_simple = Quiz(
    "Suppose that we drop the PHIs, set `%old` and `%now` at the bottom of `bb.0`, and put these "
    "two copies just above the loop's branch. What goes wrong?",
    wrong(
        "Nothing",
        "The loop itself works. But the copies run on the last trip too, and `bb.2` reads `%now`.",
    ),
    right(
        "`bb.2` stores the last value twice",
        "The copies run before the branch, even when it leaves the loop. `bb.2` wants the `%now` "
        "of the last trip, and finds `%next` in its place.",
    ),
    wrong(
        "`%old` gets the value of `%next`",
        "It would if the copies were the other way round. In this order `%now` is read first.",
    ),
    code="%old = COPY %now\n%now = COPY %next",
)

rotation = Quiz(
    "Which change could rid this loop of its three copies?",
    wrong(
        "A larger register budget",
        "Nothing here is short of registers. Two values must trade places on every trip.",
    ),
    wrong(
        "An allocator that gives all three ranges one register",
        "The two halves of `%pair` hold different values at the same time, so they cannot share.",
    ),
    right(
        "Unrolling it, to do two steps on each trip",
        "The second step can use the two registers the other way round. After two steps each "
        "value is back where the first step expects it.",
    ),
)

hoisting = Quiz(
    "The source's order has a peak of 5 VGPRs, and the budget is 64. What does LLVM's scheduler "
    "do with it?",
    wrong(
        "It finds an order with a lower peak",
        "It cares about pressure only near a limit. Below 24 VGPRs, saving one gains nothing.",
    ),
    right(
        "It raises the peak",
        "It moves every load to the top, so that they all wait for memory at the same time.",
    ),
    wrong(
        "It leaves the order alone, since that fits",
        "Fitting is not its aim. It has registers to spare, and spends them on speed.",
    ),
)

free_registers = Quiz(
    "`stencil` takes 15 VGPRs under the default strategy, and 12 under `minreg`. What do the "
    "three extra ones cost on gfx906?",
    wrong("Three spills", "A spill needs pressure above the budget, and this budget is 256."),
    wrong(
        "A fifth of its waves",
        "Occupancy falls in steps, and the first step is a long way above either count.",
    ),
    right("Nothing", "All ten waves fit with up to 24 VGPRs each. The rest would sit idle."),
)

Moves = list[tuple[str, str]]
_NAMES = ("%a", "%b", "%c", "%d")


def _parallel_copies() -> Iterator[Moves]:
    for count in (1, 2, 3):
        for sources in product(_NAMES[: count + 1], repeat=count):
            yield list(zip(_NAMES, sources, strict=False))


def _run_copies(moves: Moves, copies: Any) -> None:
    """Raise `Mistake` unless `copies`, run in order, have the effect of `moves` run at once."""
    opening = f"For `{moves}`, your function returns `{short(copies)}`."
    if not isinstance(copies, list) or not all(
        isinstance(each, tuple | list) and [*map(type, each)] == [str, str] for each in copies
    ):
        raise Mistake(f"{opening} It must be a list of `(destination, source)` pairs of names.")
    holds = {name: name for name in _NAMES}
    for destination, source in copies:
        if source not in holds:
            raise Mistake(f"{opening} That reads `{source}` before anything has written it.")
        holds[destination] = holds[source]
    for name, value in ({name: name for name in _NAMES} | dict(moves)).items():
        if holds[name] != value:
            raise Mistake(
                f"{opening} Then `{name}` holds what `{holds[name]}` started with, and it should "
                f"hold what `{value}` did."
            )


@exercise(
    "A destination may also be the source of a later pair. Read every source before you write "
    "any destination.",
    "Do as LLVM does: copy each source to a new name, and then each new name to its destination.",
)
def in_sequence(answer: Any) -> Praise:
    cases, total = list(_parallel_copies()), 0
    for moves in cases:
        try:
            copies = answer(list(moves))
        except NotImplementedError:
            raise
        except Exception as error:
            raise Mistake(f"For `{moves}`, your function fails with {described(error)}.") from None
        _run_copies(moves, copies)
        total += len(copies)
    pairs = sum(map(len, cases))
    return f"All {len(cases)} cases pass. Their {pairs} PHIs took you {total} copies."


def coalescable(fn: Function) -> dict[int, bool]:
    """For the row of each copy: is neither register overwritten while the other is live?"""
    rows = Rows(fn)
    found = {}
    for row, entry in enumerate(rows.entries):
        if operands := entry.code.copy_operands():
            pair = [fn.register(str(each.reg)) for each in operands]
            found[row] = not any(
                rows.liveness.intervals[other].main.segment_at(writer.reg)
                for reg, other in (pair, pair[::-1])
                for writer in rows.liveness.writers[reg]
                if writer is not entry
            )
    return found


@exercise(
    "For each copy, give its two registers one name, and see whether any row now reads a "
    "different value.",
    "Overlap alone does no harm. Look for a write to one of the two while the other is still live.",
)
def removable(answer: Any) -> Praise:
    fn = load("four_copies")
    expected = coalescable(fn)
    if not isinstance(answer, dict) or answer.keys() != expected.keys():
        raise Mistake(f"The answer is a dictionary with the rows {list(expected)} as its keys.")
    for row, can in expected.items():
        if answer[row] != can:
            raise Mistake(
                f"Look again at row {row}. Is there a moment at which both of its registers are "
                "live, and hold different values?",
                pictures.live_ranges(fn, slots=False, mark=row),
            )
    return (
        "`%c` and `%d` overlap, but hold one value while they do. `%b` and `%c` do not.",
        pictures.live_ranges(fn, slots=False),
    )


def _peak(fn: Function) -> int:
    return max(Rows(fn).pressure("vgpr"))


@exercise(
    "`%at` is always live, so you have room for three more values. Which one is idle at the peak?",
    "While one half of a product is worked out, the other half waits in a register. Do the half "
    "that needs more registers first.",
)
def order(answer: Any) -> Praise:
    fn = load("three_sums.ssa")
    inputs = inputs_of(fn)
    names = [str(name).removeprefix("%") for name in answer] if isinstance(answer, list) else []
    if sorted(names) != sorted(inputs):
        raise Mistake(f"The answer is a list that has each of these once: `{list(inputs)}`.")
    for at, name in enumerate(names):
        if late := [value for value in inputs[name] if value not in names[:at]]:
            raise Mistake(f"`%{name}` reads `%{late[0]}`, so it must come after it.")
    new = reordered(fn, names)
    if (peak := _peak(new)) > 4:
        raise Mistake(
            f"That order is legal, but its peak is {peak}. What is only waiting at the marked row?",
            pictures.live_ranges(new, file="vgpr", slots=False, mark=Rows(new).peak("vgpr")),
        )
    return f"The peak is {peak}.", pictures.live_ranges(new, file="vgpr", slots=False)


def _fewest_live(ready: list[str], live: set[str], inputs: Inputs) -> str:
    return min(reversed(ready), key=lambda name: len(live - {name} | set(inputs[name])))


def _choices() -> list[Case]:
    small: Inputs = {"a": [], "b": [], "c": [], "x": ["a", "b"], "y": ["c"], "z": ["a", "a"]}
    reasons = [
        (["c", "x"], {"c", "x"}, "A load ends a range and starts none."),
        (["y", "x"], {"x", "y"}, "`x` makes two values live, and `y` only one."),
        (["x", "y"], {"a", "b", "x", "y"}, "An input that is live already costs nothing."),
        (["y", "z"], {"y", "z"}, "`z` reads one value twice. In a tie, take the last."),
    ]
    cases = [
        Case((ready, live, small), _fewest_live(ready, live, small), why=why)
        for ready, live, why in reasons
    ]

    def recording(ready: list[str], live: set[str], inputs: Inputs) -> str:
        label = f"`three_sums` with `ready={ready}` and `live={short(live)}`"
        best = _fewest_live(ready, live, inputs)
        cases.append(Case((ready, live, inputs), best, label, "In a tie, take the last."))
        return best

    for stage in ("ssa", "scheduled"):
        schedule(inputs_of(load(f"three_sums.{stage}")), recording)
    return cases


@exercise(
    "The last line of the loop in `schedule` gives the set that would be live above a choice.",
    "`min` returns the first of several that tie, so give it the list reversed.",
)
def choose(answer: Any) -> Praise:
    passed = compare(answer, _choices())
    starts = load("three_sums.ssa"), load("three_sums.scheduled")
    source, llvms = (reordered(fn, schedule(inputs_of(fn), answer)) for fn in starts)
    return (
        f"{passed} Starting from the source's order, your scheduler reaches a peak of "
        f"{_peak(source)}. Starting from LLVM's, it reaches {_peak(llvms)}, as drawn here. Only "
        "the ties fell differently.",
        pictures.live_ranges(llvms, file="vgpr", slots=False),
    )
