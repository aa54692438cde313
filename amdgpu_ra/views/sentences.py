"""One sentence for each decision in a trace, with the numbers that were compared.

    for event in result.trace.of(Evicted):
        print(sentence(event))

A pass with events of its own adds to these with `@sentence.register`.
"""

from collections.abc import Sequence
from functools import singledispatch
from math import inf

from amdgpu_ra.passes.sgpr_lanes import Lane, LanesGiven, SpillLowered
from amdgpu_ra.passes.sgpr_scratch import SentThroughScratch
from amdgpu_ra.passes.sgpr_spills_2016 import CarrierSought, DwordPlaced, SpillExpanded
from amdgpu_ra.passes.slot_colouring import SlotsColoured
from amdgpu_ra.regalloc import events as greedy
from amdgpu_ra.regalloc.range_edit import DeadDefRemoved
from amdgpu_ra.regalloc.spill import events as spill
from amdgpu_ra.regalloc.split import events as split
from amdgpu_ra.search.events import Packed, SpillsPlanned
from amdgpu_ra.trace import Event
from amdgpu_ra.views.words import count, figure, listed, often, versus


@singledispatch
def sentence(event: Event) -> str | None:
    """What happened and why. None for an event that only keeps the books."""
    return None


# Assignment and eviction


@sentence.register
def _run_started(event: greedy.RunStarted) -> str:
    ranges = count(len(event.intervals), "live range")
    if event.name == "pre-wwm":
        return f"Whole-wave values go first, each to the first register that fits: {ranges}."
    return f"The queue starts with {ranges}, and the highest priority goes first."


@sentence.register
def _searched(event: greedy.Searched) -> str:
    reg, found, hints, taken = event.reg, event.found, event.order.hints, len(event.blockers)
    if found is None:
        return f"{reg} finds no free register among the {len(event.order.registers)} it may have."
    if found in hints:
        return f"{reg} takes {found.short}, its hint, which is free: a copy can vanish."
    if event.order.registers[taken : taken + 1] != (found,):
        return f"{reg} takes {found.short}, which the policy prefers to the first that is free."
    if hints and hints[0] in event.blockers:
        return f"{reg} takes {found.short}, since its hint {hints[0].short} is taken."
    if not taken:
        why = "first in its order and free" if found is event.order.registers[0] else "free"
        return f"{reg} takes {found.short}, which is {why}."
    if taken > 1:
        return f"{reg} takes {found.short}: the {taken} registers tried before it are taken."
    ((register, blocker),) = event.blockers.items()
    return f"{reg} takes {found.short}, since {register.short} is taken: {in_the_way(blocker)}."


def in_the_way(blocker: greedy.Blocker) -> str:
    return blocker.value if isinstance(blocker, greedy.Fixed) else f"{blocker} is live there"


@sentence.register
def _eviction_weighed(event: greedy.EvictionWeighed) -> str:
    if event.chosen:
        among = count(len(event.options), "register")
        return f"{event.reg} prices {among}, and {event.chosen.short} is the cheapest to clear."
    heavy = [
        (each.cost.weight, str(each.victim))
        for each in event.options
        if each.cost and each.verdict is greedy.Verdict.TOO_HEAVY
    ]
    if heavy:
        weight, victim = min(heavy)
        mine, theirs = versus(event.weight, weight)
        return (
            f"{event.reg} cannot evict: its weight {mine} does not beat the {theirs} of {victim}."
        )
    if not event.options:
        return f"{event.reg} cannot evict: there is no register that it may have."
    first = event.options[0]
    alike = len(event.options) > 1 and all(each.verdict is first.verdict for each in event.options)
    which = "every register" if alike else first.register.short
    return f"{event.reg} cannot evict: {which} {first.verdict.value}."


@sentence.register
def _evicted(event: greedy.Evicted) -> str:
    return eviction([event])


def eviction(events: Sequence[greedy.Evicted], for_hint: bool = False) -> str:
    """One sentence for all the victims of one winner."""
    worst = max(events, key=lambda each: each.victim_weight)
    mine, theirs = versus(worst.winner_weight, worst.victim_weight)
    victims = listed([each.victim for each in events])
    what = f"{worst.winner} evicts {victims} from {worst.register.short}"
    whose = "" if len(events) == 1 else ", the heaviest of theirs"
    if for_hint:
        return f"{what} to claim its hint (weight {mine} against {theirs}{whose})."
    if worst.winner_weight == inf:
        return f"{what}: it cannot be spilled, so its weight is {mine}, against {theirs}{whose}."
    if worst.winner_weight > worst.victim_weight:
        return f"{what}: its weight {mine} beats {theirs}{whose}."
    return f"{what}, though its weight {mine} does not beat {theirs}{whose}."


@sentence.register
def _hint_broken(event: greedy.HintBroken) -> str:
    return f"{event.reg} misses its hint {event.hint}, so the copy between them may stay."


@sentence.register
def _deferred(event: greedy.Deferred) -> str:
    return f"{event.reg} goes to the back of the queue, to be split once the others are placed."


@sentence.register
def _callee_saved(event: greedy.CalleeSavedWeighed) -> str:
    price = f"{event.register.short}, which costs {figure(event.cost)} to save and restore"
    return f"{event.reg} {'accepts' if event.taken else 'avoids'} callee-saved {price}."


@sentence.register
def _recolouring_tried(event: greedy.RecolouringTried) -> str:
    return (
        f"As a last chance, {event.reg} is pinned to {event.register.short}, and "
        f"{listed(event.displaced)} must go elsewhere (depth {event.depth})."
    )


@sentence.register
def _recolouring_ended(event: greedy.RecolouringEnded) -> str:
    if event.succeeded:
        return f"All that {event.reg} displaced found a place, so it keeps {event.register.short}."
    return f"Pinning {event.reg} to {event.register.short} failed, so everything is put back."


@sentence.register
def _hint_recoloured(event: greedy.HintRecoloured) -> str:
    old, new = versus(event.old_cost, event.new_cost)
    return (
        f"{event.reg} moves from {event.old.short} to {event.new.short}, the register of a copy "
        f"partner: its copies cost {new} there, against {old}."
    )


@sentence.register
def _ran_out(event: greedy.RanOut) -> str:
    return event.message


@sentence.register
def _copy_elided(event: greedy.CopyElided) -> str:
    return f"Both sides of a copy are in {event.register.short}, so it vanishes."


# Splitting


@sentence.register
def _local_split_weighed(event: split.LocalSplitWeighed) -> str:
    uses = count(len(event.uses), "use")
    if (best := event.chosen) is None:
        return f"No stretch of the {uses} of {event.reg} would outweigh what is in its way."
    mine, theirs = versus(best.estimate, best.obstacle)
    against = f"against {theirs} in its way" if best.obstacle else "with nothing in its way"
    return (
        f"{event.reg} looks for a stretch to cut out: uses {best.first + 1} to {best.last + 1} of "
        f"its {len(event.uses)} would weigh {mine}, {against} in {best.register.short}."
    )


@sentence.register
def _region_split_weighed(event: split.RegionSplitWeighed) -> str:
    among = f"{event.reg} prices a split for {count(len(event.options), 'register')}"
    if event.chosen:
        cost = next(each.cost for each in event.options if each.register is event.chosen)
        mine, bound = versus(cost or 0, event.bound)
        what = ", 75% of the copies that it saves" if event.kind == "hint" else " without it"
        limit = f", against {bound}{what}" if event.bound < inf else ""
        return (
            f"{among}: {event.chosen.short} is the cheapest, with copies that cost {mine}{limit}."
        )
    if event.compact:
        return f"{among} and none will do, so it takes the compact region that hugs its uses."
    return f"{among}, and none costs less than {figure(event.bound)}."


_CUTS = {
    "local": "around a stretch of its uses",
    "instruction": "around single instructions",
    "block": "around each block that uses it",
    "region": "at the edges of a region",
    "hint": "so that part of it can have its hint",
    "callee-saved": "to avoid a callee-saved register",
}


@sentence.register
def _split(event: split.Split) -> str:
    joints = count(len(event.copies), "new instruction")
    return (
        f"{event.reg} is split {_CUTS[event.kind]} into {listed(event.pieces)}, "
        f"joined by {joints}, executed {often(event.cost)}."
    )


def vote(cast: split.Vote) -> str:
    """How one edge bundle took sides in spill placement."""
    pro, con = versus(cast.for_register, cast.against)
    side = {1: "takes the register", 0: "is undecided", -1: "leaves the register"}[cast.value]
    return f"Edge bundle {cast.bundle} {side}: {pro} for it and {con} against."


# Spilling


@sentence.register
def _spilled(event: spill.Spilled) -> str:
    return spilling(event, ())


def spilling(event: spill.Spilled, following: Sequence[Event]) -> str:
    """One sentence for a spill and the code that it added."""
    return (
        f"{event.reg} (weight {figure(event.weight)}) has no way left to a register, "
        f"and is {spill_code(event, following)}."
    )


def spill_code(event: spill.Spilled, following: Sequence[Event]) -> str:
    accesses = [each for each in following if isinstance(each, spill.SlotAccessed)]
    again = [each for each in following if isinstance(each, spill.Rematerialized)]
    stores = sum(each.is_store for each in accesses)
    numbers = {"store": stores, "reload": len(accesses) - stores, "recomputation": len(again)}
    added = [count(number, noun) for noun, number in numbers.items() if number]
    cost = sum(each.cost for each in accesses) + sum(each.cost for each in again)
    along = f" along with {listed(event.snippets)}" if event.snippets else ""
    price = f": {listed(added)}, executed {often(cost)}" if added else ""
    fate = "rematerialised" if again and not accesses else "spilled"
    return f"{fate}{along}{price}"


@sentence.register
def _rematerialized(event: spill.Rematerialized) -> str:
    return f"The value is computed again into {event.reg}, {often(event.cost)}, with no load."


@sentence.register
def _slot_accessed(event: spill.SlotAccessed) -> str:
    what = "A store to" if event.is_store else "A reload from"
    how = "replaces a copy" if event.folded else "is added"
    return f"{what} %stack.{event.slot} {how}, and is executed {often(event.cost)}."


@sentence.register
def _store_dropped(event: spill.StoreDropped) -> str:
    return f"A store is dropped, since %stack.{event.slot} holds that value already."


@sentence.register
def _store_hoisted(event: spill.StoreHoistedInBlock) -> str:
    return f"The store goes up to where {event.source} is defined, which frees it sooner."


@sentence.register
def _stores_hoisted(event: spill.StoresHoisted) -> str:
    old, new = versus(event.old_cost, event.new_cost)
    blocks = listed([f"bb.{each}" for each in event.blocks])
    heir = f"a store in {blocks}" if event.blocks else "an earlier one"
    gone = count(len(event.removed), "store")
    return f"%stack.{event.slot} loses {gone} to {heir}: the cost falls from {old} to {new}."


@sentence.register
def _dead_def_removed(event: DeadDefRemoved) -> str:
    fate = "it stays only to be recomputed from" if event.kept_as_source else "it is deleted"
    return f"Nothing reads the result of {event.instruction.opcode} any more, so {fate}."


@sentence.register
def _slots_coloured(event: SlotsColoured) -> str:
    return (
        f"Slots that are never in use together are shared: {len(event.places)} become "
        f"{len(set(event.places.values()))}, and take {event.bytes_after} bytes "
        f"in place of {event.bytes_before}."
    )


# The search's plans


@sentence.register
def _spills_planned(event: SpillsPlanned) -> str:
    return (
        f"To bring a peak of {event.peak} within {event.capacity}, a plan keeps "
        f"{count(len(event.stored), 'range')} in memory for a while, and recomputes "
        f"{len(event.recomputed)}."
    )


@sentence.register
def _packed(event: Packed) -> str:
    rest = f", and leaves {len(event.left_over)} to greedy" if event.left_over else ""
    return f"A packing has chosen registers for {count(len(event.registers), 'range')}{rest}."


# SGPRs in lanes


@sentence.register
def _lanes_given(event: LanesGiven) -> str:
    if not event.lanes:
        return f"No carrier has room for %stack.{event.slot}, so it has to go to scratch."
    return f"%stack.{event.slot} is given the next free {lanes(event.lanes)}."


def lanes(given: Sequence[Lane]) -> str:
    """Such as `lanes 62 to 63 of %9 and lane 0 of %10`."""
    numbers: dict[str, list[int]] = {}
    for carrier, lane in given:
        numbers.setdefault(getattr(carrier, "short", str(carrier)), []).append(lane)
    return listed(
        [
            f"lanes {own[0]} to {own[-1]} of {carrier}"
            if own[1:]
            else f"lane {own[0]} of {carrier}"
            for carrier, own in numbers.items()
        ]
    )


@sentence.register
def _spill_lowered(event: SpillLowered) -> str:
    return lane_move(event, ())


def lane_move(event: SpillLowered, given: Sequence[Lane]) -> str:
    where = lanes(given) or "lanes"
    verb = "is written to" if event.is_store else "is read back from"
    return (
        f"{event.register.short} {verb} {where}, in place of %stack.{event.slot}: "
        f"{count(len(event.instructions), 'instruction')} and no trip to memory."
    )


@sentence.register
def _sent_through_scratch(event: SentThroughScratch) -> str:
    way = "goes to" if event.is_store else "comes from"
    return (
        f"{event.register.short} {way} %stack.{event.slot} in scratch through "
        f"{event.borrowed.short}, which is borrowed, and EXEC {event.exec_kept.value}."
    )


@sentence.register
def _carrier_sought(event: CarrierSought) -> str:
    span = f"Bytes {256 * event.number} to {256 * event.number + 255} of the frame"
    if event.carrier is None:
        return f"{span} get no carrier, so their SGPRs go to scratch."
    return f"{span} get {event.carrier.short}, which the function leaves unused."


@sentence.register
def _dword_placed(event: DwordPlaced) -> str:
    what = f"Dword {event.dword} of %stack.{event.slot} is at offset {event.offset}"
    if event.carrier is None:
        return f"{what}, which has no carrier, so it goes to scratch."
    return f"{what}, which is lane {event.lane} of {event.carrier.short}."


@sentence.register
def _spill_expanded(event: SpillExpanded) -> str:
    way = "goes to" if event.is_store else "comes from"
    where = f"scratch through {event.temporary.short}" if event.temporary else "lanes"
    waits = f", and is followed by {count(event.wait_states, 'wait state')}"
    what = f"{event.register.short} {way} {where}, in place of %stack.{event.slot}"
    return f"{what}{waits}." if event.wait_states else f"{what}."
