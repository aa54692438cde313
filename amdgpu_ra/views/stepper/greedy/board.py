"""Walks a trace once, with a tab for each run, and chooses where to open."""

from amdgpu_ra import collector
from amdgpu_ra.errors import Error, OutOfRegistersError
from amdgpu_ra.regalloc.events import Assigned, Queued, RunStarted
from amdgpu_ra.regalloc.split.events import RegionSplitWeighed
from amdgpu_ra.result import Result
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import PassStarted, RegisterCreated
from amdgpu_ra.views.stepper.greedy.beats import beats
from amdgpu_ra.views.stepper.greedy.chart import Chart
from amdgpu_ra.views.stepper.greedy.code import EDITS, Code
from amdgpu_ra.views.stepper.greedy.lanes import Lanes
from amdgpu_ra.views.stepper.greedy.opening import TABS, open_at
from amdgpu_ra.views.stepper.greedy.placement import Placements
from amdgpu_ra.views.stepper.greedy.queue import Queue
from amdgpu_ra.views.stepper.greedy.run import Run
from amdgpu_ra.views.stepper.storyboard import Storyboard

JUMPS = {
    "evict": "conflict",
    "split": "copy",
    "spill": "spill",
    "write": "sgpr",
    "read": "vgpr",
    "failure": "conflict",
}


def storyboard(
    result: Result | OutOfRegistersError,
    run: str | None = None,
    start: int | str | None = None,
    follow: object = None,
) -> Storyboard:
    """The frames that `step` shows, without a widget."""
    found = result.partial if isinstance(result, OutOfRegistersError) else result
    if found is None and isinstance(result, OutOfRegistersError):
        raise Error(f"there is nothing to step, since allocation never began: {result}")
    if not isinstance(found, Result):
        raise Error(f"step shows what allocate gives, and not {type(result).__name__}.")
    board = Storyboard(f"{found.before.name} for {found.before.gpu}", JUMPS)
    with collector.paused(then_age=True):
        _add_frames(board, found)
        open_at(board, found.before, run, start, follow)
    return board


def _add_frames(board: Storyboard, result: Result) -> None:
    code = Code(result)
    placements = Placements(board, code, result)
    used = iter(_registers_used(result))
    allocations = iter(result.runs)
    part: Run | Lanes | None = None
    for beat in beats(result.trace):
        if not beat.by_kind.keys().isdisjoint(EDITS):
            for event in beat.events:
                if isinstance(event, EDITS):
                    code.apply(event, board.now)
        for created in beat.all(RegisterCreated):
            board.parents[str(created.reg)] = str(created.parent or "")
        if started := beat.last(RunStarted):
            # A run that fails before greedy has no allocation of its own, but shares the editor.
            allocation = next((a for a in allocations if a.name == started.name), result.runs[-1])
            _start_part(board, part, started.name)
            chart = Chart(code, allocation, started, next(used), board.now)
            ranks = {each.waiting.reg_class.priority for each in beat.all(Queued)}
            part = Run(board, code, chart, Queue(ranked=len(ranks) > 1))
        elif PassStarted("si-lower-sgpr-spills") in beat.all(PassStarted):
            _start_part(board, part, "lanes")
            part = Lanes(board, code, result)
        if part:
            part.show(beat)
        if isinstance(plan := beat.events[-1], RegionSplitWeighed):
            placements.show(plan)
    if part:
        part.finish()
    code.finish()
    if not board.frames:
        board.add(
            "No live range was given a register here, so there is nothing to step.", code.pane
        )


def _start_part(board: Storyboard, previous: Run | Lanes | None, name: str) -> None:
    if previous:
        previous.finish()
    title = TABS.get(name, name)
    board.part(f"{title} {len(board.parts) + 1}" if title in board.parts else title)


def _registers_used(result: Result) -> list[set[PhysReg]]:
    used: list[set[PhysReg]] = []
    for event in result.trace:
        if type(event) is Assigned:
            used[-1].add(event.register)
        elif type(event) is RunStarted:
            used.append(set())
    return used
