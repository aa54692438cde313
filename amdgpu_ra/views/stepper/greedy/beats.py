"""Cuts a trace into *beats*: the events of one decision that a learner would name."""

from collections.abc import Iterable, Iterator
from typing import Any

from amdgpu_ra.passes.sgpr_lanes import LanesGiven, SpillLowered
from amdgpu_ra.regalloc import events as greedy
from amdgpu_ra.regalloc.spill.events import Spilled, StoresHoisted
from amdgpu_ra.regalloc.split.events import LocalSplitWeighed, RegionSplitWeighed, Split
from amdgpu_ra.search.events import Packed, SpillsPlanned
from amdgpu_ra.trace import Event, Inserted, PassStarted, Removed, Replaced

# These stand alone, with the changes that follow them.
_WHOLE = {
    greedy.RecolouringTried,
    greedy.RecolouringEnded,
    greedy.HintRecoloured,
    greedy.RanOut,
    Spilled,
    StoresHoisted,
}
# A search that fails settles nothing, so it shares a beat with whatever is tried next.
_SETTLING = _WHOLE | {greedy.RunStarted, greedy.Assigned, greedy.Deferred, Split}
_OPENING = _WHOLE | {greedy.Dequeued, greedy.Searched}
_CLOSING = {LocalSplitWeighed, RegionSplitWeighed, LanesGiven, SpillLowered}


class Beat:
    __slots__ = ("by_kind", "events")

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.by_kind: dict[type[Event], list[Any]] = {}

    def all[E: Event](self, kind: type[E]) -> list[E]:
        return self.by_kind.get(kind, [])

    def last[E: Event](self, kind: type[E]) -> E | None:
        found: list[E] | None = self.by_kind.get(kind)
        return found[-1] if found else None

    def plans(self) -> list[Event]:
        return [*self.all(SpillsPlanned), *self.all(Packed)]

    def edited(self, *kinds: type[Inserted | Replaced | Removed]) -> list[int]:
        """The ids of the instructions that had these kinds of edit."""
        return [each.instruction.id for kind in kinds for each in self.by_kind.get(kind, ())]


def beats(trace: Iterable[Event]) -> Iterator[Beat]:
    beat, settled = Beat(), False
    for event in trace:
        kind = type(event)
        # A search's plan is told with the start of the run that follows it.
        new_pass = kind is PassStarted and (settled or not beat.plans())
        if beat.events and (new_pass or (settled and kind in _OPENING)):
            yield beat
            beat, settled = Beat(), False
        beat.events.append(event)
        beat.by_kind.setdefault(kind, []).append(event)
        settled = settled or kind in _SETTLING
        if kind in _CLOSING and closes(event):
            yield beat
            beat, settled = Beat(), False
    if beat.events:
        yield beat


def closes(event: Event) -> bool:
    """A plan to split is shown before its cuts, and a lane move is reported after its edits."""
    if isinstance(event, LocalSplitWeighed):
        return event.chosen is not None
    if isinstance(event, RegionSplitWeighed):
        return event.chosen is not None or event.compact is not None
    return not event.lanes if isinstance(event, LanesGiven) else True
