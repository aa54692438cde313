"""The frames of spill placement settling, vote by vote, on the control-flow graph."""

from functools import cached_property

from amdgpu_ra.analysis.cfg import EdgeBundles
from amdgpu_ra.regalloc.split.events import (
    Border,
    Constraint,
    Link,
    Placement,
    RegionSplitWeighed,
    Vote,
)
from amdgpu_ra.result import Result
from amdgpu_ra.views import cfg_layout
from amdgpu_ra.views.sentences import vote
from amdgpu_ra.views.stepper.greedy.code import Code
from amdgpu_ra.views.stepper.panes import Badge, Edge, Graph, Node, Row, Table
from amdgpu_ra.views.stepper.storyboard import Storyboard
from amdgpu_ra.views.words import count, figure, listed

COLUMN, ROW = 170, 72
MOST_STEPS, FEW_STEPS = 24, 4
"""Each vote is a step, unless there are more than the first. Then they share the second."""
_SIDES = {1: ("chosen", "in"), 0: ("muted", "undecided"), -1: ("spill", "out")}
_WISHES = {Border.ANYWHERE: "any", Border.REGISTER: "in", Border.MEMORY: "out"}
_LEGEND = (("chosen", "in the register"), ("spill", "out of it"), ("muted", "no vote yet"))


class Placements:
    """One graph serves every split of a function: its badges come and go."""

    def __init__(self, board: Storyboard, code: Code, result: Result) -> None:
        self._board, self._code, self._result = board, code, result
        self._badges: list[Badge] = []

    @cached_property
    def _graph(self) -> Graph:
        layout = cfg_layout.layout(self._result.before)
        often, bundles = self._result.frequencies, EdgeBundles(self._code.cfg.successors).of
        nodes = [
            Node(
                f"bb.{each.block}",
                each.x * COLUMN,
                each.y * ROW,
                f"bb.{each.block}",
                f"×{figure(often[each.block])}",
            )
            for each in layout.nodes
        ]
        edges = [
            Edge(str(bundles[each.source][1]), [(x * COLUMN, y * ROW) for x, y in each.points])
            for each in layout.edges
        ]
        size = cfg_layout.NODE_WIDTH * COLUMN, cfg_layout.NODE_HEIGHT * ROW
        title = "Spill placement"
        return Graph(title, nodes, edges, self._badges, size, _LEGEND, width=7)

    def show(self, plan: RegionSplitWeighed) -> None:
        if plan.placement and plan.chosen:
            self._settle(str(plan.reg), plan.chosen.short, plan.placement)
        elif plan.compact:
            self._settle(str(plan.reg), "a register", plan.compact)

    def _settle(self, reg: str, register: str, placement: Placement) -> None:
        board, badges = self._board, self._badges
        wishes: list[Row] = []
        table = Table(f"What each block wants of {reg} and {register}", (), wishes, width=5)
        rows_at: dict[int, list[int]] = {}
        latest: dict[str, int] = {}

        def badge(key: str, style: str, text: str) -> None:
            if key in latest:
                badges[latest[key]] = badges[latest[key]]._replace(until=board.now)
            latest[key] = len(badges)
            badges.append(Badge(key, style, text, board.now))

        def add(words: str, at: str, rows: list[int]) -> None:
            panes = self._graph.marked(at), table.marked(dict.fromkeys(rows, "focus"))
            board.add(words, *panes, kind="placement", about=[reg])

        votes = sum(isinstance(step, Vote) for step in placement.steps)
        together = 1 if votes <= MOST_STEPS else -(-votes // FEW_STEPS)
        cast = 0
        for step in placement.steps:
            if not isinstance(step, Vote):
                for bundle in placement.bundles[step.block]:
                    rows_at.setdefault(bundle, []).append(len(wishes))
                wishes.append(Row(_wish(step, placement), since=board.now))
                badge(f"bb.{step.block}", *_short_wish(step))
                continue
            if not cast:
                add(_opening(reg, register, len(wishes)), next(iter(latest), ""), [])
            cast += 1
            badge(str(step.bundle), *_SIDES[step.value])
            if cast % together == 0 or cast == votes:
                tally = f"Votes up to {cast} of {votes} are in. " if together > 1 else ""
                add(tally + vote(step), str(step.bundle), rows_at.get(step.bundle, []))
        inside = sorted(placement.in_register)
        add(
            f"Nothing changes any more: {reg} is in {register} on {count(len(inside), 'bundle')} "
            f"({listed(inside, 8)}). Copies go wherever that differs from what a block wants.",
            str(min(inside, default="")),
            [],
        )
        for at in latest.values():
            badges[at] = badges[at]._replace(until=board.now)


def _opening(reg: str, register: str, blocks: int) -> str:
    pushing = count(blocks, "block pushes", "blocks push")
    return (
        f"On which edges should {reg} be in {register}? {pushing} "
        "on the numbered edge bundles at entry and exit, each as hard as it runs often."
    )


def _wish(step: Constraint | Link, placement: Placement) -> tuple[str, str]:
    entry, exit = placement.bundles[step.block]
    name = f"bb.{step.block}\xa0×{figure(step.frequency)}"
    if isinstance(step, Link):
        return name, f"only passes it on, so bundles {entry} and {exit} would rather agree"
    borders = ("entry", entry, step.entry), ("exit", exit, step.exit)
    wants = [
        f"{side} (bundle {bundle}) {border.value}"
        for side, bundle, border in borders
        if border is not Border.ANYWHERE
    ]
    return name, "; ".join(wants) or Border.ANYWHERE.value


def _short_wish(step: Constraint | Link) -> tuple[str, str]:
    if isinstance(step, Link):
        return "copy", "passes through"
    entry, exit = (_WISHES.get(each, "never") for each in (step.entry, step.exit))
    return "focus", f"entry {entry}, exit {exit}"
