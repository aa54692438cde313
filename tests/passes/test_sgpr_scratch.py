"""SGPRs that get no lanes survive a trip through scratch, whichever lanes are active."""

import numpy as np
import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.passes.sgpr_scratch import ExecKept, SentThroughScratch
from amdgpu_ra.verify.checker import find_faults
from tests.passes.assembly import RESUME, differences, finish
from tests.passes.spilling import SGPRS, crowded, expected_sums, round_trip, sums

PASS = "sgpr-spills-to-scratch"
TARGETS = [
    ("gfx906", ""),
    ("gfx906", "+enable-flat-scratch"),
    ("gfx90a", ""),
    ("gfx1030", ""),
    ("gfx1030", "+wavefrontsize64"),
    ("gfx1100", ""),
    ("gfx1100", "+wavefrontsize64"),
]
MASKS = (0, 1, 0b110, 0xAAAA_0000, -1)


def sgprs(count):
    return [f"$sgpr{each}" for each in range(count)]


# With 24 SGPRs the descriptor is s[20:23], which covers the pair reserved for EXEC. With 26 it
# stays there, and the pair is s[24:25].
ALL_BUSY = [*sgprs(20), "$vcc"]
CASES = {
    "spare": (SGPRS, ["$vgpr0"], ExecKept.SPARE),
    "vcc is spare": (SGPRS, [*sgprs(20), "$vgpr0"], ExecKept.SPARE),
    "reserved": (26, [*ALL_BUSY, "$vgpr0"], ExecKept.RESERVED),
    "inverted": (SGPRS, [*ALL_BUSY, "$vgpr0"], ExecKept.INVERTED),
    "inverted, dead VGPR": (SGPRS, ALL_BUSY, ExecKept.INVERTED),
}


def assert_nothing_changes(before, after, live, width=4):
    """Under each mask, with SCC set and clear."""
    lanes = before.gpu.wave_size
    inputs = {name: 100 + at for at, name in enumerate(sgprs(max(20, 8 + width)))}
    inputs |= {"$vcc_lo": 5, "$vcc_hi": 6, "$m0": 7, "$vgpr0": range(500, 500 + lanes)}
    watched = [*sgprs(8 + width)[8:], *live]
    for mask in MASKS:
        for first in (108, 9):
            given = inputs | {"$sgpr8": first}
            old, new = (ra.simulate(fn, registers=given, exec=mask) for fn in (before, after))
            assert (new.exec, new.scc) == (old.exec, first == 108)
            inactive = [lane for lane in range(lanes) if not mask >> lane & 1]
            assert new["v0"][inactive].tolist() == [500 + lane for lane in inactive]
            for name in watched:
                assert np.ma.array(new[name]).tolist() == np.ma.array(old[name]).tolist(), name


@pytest.mark.parametrize("case", CASES)
def test_each_way_of_keeping_exec_keeps_scc_and_inactive_lanes(case):
    budget, live, kept = CASES[case]
    result = ra.run(PASS, round_trip(live=live, sgprs=budget))
    events = result.trace.of(SentThroughScratch)
    assert [(e.is_store, e.exec_kept, e.scc_is_live) for e in events] == [
        (True, kept, True),
        (False, kept, True),
    ]
    assert all((e.scc_copy is not None) == (kept is ExecKept.INVERTED) for e in events)
    assert_nothing_changes(result.before, result.after, live)
    each_way = 3 if kept is not ExecKept.INVERTED else 6 if "$vgpr0" in live else 4
    assert result.tallies["sgpr scratch"].number == 2 * each_way
    assert ra.write(ra.replay(result.before, result.trace)) == result.mir()


@pytest.mark.parametrize("width", [1, 2, 16, 32])
@pytest.mark.parametrize("mcpu", ["gfx906", "gfx1100"])
def test_any_width_takes_one_dword_of_scratch(mcpu, width):
    result = ra.run(PASS, round_trip(mcpu, width=width, live=["$vgpr0"], sgprs=48))
    assert [each["size"] for each in result.after.stack] == ["4", "4"]
    assert_nothing_changes(result.before, result.after, [], width)


def test_wave32_inverts_exec_when_scc_is_dead_and_nothing_else_is():
    fn = round_trip("gfx1030", live=[*ALL_BUSY, "$vcc_hi", "$m0", "$vgpr0"])
    end = fn.blocks[0].instructions[-1]
    fn.blocks[0].instructions[-1] = end.with_operands([end.operands[0], *end.operands[2:]])
    result = ra.run(PASS, fn)
    assert {e.exec_kept for e in result.trace.of(SentThroughScratch)} == {ExecKept.INVERTED}
    inputs = {f"$sgpr{each}": each for each in range(8, 12)} | {"$vgpr0": range(32)}
    for mask in MASKS:
        run = ra.simulate(result.after, registers=inputs, exec=mask)
        assert run["s[8:11]"].tolist() == [8, 9, 10, 11]
        assert (run["v0"].tolist(), run.exec) == ([*range(32)], mask % 2**32)


def test_with_no_bit_free_for_scc_the_error_says_what_to_do():
    with pytest.raises(ra.OutOfRegistersError, match=r"SCC, VCC, M0 and every SGPR.*Allow two"):
        ra.run(PASS, round_trip(live=[*ALL_BUSY, "$m0"]))


def test_it_must_run_after_allocation():
    with pytest.raises(ra.Error, match="after the last virtregrewriter"):
        ra.run(f"greedy<sgpr>,virtregrewriter,{PASS}", ra.with_budget(crowded(30), sgprs=SGPRS))


@pytest.mark.parametrize(("mcpu", "mattr"), TARGETS)
@pytest.mark.parametrize("carriers", [0, 1])
def test_allocate_sends_what_the_carriers_cannot_hold_to_scratch(mcpu, mattr, carriers):
    result = ra.allocate(crowded(24, 4, mcpu, mattr), sgprs=SGPRS, max_carriers=carriers)
    lanes, trips = result.after.gpu.wave_size, result.trace.of(SentThroughScratch)
    assert trips
    for mask in (0, 0b110):
        assert sums(result.after, mask) == expected_sums(96, mask, lanes)
    assert find_faults(result.before, result.after) == []
    inverted = [e for e in trips if e.exec_kept is ExecKept.INVERTED]
    accesses = 3 * len(trips) + sum(3 if e.borrowed_is_live else 1 for e in inverted)
    assert result.tallies["sgpr scratch"].number == accesses
    assert result.tallies["stores"].number == result.tallies["reloads"].number == 0


def test_scratch_is_used_when_the_code_names_every_vgpr():
    fn = crowded(30)
    names = ", ".join(f"implicit $vgpr{each}" for each in range(1, 8))
    fn = ra.parse(fn.body().replace("S_ENDPGM 0,", f"S_ENDPGM 0, {names},"))
    result = ra.allocate(fn, sgprs=SGPRS, vgprs=8)
    assert all(each.borrowed_is_live for each in result.trace.of(SentThroughScratch))
    assert (result.vgprs, result.scratch_bytes > 0) == (8, True)
    assert sums(result.after, 0b110) == expected_sums(30, 0b110)


@pytest.mark.llvm
@pytest.mark.parametrize("case", CASES)
def test_llc_accepts_each_way_within_the_budget(case):
    budget, live, _ = CASES[case]
    result = ra.run(PASS, round_trip(live=live, sgprs=budget))
    assert differences(result.resources, finish(result.mir()), result.after.name) == {}
    assert result.sgprs <= budget + result.after.budget.sgpr_reserve


@pytest.mark.llvm
@pytest.mark.parametrize(("mcpu", "mattr"), TARGETS)
def test_the_code_is_still_right_after_llvms_later_passes(mcpu, mattr):
    result = ra.allocate(crowded(8, 4, mcpu, mattr), sgprs=SGPRS, max_carriers=0)
    flags = "-stop-after=branch-relaxation", "-amdgpu-enable-delay-alu=0"
    late = ra.parse(llvm.llc(result.mir(), *RESUME, *flags).stdout)
    lanes = late.gpu.wave_size
    inputs = dict.fromkeys(sgprs(8), 0) | {"$sgpr8": 1000, "$vgpr0": range(lanes)}
    for mask in (0, 0b110):
        run = ra.simulate(late, registers=inputs, exec=mask)
        assert run["v0"].tolist() == expected_sums(32, mask, lanes)
