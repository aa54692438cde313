"""A game's position, drawn with the stepper's panes."""

from collections.abc import Sequence
from dataclasses import replace

from amdgpu_ra.course.game.game import Game
from amdgpu_ra.course.game.position import Position
from amdgpu_ra.course.game.rules import blocker_of
from amdgpu_ra.course.game.score import Score
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.pipeline import result_of
from amdgpu_ra.regalloc.events import RunStarted
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.views.stepper.greedy.chart import Chart
from amdgpu_ra.views.stepper.greedy.code import EDITS, Code
from amdgpu_ra.views.stepper.panes import Line, Listing, Row, Shown, Table
from amdgpu_ra.views.stepper.storyboard import Storyboard
from amdgpu_ra.views.words import figure

MOST_LINES = 24
SPARE_DWORDS = 8
"""A large budget is shown only this far past the highest register in use."""


def offered(position: Position, reg: VirtReg) -> list[PhysReg]:
    """The registers of its class that get a row and a button."""
    allocation = position.allocation
    order = allocation.class_order(allocation.classes[reg]).registers
    in_use = (each.index + each.width for each in allocation.register_map.values())
    stop = max(in_use, default=0) + SPARE_DWORDS
    wanted = (*allocation.order(reg).hints, *position.free_for(reg)[:1])
    return [each for each in order if each.index < stop or each in wanted]


def board_of(game: Game, hand: VirtReg | None, stretch: tuple[int, int] | None) -> Storyboard:
    """A frame for each move. Only the last has panes. `stretch` is the rows of a planned split."""
    position, board = game.position, Storyboard(game.brief.title)
    code, done = Code(result_of(position.job, game.fn)), 0
    for words, stop in position.log:
        for event in position.editor.trace[done:stop]:
            if isinstance(event, EDITS):
                code.apply(event, board.now)
        board.add(words)
        done = stop
    words = board.frames.pop().sentence or game.brief.task
    chart = _chart(position, code, hand, board.now)
    keys = [code.positions[entry] for entry in position.rows]
    marks = dict.fromkeys(keys[stretch[0] : stretch[1] + 1], "copy") if stretch else {}
    board.add(
        words,
        chart,
        _scores(game),
        _listing(code, keys, board.now).marked(marks, _first_line(code, position, hand)),
        _ranges(position),
        about=[str(hand)] if hand else [],
    )
    return board


def _chart(position: Position, code: Code, hand: VirtReg | None, now: int) -> Shown:
    allocation, ranges = position.allocation, position.ranges
    intervals = tuple(allocation.intervals[reg] for reg in ranges)
    start = replace(position.editor.trace.of(RunStarted)[-1], intervals=intervals)
    used = {each for reg in ranges for each in offered(position, reg)}
    chart = Chart(code, allocation, start, used, now)
    for reg, register in allocation.register_map.items():
        chart.move(reg, register, now)
    chart.finish()

    shelves = [("in hand", [chart.bar(hand, "focus")] if hand else [])]
    for width, regs in _shelved(position):
        waiting = [reg for reg in regs if reg not in allocation.register_map]
        shelves.append((f"{width} wide", [chart.bar(reg, "muted") for reg in waiting]))
    chart.pane.shelves, chart.pane.title = len(shelves), "Waiting ranges, and registers"
    if hand is None:
        return chart.pane.marked({}, shelves)
    blockers = (blocker_of(allocation, hand, each) for each in offered(position, hand))
    in_the_way = [str(each) for each in blockers if isinstance(each, VirtReg)]
    return chart.pane.marked({"focus": [str(hand)], "conflict": in_the_way}, shelves)


def _shelved(position: Position) -> list[tuple[int, list[VirtReg]]]:
    """Ranges of one width share a shelf if they follow one another. Each keeps its place."""
    allocation = position.allocation
    shelves: list[tuple[int, list[VirtReg]]] = []
    for reg in position.ranges:
        width, interval = allocation.classes[reg].width, allocation.intervals[reg]
        for wide, regs in shelves if interval.main else ():
            last = allocation.intervals[regs[-1]]
            if wide == width and (not last.main or last.end <= interval.start):
                regs.append(reg)
                break
        else:
            shelves.append((width, [reg]))
    return sorted(shelves, key=lambda shelf: shelf[0])


def _listing(code: Code, keys: Sequence[int], now: int) -> Listing:
    """With the rows that a split is given in."""
    code.finish()
    pane, rows = code.pane, {key: str(row) for row, key in enumerate(keys)}
    pane.lines = [
        line._replace(label=rows.get(line.key, "") if line.until > now else "")
        for line in pane.lines
        if isinstance(line, Line) and (line.until > now or (line.until == now and line.removed))
    ]
    pane.height = min(len(pane.lines), MOST_LINES)
    return pane


def _first_line(code: Code, position: Position, hand: VirtReg | None) -> int:
    interval = position.allocation.intervals[hand] if hand else None
    return code.positions[interval.start.entry] if interval and interval.main else 0


def _scores(game: Game) -> Table:
    def column(score: Score | None) -> list[str]:
        return [f"{each:g}" for each in score] if score else ["–"] * len(Score._fields)

    labels = ("spill code", "copies", f"{game.file.upper()}s")
    rows = [
        Row(cells) for cells in zip(labels, column(game.score), column(game.greedy), strict=True)
    ]
    legend = (
        "Less is better, and a higher line comes first. Instructions count as often as they are "
        "estimated to run.",
        "A recomputation counts as a copy.",
    )
    rows += [Row((each,), "heading") for each in legend]
    return Table("Score", ("", "you", "greedy"), rows, width=3, counted=False)


def _ranges(position: Position) -> Table:
    allocation, rows = position.allocation, []
    for reg in position.ranges:
        register, hint = allocation.register_map.get(reg), allocation.simple_hint(reg)
        if isinstance(hint, VirtReg) and not position.editor.is_used(hint):
            hint = None
        cells = (
            str(reg),
            allocation.classes[reg].name,
            figure(allocation.weights[reg], 2),
            hint.short if isinstance(hint, PhysReg) else str(hint or ""),
            register.short if register else "waits",
        )
        rows.append(Row(cells))
    return Table("Ranges", ("range", "class", "weight", "hint", "in"), rows, width=5)
