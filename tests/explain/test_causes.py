"""Each cause, on a function built to have it, beside one that is built not to."""

import pytest

import amdgpu_ra as ra
from amdgpu_ra.explain.diagnosis import next_wave
from amdgpu_ra.explain.source import DebugInfo
from tests.explain.small import across_call, causes, crowd, explained, words

PAIR_BETWEEN = """
%pair:{} = GLOBAL_LOAD_DWORDX2 undef $vgpr0_vgpr1, 0, 0
$vgpr0 = V_MOV_B32_e32 0
$vgpr3 = V_MOV_B32_e32 1
S_NOP 0, implicit $vgpr0, implicit $vgpr3
S_NOP 0, implicit %pair
S_ENDPGM 0
"""


def test_pressure():
    found = explained(crowd(8), vgprs=8)
    assert causes(found) == {"PRESSURE"}
    assert {(each.needed, each.available) for each in found.facts.spills} == {(8 + 2 + 1, 8)}
    assert not causes(explained(crowd(8), vgprs=11))


def test_a_call():
    found = explained(across_call(12), vgprs=48)  # Only v40 to v47 survive it.
    assert causes(found) == {"CALL"}
    assert [(each.needed, each.available) for each in found.facts.spills] == [(12, 8)] * 4
    assert not causes(explained(across_call(8), vgprs=48))


def test_alignment():
    aligned = ra.parse(PAIR_BETWEEN.format("vreg_64_align2"), "gfx90a")
    assert causes(explained(aligned, vgprs=4, agprs=0)) == {"ALIGNMENT"}
    assert not causes(explained(ra.parse(PAIR_BETWEEN.format("vreg_64")), vgprs=4))


def test_fragmentation():
    apart = PAIR_BETWEEN.replace("$vgpr3", "$vgpr2").format("vreg_64")  # v1 and v3 are free.
    assert causes(explained(ra.parse(apart), vgprs=4)) == {"FRAGMENTATION"}


def test_registers_that_inline_assembly_names():
    clobbers = ", ".join(f"12, implicit-def early-clobber $vgpr{n}" for n in range(4))
    fn = ra.parse(
        "%x:vgpr_32 = GLOBAL_LOAD_DWORD undef $vgpr0_vgpr1, 0, 0\n"
        f'INLINEASM &"", 1, {clobbers}\nS_ENDPGM 0, implicit %x'
    )
    (spill,) = explained(fn, vgprs=4).facts.spills
    assert (spill.cause.name, spill.needed, spill.available) == ("NAMED", 5, 4)


def test_a_carrier_takes_the_register_that_would_have_been_enough():
    fn = ra.load("uniforms")
    spills = explained(fn, vgprs=int(ra.pressure(fn).vgpr.max())).facts.spills
    assert {(s.file, s.cause.name) for s in spills} == {("sgpr", "PRESSURE"), ("vgpr", "RESERVED")}


@pytest.mark.parametrize(
    ("name", "budget"), [("gemm_tile", {}), ("nbody", {"vgprs": 24}), ("uniforms", {"vgprs": 6})]
)
def test_the_values_account_for_all_spill_code(name, budget):
    facts = explained(ra.load(name), **budget).facts
    assert sum(each.stores + each.reloads for each in facts.spills) == facts.result.spills > 0
    assert sum(each.in_loops for each in facts.spills) == facts.figures.spills_in_loops
    assert sum(each.cost for each in facts.spills) == pytest.approx(facts.figures.spill_cost)


def test_values_that_can_take_an_agpr_do_not_count_against_the_vgprs():
    lines = [f"%v{n}:av_32 = GLOBAL_LOAD_DWORD undef $vgpr0_vgpr1, {n}, 0" for n in range(10)]
    fn = ra.parse("\n".join([*lines, *(f"S_NOP 0, implicit %v{n}" for n in range(10))]), "gfx90a")
    spill = explained(fn, vgprs=4, agprs=4).facts.spills[0]
    assert (spill.pool.name, spill.needed, spill.available) == ("VGPRs and AGPRs", 10, 8)


def test_a_story_ends_in_the_spill_and_only_spills_have_one():
    found = explained(crowd(8), vgprs=8)
    assert "is spilled: 1 store and 1 reload" in words(found.why(found.spills().index[0]))
    with pytest.raises(ra.Error, match="%sum was not spilled"):
        found.why("sum")


def test_lines_are_those_of_the_kernel_and_not_of_its_header():
    fn = ra.load("saxpy_debug")
    info = DebugInfo(fn)
    places = {str(info.place(each)) for each in fn.instructions()} - {"None"}
    assert {"saxpy.cl:5", "saxpy.cl:6", "saxpy.cl:7"} <= places
    assert all(each.startswith("saxpy.cl:") for each in places)
    assert {"i", "n"} <= {name for names in info.names.values() for name in names}
    assert "saxpy.cl:7" in words(explained(fn))


def test_the_next_wave_takes_just_what_is_said():
    fn = ra.load("nbody")
    result = ra.allocate(fn)
    ((_, used, allowed),) = next_wave(result)
    assert used == result.vgprs
    assert fn.occupancy(allowed).waves - 1 == fn.occupancy(allowed + 1).waves == 6


def test_lds_that_keeps_the_next_wave_out_is_named_and_no_budget_is_advised():
    fn = ra.with_budget(crowd(2), workgroup=256)
    fn.fields["machineFunctionInfo"] = fn.info | {"ldsSize": "32768"}
    found = explained(fn, advise=True)
    assert next_wave(found.facts.result) == [("bytes of LDS", 32768, 65536 // 3)]
    assert not found.facts.trials
