"""The 2016 scheme: lanes by offset, whole unused VGPRs, and a fallback that needs lane 0."""

import pytest

import amdgpu_ra as ra
from amdgpu_ra.passes.sgpr_spills_2016 import (
    CarrierSought,
    DwordPlaced,
    SpillExpanded,
    lane_of,
    wait_states,
)
from tests.passes.assembly import differences, finish
from tests.passes.spilling import SGPRS, crowded, expected_sums, sums

PASSES = "greedy,virtregrewriter,sgpr-spills-2016"
LANE_0_OFF = 0b1110


def in_2016(count=30, width=1, **options):
    return ra.run(PASSES, ra.with_budget(crowded(count, width), sgprs=SGPRS), **options)


def test_the_offset_gives_the_carrier_and_the_lane():
    assert [lane_of(each) for each in (0, 4, 252, 256, 520)] == [
        (0, 0),
        (0, 1),
        (0, 63),
        (1, 0),
        (2, 2),
    ]


def test_carriers_are_the_lowest_unused_vgprs_and_work_under_any_exec():
    result = in_2016(24, 4)
    carriers = {e.number: e.carrier.short for e in result.trace.of(CarrierSought)}
    assert carriers == {0: "v1", 1: "v2"}
    places = [(e.carrier, e.lane) for e in result.trace.of(DwordPlaced)]
    assert len(set(places)) == len(places) > 64
    assert (result.vgprs, result.scratch_bytes) == (3, 0)
    assert sums(result.after, LANE_0_OFF) == expected_sums(96, LANE_0_OFF)


@pytest.mark.parametrize("carriers", [0, 1])
def test_the_fallback_works_while_lane_0_is_active(carriers):
    result = in_2016(24, 4, max_carriers=carriers)
    assert any(each.temporary for each in result.trace.of(SpillExpanded))
    assert sums(result.after, 0b101) == expected_sums(96, 0b101)
    assert ra.write(ra.replay(result.before, result.trace)) == result.mir()


def test_the_fallback_fails_when_lane_0_is_inactive_and_the_default_does_not():
    right = expected_sums(30, LANE_0_OFF)
    old = sums(in_2016(max_carriers=0).after, LANE_0_OFF)
    assert [lane for lane in range(64) if old[lane] != right[lane]] == [1, 2, 3]
    new = ra.allocate(crowded(30), sgprs=SGPRS, max_carriers=0)
    assert new.tallies["sgpr scratch"].number > 0
    assert sums(new.after, LANE_0_OFF) == right


def test_each_reload_ends_with_the_wait_states_of_its_generation():
    assert [wait_states(each) for each in (6, 7, 8, 9)] == [4, 0, 5, 5]
    result = in_2016()
    code = {each.id: each for each in result.after.instructions()}
    ends = {
        (e.is_store, e.wait_states, str(code[e.instructions[-1]]) == "S_NOP 4")
        for e in result.trace.of(SpillExpanded)
    }
    assert ends == {(True, 0, False), (False, 5, True)}


def test_wave32_is_refused():
    with pytest.raises(ra.Error, match="counts on 64 lanes"):
        ra.run(PASSES, crowded(2, mcpu="gfx1030"))


@pytest.mark.llvm
@pytest.mark.parametrize("carriers", [None, 1, 0])
def test_llc_finishes_it(carriers):
    result = ra.run(PASSES, ra.load("uniforms", mcpu="gfx906"), max_carriers=carriers)
    assert differences(result.resources, finish(result.mir()), "uniforms") == {}
