"""The frames of one greedy run."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc import events as greedy
from amdgpu_ra.regalloc.spill.events import Spilled, StoresHoisted
from amdgpu_ra.regalloc.split.events import LocalSplitWeighed, RegionSplitWeighed, Split
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event, Inserted, PassStarted, RegisterCreated, Removed, Replaced
from amdgpu_ra.views.sentences import eviction, sentence, spilling
from amdgpu_ra.views.stepper.greedy import choices
from amdgpu_ra.views.stepper.greedy.beats import Beat, closes
from amdgpu_ra.views.stepper.greedy.chart import Chart
from amdgpu_ra.views.stepper.greedy.code import Code
from amdgpu_ra.views.stepper.greedy.queue import Queue
from amdgpu_ra.views.stepper.panes import Bar, Row, Table
from amdgpu_ra.views.stepper.storyboard import Storyboard
from amdgpu_ra.views.words import count, figure


class Scene(NamedTuple):
    """What a beat comes down to."""

    kind: str
    sentence: str | None
    reg: VirtReg | None = None
    others: Sequence[VirtReg] = ()
    """The victims, or the pieces."""


_SECOND_SHELF = {
    "evict": ("evicted", "conflict"),
    "recolour": ("displaced", "conflict"),
    "split": ("pieces", "copy"),
    "spill": ("what is left", "spill"),
}
_LEGEND = (
    ("priority", "hinted ranges first, then global ones, then by class (c1, c2, …)"),
    ("global", "goes by its length: the longest first"),
    ("local", "is short and in one block, and goes by its distance from the end"),
    ("weight", "how often a range is used for its length; the heavier may evict"),
)


class Run:
    def __init__(self, board: Storyboard, code: Code, chart: Chart) -> None:
        self._board, self._code, self._chart = board, code, chart
        self._queue, self._choices = Queue(), choices.Choices()
        self._weights: dict[VirtReg, float] = {}

    def finish(self) -> None:
        self._chart.finish()
        self._queue.finish()

    def show(self, beat: Beat) -> None:
        why = self._why(beat)  # Before the beat puts its range back in the queue.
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
            shelves.append((label, [chart.bar(each, style) for each in scene.others]))
        plan = beat.last(LocalSplitWeighed)
        ticks = [self._code.x(use) for use in plan.uses] if plan else []
        self._board.add(
            scene.sentence or "",
            chart.pane.marked(marks, shelves, self._windows(plan) if plan else (), ticks),
            self._queue.pane,
            self._code.pane.marked({}, self._line(beat, reg, plan)),
            Table("Why", (), why, width=5),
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
        search = beat.last(greedy.Searched)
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
        edits = beat.all(Inserted) or beat.all(Removed) or beat.all(Replaced)
        if edits and not beat.last(greedy.RunStarted):
            return min(self._code.by_id.get(each.instruction.id, 0) for each in edits)
        boxes = self._chart.boxes.get(reg, ()) if reg else ()
        return int(min(boxes)[0]) if boxes else 0

    def _why(self, beat: Beat) -> list[Row]:
        """The latest thing tried comes first, since that is the one that decided."""
        if beat.last(greedy.RunStarted):
            return [Row(each) for each in _LEGEND]
        tried: list[list[Row]] = []
        notes: list[Row] = []
        head: list[Row] = []
        for event in beat.events:
            match event:
                case greedy.Dequeued():
                    weight = figure(self._weights.get(event.reg, 0))
                    reason = self._queue.reasons[event.reg]
                    head = [Row((str(event.reg), f"weight {weight}, priority {reason}"))]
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
                case Split():
                    notes += self._pieces(event, beat)
                case greedy.Evicted():
                    words = f"goes back in the queue, with cascade number {event.cascade}"
                    notes.append(Row((str(event.victim), words)))
                case greedy.Assigned() | greedy.Queued() | Replaced():
                    pass
                case _ if type(event) not in _HEADLINES and (words := sentence(event) or ""):
                    notes.append(Row((words,)))
        return [*head, *notes, *(row for rows in reversed(tried) for row in rows)]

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


_HEADLINES = {greedy.Deferred, greedy.RanOut, greedy.CopyElided, Spilled}


def scene_of(beat: Beat) -> Scene | None:
    """The weightiest thing that happened in a beat."""
    if failure := beat.last(greedy.RanOut):
        return Scene("failure", sentence(failure), failure.reg)
    if start := beat.last(greedy.RunStarted):
        return Scene("start", sentence(start))
    if spill := beat.last(Spilled):
        pieces = [each.reg for each in beat.all(RegisterCreated)]
        return Scene("spill", spilling(spill, beat.events), spill.reg, pieces)
    if cut := beat.last(Split):
        return Scene("split", sentence(cut), cut.reg, cut.pieces)
    if isinstance(plan := beat.events[-1], LocalSplitWeighed | RegionSplitWeighed) and closes(plan):
        return Scene("plan", sentence(plan), plan.reg)
    if trial := beat.last(greedy.RecolouringTried):
        return Scene("recolour", sentence(trial), trial.reg, trial.displaced)
    if moved := beat.last(greedy.RecolouringEnded) or beat.last(greedy.HintRecoloured):
        return Scene("recolour", sentence(moved), moved.reg)
    if hoisted := beat.last(StoresHoisted):
        return Scene("hoist", sentence(hoisted))
    weighed = beat.last(greedy.EvictionWeighed)
    if weighed and (victims := beat.all(greedy.Evicted)):
        words = eviction(victims, weighed.for_hint)
        return Scene("evict", words, weighed.reg, [each.victim for each in victims])
    if deferred := beat.last(greedy.Deferred):
        words = f"{sentence(weighed)} It" if weighed else str(deferred.reg)
        return Scene("defer", f"{words} waits at the back of the queue to be split.", deferred.reg)
    if search := beat.last(greedy.Searched):
        return Scene("assign", sentence(search), search.reg)
    return _whole_pass(beat)


def _whole_pass(beat: Beat) -> Scene | None:
    started = beat.last(PassStarted)
    edits = (*beat.all(Inserted), *beat.all(Replaced), *beat.all(Removed))
    changed = count(len({each.instruction.id for each in edits}), "instruction")
    if started and started.name == "virtregrewriter":
        gone = len(beat.all(greedy.CopyElided))
        copies = f", and drops {count(gone, 'copy', 'copies')} of a register to itself" * bool(gone)
        return Scene("rewrite", f"The rewriter puts physical registers into {changed}{copies}.")
    if not edits and not beat.last(greedy.Assigned):
        return None
    if started:
        return Scene("pass", f"The pass {started.name} changes {changed}.")
    return Scene("pass", f"That came to nothing but a change to {changed}.")


@cache
def _dword_names(register: PhysReg) -> list[str]:
    return list(dict.fromkeys(each.short for each in (register, *register.dwords())))
