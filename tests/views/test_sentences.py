from math import inf

import pytest

import amdgpu_ra as ra
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc import events
from amdgpu_ra.regalloc.spill.events import SlotAccessed, Spilled
from amdgpu_ra.target.registers import register
from amdgpu_ra.views.sentences import eviction, lanes, sentence, spilling
from amdgpu_ra.views.words import figure, listed, versus

A, B, C = (VirtReg(number, str(number), 3) for number in (1, 2, 3))
V0, V1 = register("vgpr0"), register("vgpr1")


def test_an_eviction_gives_both_weights():
    event = events.Evicted(B, A, V0, 0.25, 0.5, 1)
    assert sentence(event) == "%1 evicts %2 from v0: its weight 0.5 beats 0.25."


def test_several_victims_are_judged_by_the_heaviest():
    victims = [events.Evicted(B, A, V0, 0.1, 0.5, 1), events.Evicted(C, A, V0, 0.4, 0.5, 1)]
    assert "%2 and %3 from v0: its weight 0.5 beats 0.4" in eviction(victims)


def test_a_lighter_winner_is_not_said_to_be_heavier():
    event = events.Evicted(B, A, V0, 0.5, 0.25, 1)
    assert "does not beat" in eviction([event])
    assert "to claim its hint" in eviction([event], for_hint=True)


@pytest.mark.parametrize(
    ("hints", "blockers", "found", "words"),
    [
        ((), {}, V0, "first in its order"),
        ((), {V0: B}, V1, "v0 is taken: %2 is live there"),
        ((), {V0: events.Fixed.CALL}, V1, "a call overwrites it"),
        ((V0,), {}, V0, "its hint, which is free"),
        ((V0,), {V0: B}, V1, "its hint v0 is taken"),
        ((), {V0: B, V1: C}, None, "no free register among the 2"),
    ],
)
def test_a_search_says_why_it_ended_there(hints, blockers, found, words):
    assert words in sentence(events.Searched(A, events.Order((V0, V1), hints), blockers, found))


def test_a_spill_adds_up_its_code():
    added = [SlotAccessed(7, 0, True, 1, False), *[SlotAccessed(8, 0, False, 20, False)] * 2]
    words = spilling(Spilled(A, A, 0.01, ()), added)
    assert "1 store and 2 reloads, executed 41 times per run" in words


def test_lanes_that_straddle_carriers():
    assert lanes([(A, 62), (A, 63), (V1, 0)]) == "lanes 62 to 63 of %1 and lane 0 of v1"


def test_close_figures_are_told_apart():
    assert versus(0.12341, 0.12344) == ("0.12341", "0.12344")
    assert versus(0.12341, 0.12341) == ("0.123", "0.123")
    assert [figure(inf), figure(12345.6), figure(999.7)] == ["∞", "12,346", "1,000"]


def test_long_lists_are_counted():
    assert [listed([]), listed([1]), listed(range(9))] == ["", "1", "0, 1, 2 and 6 more"]


def test_decisions_have_sentences_and_bookkeeping_has_none():
    trace = ra.allocate(ra.load("nbody"), vgprs=24).trace
    told = {type(event).__name__ for event in trace if sentence(event)}
    assert told >= {"Searched", "Evicted", "Deferred", "RegionSplitWeighed", "Split", "Spilled"}
    assert not told & {"Assigned", "Queued", "Replaced"}
