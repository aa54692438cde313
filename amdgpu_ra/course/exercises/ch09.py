"""Exercises and quizzes for chapter 09, Region splitting."""

from collections.abc import Iterator
from itertools import product
from math import inf
from typing import Any

from amdgpu_ra.analysis.cfg import EdgeBundles
from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, described, exercise, short
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc import policies
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.regalloc.split.events import Border, Constraint, Link, Placement, RegionSplitWeighed
from amdgpu_ra.views import pictures, tables
from amdgpu_ra.views.rows import Rows

where = Quiz(
    "Where is the cheapest place that the reload of `%a` could go?",
    wrong(
        "At the end of `bb.0`",
        "It is cold, but `%a` would then need a register all through the loop that has no room.",
    ),
    wrong(
        "At the end of `bb.1`",
        "There is room after `%row` dies, but the reload would run on all 8 trips of that loop.",
    ),
    right("In `bb.2`", "It runs once, after the crowded loop and before the one that reads `%a`."),
    wrong("At the top of `bb.3`", "The loop branches back to its top, so that runs 16 times."),
)

bundles = Quiz(
    "`two_loops` has six edges. Which are in the same bundle as the edge from `bb.0` to `bb.1`?",
    wrong("No others", "The loop's own edge enters the top of `bb.1` too, so it must agree."),
    wrong(
        "Only the edge from `bb.1` to itself",
        "That edge also leaves the bottom of `bb.1`, and so brings in the other edge that does.",
    ),
    right(
        "The edges from `bb.1` to itself and to `bb.2`",
        "The first shares the top of `bb.1` with it, and the second shares the bottom with that.",
    ),
    wrong("All of them", "A copy can go inside `bb.2`, so its top and bottom need not agree."),
)

vote = Quiz(
    "A bundle has a bias of 4 for the register and 1 against. It has a link of 8 to a neighbour "
    "at −1, and a link of 16 to one at 0. Which side does it take?",
    wrong("+1, by 4 to 1", "That is its bias alone. The neighbour at −1 pulls with its link."),
    right(
        "−1, by 9 to 4", "The link of 8 joins the 1 against. The undecided neighbour adds nothing."
    ),
    wrong("+1, by 20 to 9", "A neighbour at 0 pulls neither way."),
    wrong("0, like its strongest neighbour", "It is undecided only if its own two sums are level."),
)

stuck = Quiz(
    "Two bundles have a link of 10. One has a bias of 1 against the register, and the other a "
    "bias of 3 for it. The first votes first. How does it end?",
    wrong(
        "Both at +1",
        "That would be cheapest, overruling only the 1. But the first has gone to −1 by the time "
        "that the second votes.",
    ),
    wrong("One on each side", "The link of 10 is stronger than either bias, so they will agree."),
    right(
        "Both at −1",
        "The first goes to −1, and then outweighs the second's bias by 10 to 3. Neither gains by "
        "changing alone, though both together would. In the other order, both end at +1.",
    ),
)

odds = Quiz(
    "Suppose that seven trips in eight went through `bb.2`, so that its frequency was 14. What "
    "would greedy do with `%a`?",
    wrong(
        "The same as now",
        "Two copies in `bb.2` would cost 28, and the bound is still 17.",
    ),
    wrong(
        "Keep it in a register all the way round",
        "`bb.2` has no room for it, however often it runs.",
    ),
    right(
        "Give up on regions, and reload it in `bb.1`",
        "No region costs less than the bound of 17, so `%a` is spilled round its uses.",
    ),
)


@exercise(
    "`bb.0` and `bb.1` use the value, `bb.2` has the register taken, and `bb.3` is free.",
    "`bb.0` has one live end, on bundle 1. `bb.1` goes from bundle 1 to 2, `bb.2` from 2 to 2, and "
    "`bb.3` from 2 to 1. Both ends of `bb.2` count.",
)
def prices(answer: Any) -> Praise:
    regions = (), (1,), (2,), (1, 2)
    if not isinstance(answer, dict) or answer.keys() != set(regions):
        raise Mistake("The answer is a dictionary with a cost for each of the four regions.")
    result = allocate(load("rare_path"), vgprs=3)
    rows = Rows(result.before)
    reg, live = rows.fn.register("%a"), rows.liveness
    main = live.intervals[reg].main
    using = {rows.entries[row].block for row in rows.readers(reg) + rows.writers(reg)}
    counts = zip(rows.entries, rows.pressure("vgpr"), strict=True)
    crowded = {entry.block for entry, count in counts if count > rows.fn.budget.vgprs}
    table = {}
    for region in regions:
        costs = {}
        for block, ends in enumerate(live.cfg.edge_bundles.of):
            values = (
                main.value_at(live.slots.start(block)),
                main.value_before(live.slots.end(block)),
            )
            inside = [end in region for end, value in zip(ends, values, strict=True) if value]
            if block in using or block in crowded:
                copies = inside.count(block in crowded)
            else:
                copies = len(set(inside)) == 2
            costs[f"bb.{block}"] = round(copies * result.frequencies[block])
        if answer[region] != sum(costs.values()):
            raise Mistake(
                f"The region `{region}` does not cost {answer[region]!r}. For each block, is the "
                "value in the register at its top, and at its bottom? Look that up in the table "
                "of three kinds, and multiply by the block's frequency."
            )
        table[str(region)] = costs | {"total": sum(costs.values())}
    return "Here is what each block pays, for each region.", tables.Table(table)


def _graph_cases() -> Iterator[Case]:
    small: dict[str, list[list[int]]] = {
        "Nothing joins a block's own two ends.": [[1], []],
        "Edges that leave one block agree.": [[1, 2], [], []],
        "Edges that enter one block agree.": [[1, 2], [3], [3], []],
        "An edge that skips a block ties that block's ends together.": [[1, 2], [2], []],
        "A later edge can join two bundles that are both known.": [[1], [2], [3], [1, 3]],
    }
    for why, successors in small.items():
        yield Case((successors,), list(EdgeBundles(successors).of), why=why)
    for name in ("stencil", "reduction", "gemm_tile", "nbody"):
        successors = [list(block.successors) for block in load(name).blocks]
        yield Case((successors,), list(EdgeBundles(successors).of), f"`{name}`, `{successors}`")


def _same_bundles(got: Any, expected: list[tuple[int, int]]) -> bool:
    """The package numbers bundles as it meets them, so do the same to the learner's labels."""
    if not isinstance(got, list | tuple):
        return False
    numbers: dict[object, int] = {}
    renamed = [tuple(numbers.setdefault(end, len(numbers)) for end in pair) for pair in got]
    return renamed == expected


@exercise(
    "Begin by giving every entry and every exit a label of its own.",
    "An edge says that one exit and one entry are in the same bundle. Relabel *every* end that has "
    "the one label with the other, and not only the end of this edge.",
)
def edge_bundles(answer: Any) -> Praise:
    passed = compare(answer, _graph_cases(), _same_bundles)
    fn = load("nbody")
    ends = answer([list(block.successors) for block in fn.blocks])
    notes = {block: f"entry {top}, exit {bottom}" for block, (top, bottom) in enumerate(ends)}
    return f"{passed} These are your bundles for `nbody`.", pictures.control_flow(fn, notes=notes)


def _tally_cases() -> Iterator[Case]:
    yield Case((4, 1, []), (4, 1), why="With no neighbours, the sums are the bias.")
    yield Case((4, 1, [(8, 0)]), (4, 1), why="An undecided neighbour pulls neither way.")
    for against, sides in product((1, inf), product((1, -1, 0), repeat=3)):
        neighbours: list[tuple[float, int]] = list(zip((8, 16, 32), sides, strict=True))
        yield Case((4, against, neighbours), policies.tally(4, against, neighbours))


@exercise(
    "Start each sum from the bias on its side.",
    "A neighbour at +1 adds its link to the first sum, and one at −1 adds it to the second.",
)
def tally(answer: Any) -> Praise:
    passed = compare(answer, _tally_cases(), lambda got, expected: got in (expected, [*expected]))
    fn, votes = load("gemm_tile", "gfx906"), []

    def counted(*ballot: Any) -> Any:
        votes.append(ballot)
        return answer(*ballot)

    results = {
        "your tally": allocate(fn, policies=Policies(tally=counted)),
        "greedy's own": allocate(fn),
        "ignoring neighbours": allocate(fn, policies=Policies(tally=lambda *ballot: ballot[:2])),
    }
    costs = {
        label: {f"cost of {kind}": each.tallies[kind].weighted for kind in ("stores", "reloads")}
        for label, each in results.items()
    }
    return f"{passed} Yours counted {len(votes):,} votes for `gemm_tile`.", tables.Table(costs)


Bias = list[tuple[float, float]]
Links = list[tuple[int, int, float]]

_SMALL_ELECTIONS: list[tuple[Bias, Links]] = [
    ([(2, 1), (1, 2), (1, 1)], []),
    ([(8, 0), (0, 1)], [(0, 1, 4)]),
    ([(0, 1), (8, 0)], [(0, 1, 4)]),
    ([(0, 0), (0, 0), (0, 0), (9, 0)], [(0, 1, 1), (1, 2, 2), (2, 3, 4)]),
    ([(9, 0), (1, 0), (0, inf)], [(0, 1, 2), (1, 2, 4)]),
]


def _election(placement: Placement) -> tuple[Bias, Links]:
    """Frequencies go to the nearest 64th, so that sums are exact in any order."""
    sums = [[0.0, 0.0] for _ in range(1 + max(map(max, placement.bundles)))]
    links: Links = []
    for step in placement.steps:
        if isinstance(step, Link):
            links.append((*placement.bundles[step.block], round(64 * step.frequency) / 64))
        elif isinstance(step, Constraint):
            for bundle, wish in zip(placement.bundles[step.block], step[1:3], strict=True):
                push = inf if wish is Border.MUST_LEAVE else round(64 * step.frequency) / 64
                if wish is not Border.ANYWHERE:
                    sums[bundle][wish is not Border.REGISTER] += push
    return [(pro, con) for pro, con in sums], links


def _stable_sides(answer: Any, bias: Bias, links: Links) -> list[int]:
    given = f"For `{short(bias)}, {short(links)}`, your function"
    try:
        sides = answer(list(bias), list(links))
    except NotImplementedError:
        raise
    except Exception as error:
        raise Mistake(f"{given} fails with {described(error)}.") from None
    given += f" returns `{short(sides)}`."
    if not isinstance(sides, list) or len(sides) != len(bias):
        raise Mistake(f"{given} It should be a list with a side for each bundle.")
    for bundle, own in enumerate(bias):
        neighbours = [(f, sides[a if b == bundle else b]) for a, b, f in links if bundle in (a, b)]
        pro, con = policies.tally(*own, neighbours)
        if sides[bundle] != (pro > con) - (con > pro):
            raise Mistake(
                f"{given} Bundle {bundle} has not settled: it has {pro:g} for and {con:g} against."
            )
    return sides


@exercise(
    "A link makes each of its two bundles a neighbour of the other.",
    "Go round all the bundles until a whole round changes nothing. Record each new side at once: "
    "if all vote together on the old sides, two neighbours can swap for ever.",
)
def settle(answer: Any) -> Praise:
    if not callable(answer):
        raise Mistake("The answer must be a function.")
    for bias, links in _SMALL_ELECTIONS:
        _stable_sides(answer, bias, links)
    held = []
    for name, vgprs in (("gemm_tile", 64), ("nbody", 26)):
        fn = load(name, "gfx906")
        for event in allocate(fn, vgprs=vgprs).trace.of(RegionSplitWeighed):
            if placement := event.placement:
                held.append(
                    (fn, event.reg, placement, _stable_sides(answer, *_election(placement)))
                )
    same = sum(
        {bundle for bundle, side in enumerate(sides) if side > 0} == placement.in_register
        for _, _, placement, sides in held
    )
    fn, reg, placement, sides = held[-1]
    words = ["in" if side > 0 else "out" for side in sides]
    notes = {b: f"top {words[x]}, bottom {words[y]}" for b, (x, y) in enumerate(placement.bundles)}
    inside = [block for block, note in notes.items() if "in" in note]
    return (
        f"Every election settles, and in {same} of the {len(held)} real ones your region is "
        f"greedy's. Here is where you keep `{reg}` of `{fn.name}` in its register.",
        pictures.control_flow(fn, mark=inside, notes=notes),
    )
