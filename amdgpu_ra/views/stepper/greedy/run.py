"""The frames of one greedy run."""

from collections.abc import Iterable
from functools import cache, partial

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc import events as greedy
from amdgpu_ra.regalloc.spill.events import Spilled
from amdgpu_ra.regalloc.split.events import LocalSplitWeighed, RegionSplitWeighed, Split
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event, Inserted, Removed, Replaced
from amdgpu_ra.views.sentences import sentence
from amdgpu_ra.views.stepper.greedy import choices
from amdgpu_ra.views.stepper.greedy.beats import Beat
from amdgpu_ra.views.stepper.greedy.chart import Chart
from amdgpu_ra.views.stepper.greedy.code import Code
from amdgpu_ra.views.stepper.greedy.queue import Queue, priority_words
from amdgpu_ra.views.stepper.greedy.scenes import scene_of
from amdgpu_ra.views.stepper.panes import Bar, LaterRows, Row, Table
from amdgpu_ra.views.stepper.storyboard import Storyboard
from amdgpu_ra.views.words import figure

_SECOND_SHELF = {
    "evict": ("evicted", "conflict"),
    "recolour": ("displaced", "conflict"),
    "split": ("pieces", "copy"),
    "spill": ("left over", "spill"),
}
_LEGEND = (
    ("priority", "hinted ranges first, then global ones, then by class rank (c16 is 16)"),
    ("global", "goes by its length: the longest first"),
    ("local", "is short and in one block, and goes by its distance from the end"),
    ("weight", "how often a range is used for its length; the heavier may evict"),
)


class Run:
    def __init__(self, board: Storyboard, code: Code, chart: Chart, queue: Queue) -> None:
        self._board, self._code, self._chart = board, code, chart
        self._queue, self._choices = queue, choices.Choices()
        self._weights: dict[VirtReg, float] = {}

    def finish(self) -> None:
        self._chart.finish()
        self._queue.finish()

    def show(self, beat: Beat) -> None:
        why = partial(self._why, beat, self._turn(beat))  # Before the beat queues its range again.
        self._apply(beat.events)
        if (scene := scene_of(beat)) is None:
            return
        chart, reg = self._chart, scene.reg
        placed = chart.registers.get(reg) if reg else None
        about = [str(each) for each in (reg, *scene.others) if each]
        marks = {"focus": about[:1], "conflict": self._blockers(beat)}
        shelves = []
        if reg:
            is_gone = scene.kind in ("split", "spill")
            bar = chart.bar(reg, "removed" if is_gone else "focus")
            shelves.append(("was" if is_gone else "placing", [bar]))
        if scene.others:
            label, style = _SECOND_SHELF[scene.kind]
            # Victims may be live together, so each gets a line. Pieces follow one another.
            stacked = style == "conflict"
            bars = [chart.bar(each, style, at * stacked) for at, each in enumerate(scene.others)]
            shelves.append((label, bars))
        plan = beat.last(LocalSplitWeighed)
        ticks = [self._code.x(use) for use in plan.uses] if plan else []
        self._board.add(
            scene.sentence or "",
            chart.pane.marked(marks, shelves, self._windows(plan) if plan else (), ticks),
            self._queue.pane,
            self._code.pane.marked({}, self._line(beat, reg, plan)),
            Table("Why", (), LaterRows(why), width=5),
            kind=scene.kind,
            about=[*about, *_dword_names(placed)] if placed else about,
        )

    def _apply(self, events: Iterable[Event]) -> None:
        chart, queue, now = self._chart, self._queue, self._board.now
        for event in events:
            match event:
                case greedy.Dequeued():
                    queue.remove(event.reg, now)
                case greedy.Assigned():
                    chart.move(event.reg, event.register, now)
                    queue.remove(event.reg, now)
                case greedy.Queued():
                    queue.add(event, now)
                case greedy.Weighed():
                    self._weights[event.usage.reg] = event.weight
                case greedy.Unassigned():
                    chart.move(event.reg, None, now)
                case greedy.IntervalChanged():
                    chart.reshape(event.reg, event.interval, now)
                    if event.interval is None:
                        queue.remove(event.reg, now)

    def _blockers(self, beat: Beat) -> list[str]:
        search = beat.last(greedy.RanOut) or beat.last(greedy.Searched)
        blockers = dict.fromkeys(search.blockers.values()) if search else ()
        return [*map(self._choices.names.__getitem__, blockers)]

    def _windows(self, plan: LocalSplitWeighed) -> list[Bar]:
        """Each candidate stretch, drawn on the register that it would have."""
        bars = []
        for window in dict.fromkeys(filter(None, (*plan.windows, plan.chosen))):
            start, end = (self._code.x(plan.uses[at]) for at in (window.first, window.last))
            box = start, end, 0, window.register.units / 2
            style = "chosen" if window == plan.chosen else "muted"
            if (row := self._chart.row(window.register)) is not None:
                bars.append(Bar("", row, [box], style))
        return bars

    def _line(self, beat: Beat, reg: VirtReg | None, plan: LocalSplitWeighed | None) -> int:
        """Where the code pane should be: at the first edit, or else where the range starts."""
        if plan and plan.chosen:
            return int(self._code.x(plan.uses[plan.chosen.first]))
        edits = beat.edited(Inserted) or beat.edited(Removed, Replaced)
        if edits and not beat.last(greedy.RunStarted):
            return min(self._code.by_id.get(id, 0) for id in edits)
        boxes = self._chart.boxes.get(reg, ()) if reg else ()
        return int(min(boxes)[0]) if boxes else 0

    def _turn(self, beat: Beat) -> tuple[greedy.Queued, float] | None:
        """How the range whose turn begins was queued, and what it weighs."""
        if dequeued := beat.last(greedy.Dequeued):
            return self._queue.latest[dequeued.reg], self._weights.get(dequeued.reg, 0)
        return None

    def _why(self, beat: Beat, turn: tuple[greedy.Queued, float] | None) -> list[Row]:
        """The latest thing tried comes first, since that is the one that decided."""
        if beat.last(greedy.RunStarted):
            return [Row(each) for each in _LEGEND]
        tried: list[list[Row]] = []
        notes: list[Row] = []
        head: list[Row] = []
        if turn:
            queued, weight = turn
            words = f"weight {figure(weight)}; {priority_words(queued)}"
            head.append(Row((str(queued.waiting.reg), words)))
        for event in beat.events:
            if type(event) in _NOT_NOTED:
                continue
            match event:
                case greedy.Searched():
                    tried.append([Row(("Is one free?",), "heading"), *self._choices.search(event)])
                case greedy.EvictionWeighed():
                    question = "Can it evict from its hint?" if event.for_hint else "Can it evict?"
                    tried.append([Row((question,), "heading"), *self._choices.eviction(event)])
                case LocalSplitWeighed():
                    question = "Would a stretch of its uses win a register?"
                    tried.append([Row((question,), "heading"), *choices.local_split(event)])
                case RegionSplitWeighed():
                    question = "What would a region in each register cost?"
                    tried.append([Row((question,), "heading"), *choices.region_split(event)])
                case greedy.RanOut():
                    tried.append(choices.failure(event))
                case Split():
                    notes += self._pieces(event, beat)
                case greedy.Evicted():
                    words = f"is queued again, with cascade {event.cascade}"
                    notes.append(Row((str(event.victim), words)))
                case _ if words := sentence(event) or "":
                    notes.append(Row((words,)))
        # A spill or a split is explained by its own notes, and anything else by its last attempt.
        tried.insert(len(tried) - (not beat.last(Spilled) and not beat.last(Split)), notes)
        return [*head, *(row for rows in reversed(tried) for row in rows)]

    def _pieces(self, event: Split, beat: Beat) -> list[Row]:
        weights = {each.usage.reg: each.weight for each in beat.all(greedy.Weighed)}
        stages = {each.waiting.reg: each.waiting.stage for each in beat.all(greedy.Queued)}
        rows = []
        for piece in event.pieces:
            words = "the remainder" if piece in event.remainder else "cut out"
            if piece in weights:
                words += f", weight {figure(weights[piece])}"
            if piece in stages:
                words += f", queued in stage {stages[piece].name.lower()}"
            rows.append(Row((str(piece), words), "copy"))
        return rows


# The step's own sentence covers the first few, and the rest are too common to ask about.
_NOT_NOTED = {greedy.Deferred, greedy.CopyElided, Spilled}
_NOT_NOTED |= {greedy.Assigned, greedy.Queued, greedy.Dequeued, Replaced}


@cache
def _dword_names(register: PhysReg) -> list[str]:
    return list(dict.fromkeys(each.short for each in (register, *register.dwords())))
