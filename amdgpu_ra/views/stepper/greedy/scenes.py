"""Names what a beat comes down to, in a word and in a sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc import events as greedy
from amdgpu_ra.regalloc.spill.events import Spilled, StoresHoisted
from amdgpu_ra.regalloc.split.events import LocalSplitWeighed, RegionSplitWeighed, Split
from amdgpu_ra.trace import Inserted, PassStarted, RegisterCreated, Removed, Replaced
from amdgpu_ra.views.sentences import eviction, sentence, spilling
from amdgpu_ra.views.stepper.greedy.beats import Beat, closes
from amdgpu_ra.views.words import count


class Scene(NamedTuple):
    """What a beat comes down to."""

    kind: str
    sentence: str | None
    reg: VirtReg | None = None
    others: Sequence[VirtReg] = ()
    """The victims, or the pieces."""


def scene_of(beat: Beat) -> Scene | None:
    """The weightiest thing that happened in a beat."""
    if len(beat.events) == 3 and (search := beat.last(greedy.Searched)) and search.found:
        return Scene("assign", sentence(search), search.reg)  # By far the most common.
    if failure := beat.last(greedy.RanOut):
        return Scene("failure", sentence(failure), failure.reg)
    if start := beat.last(greedy.RunStarted):
        return Scene("start", " ".join(filter(None, map(sentence, (*beat.plans(), start)))))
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
    edits = set(beat.edited(Inserted, Replaced, Removed))
    changed = count(len(edits), "instruction")
    if started and started.name == "virtregrewriter":
        gone = len(beat.all(greedy.CopyElided))
        copies = f", and drops {count(gone, 'copy', 'copies')} of a register to itself" * bool(gone)
        return Scene("rewrite", f"The rewriter puts physical registers into {changed}{copies}.")
    if not edits and not beat.last(greedy.Assigned):
        return None
    if started:
        moved = count(len({each.reg for each in beat.all(greedy.Assigned)}), "range")
        what = f"changes {changed}" if edits else f"places {moved} again"
        return Scene("pass", f"The pass {started.name} {what}.")
    return Scene("pass", f"That came to nothing but a change to {changed}.")
