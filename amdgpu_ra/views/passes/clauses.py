"""Frames for si-form-memory-clauses: why each load joined a run or ended it."""

from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.passes.clauses import ClauseFormed, OccupancyLowered
from amdgpu_ra.passes.clauses_finder import ClauseLimitsSet, LoadJoined, LoadRefused
from amdgpu_ra.trace import Inserted
from amdgpu_ra.views.passes.sentences import name_of, said
from amdgpu_ra.views.passes.work import Page, Work
from amdgpu_ra.views.stepper.panes import Row, Table
from amdgpu_ra.views.stepper.storyboard import Storyboard
from amdgpu_ra.views.words import count

_HEADER = "load", "verdict", "VGPRs", "SGPRs", "waves"


def add_frames(board: Storyboard, work: Work) -> None:
    before, after = Page("Code", work.before, 7), Page("Code after the pass", work.after, 7)
    marks = _marks(work)
    rows: list[Row] = []
    loads: list[Instruction] = []

    def run() -> Table:
        return Table("This run", _HEADER, [*rows], width=5)

    for event in work.events:
        if isinstance(event, ClauseLimitsSet):
            rows = [Row(["limit", "", *map(str, event.limits)], "muted")]
            board.add(said(event), before.pane, run(), kind="start")
        elif isinstance(event, LoadJoined):
            del loads[event.length - 1 :], rows[event.length :]
            verdict = "joins" if loads else "begins"
            rows.append(Row([name_of(event.instruction), verdict, *map(str, event.need)], "chosen"))
            code = before.marked(chosen=loads, focus=[event.instruction])
            board.add(said(event), code, run(), kind="join", about=_named(event.instruction))
            loads.append(event.instruction)
        elif isinstance(event, LoadRefused):
            del loads[event.length :], rows[event.length + 1 :]
            rows.append(_refusal(event))
            code = before.marked(chosen=loads, conflict=[event.instruction])
            board.add(said(event), code, run(), kind="refuse", about=_named(event.instruction))
        elif isinstance(event, ClauseFormed):
            code = after.marked(chosen=event.loads, added=marks[event.loads[0].id])
            board.add(said(event), code, run(), kind="clause", about=[*map(str, event.dying)])
        elif isinstance(event, OccupancyLowered):
            board.add(said(event), *board.frames[-1].panes, kind="occupancy")
    added = [each.instruction for each in work.events.of(Inserted)]
    mark = "bundle" if any(each.members for each in added) else "KILL"
    total = f"The pass found {count(len(marks), 'clause')}, and added {count(len(added), mark)}."
    board.add(total, after.marked(added=added), _summary(work, before), kind="total")


def _named(instruction: Instruction) -> list[str]:
    return [str(each.reg) for each in instruction.regs]


def _refusal(event: LoadRefused) -> Row:
    name = name_of(event.instruction) if event.instruction.has("load") else "next"
    verdict = event.obstacle.name.lower().replace("_", " ")
    verdict = verdict.replace("vgpr", "VGPR").replace("sgpr", "SGPR")
    return Row([name, verdict, *map(str, event.need or ("", "", ""))], "conflict")


def _marks(work: Work) -> dict[int, list[Instruction]]:
    """The KILLs or the bundle of each clause, by the id of its first load."""
    marks: dict[int, list[Instruction]] = {}
    latest: list[Instruction] = []
    for event in work.events:
        if isinstance(event, ClauseFormed):
            latest = marks[event.loads[0].id] = []
        elif isinstance(event, Inserted):
            latest.append(event.instruction)
    return marks


def _summary(work: Work, before: Page) -> Table:
    rows = [
        [before.rows[each.loads[0].id], each.kind, len(each.loads), " ".join(map(str, each.dying))]
        for each in work.events.of(ClauseFormed)
    ]
    return Table("Clauses", ("input row", "kind", "loads", "dying inputs"), rows, width=5)
