"""Spilled SGPRs get lanes from a running counter, in carriers at the top of the budget."""

import pytest

import amdgpu_ra as ra
from amdgpu_ra.errors import UnlinkedWarning
from amdgpu_ra.explain.difference import first_difference
from amdgpu_ra.passes.sgpr_lanes import POOL_SIZE, LanesGiven, SpillLowered
from tests.passes.assembly import differences
from tests.passes.spilling import SGPRS, crowded, expected_sums, sums
from tools import oracle


def lanes_given(result):
    return [lane for event in result.trace.of(LanesGiven) for lane in event.lanes]


@pytest.mark.parametrize(("mcpu", "wave_size"), [("gfx906", 64), ("gfx1030", 32)])
def test_lanes_are_handed_out_in_order_and_hold_under_any_exec(mcpu, wave_size):
    result = ra.allocate(crowded(100, mcpu=mcpu), sgprs=SGPRS)
    lanes = lanes_given(result)
    assert len(lanes) > wave_size
    assert [lane for _, lane in lanes] == [at % wave_size for at in range(len(lanes))]
    assert len({carrier for carrier, _ in lanes}) == -(-len(lanes) // wave_size)
    assert (result.after.stack, result.scratch_bytes) == ([], 0)
    for mask in (0, 0b110):
        assert sums(result.after, mask) == expected_sums(100, mask, wave_size)
    assert ra.write(ra.replay(result.before, result.trace)) == result.mir()


def test_a_tuple_may_straddle_two_carriers():
    result = ra.allocate(crowded(20, 3, "gfx1030"), sgprs=SGPRS)
    straddling = [e for e in result.trace.of(LanesGiven) if e.lanes[0][0] is not e.lanes[-1][0]]
    assert [lane for _, lane in straddling[0].lanes] == [30, 31, 0]
    assert sums(result.after, 0b110) == expected_sums(60, 0b110, 32)


def test_each_dword_is_one_instruction():
    result = ra.allocate(crowded(8, 4), sgprs=SGPRS)
    lowered = result.trace.of(SpillLowered)
    assert {len(each.instructions) for each in lowered} == {4}
    assert result.spills == 4 * len(lowered)


def test_carriers_sit_at_the_top_of_the_budget_but_do_not_count_there():
    result = ra.allocate(crowded(100), sgprs=SGPRS, vgprs=32)
    assert set(result.after.info["wwmReservedRegs"]) == {"$vgpr30", "$vgpr31"}
    assert result.vgprs == 3


def test_max_carriers_leaves_whole_slots_without_lanes():
    result = ra.allocate(crowded(20, 3, "gfx1030"), sgprs=SGPRS, max_carriers=1)
    assert {len(each.lanes) for each in result.trace.of(LanesGiven)} == {0, 3}
    assert len(lanes_given(result)) == 30


def test_carriers_beyond_the_pool_are_spilled_with_every_lane():
    dwords = 32 * (POOL_SIZE + 2)
    result = ra.allocate(crowded(dwords, mcpu="gfx1100"), sgprs=SGPRS)
    assert len(result.after.info["wwmReservedRegs"]) <= POOL_SIZE
    assert any(e.opcode.name == "SI_SPILL_WWM_V32_SAVE" for e in result.after.instructions())
    assert sums(result.after, 0b110) == expected_sums(dwords, 0b110, 32)


def test_no_carrier_is_spilled_if_exec_would_be_saved_over_the_descriptor():
    dwords = 32 * (POOL_SIZE + 2)
    result = ra.allocate(crowded(dwords, mcpu="gfx1030"), sgprs=SGPRS)
    copy, descriptor = map(result.after.info_register, ("sgprForEXECCopy", "scratchRSrcReg"))
    assert copy.mask & descriptor.mask
    assert len(lanes_given(result)) == 32 * POOL_SIZE
    assert not any("WWM" in each.opcode.name for each in result.after.instructions())
    assert sums(result.after, 0b110) == expected_sums(dwords, 0b110, 32)


def test_a_function_that_calls_keeps_its_return_address_in_a_physical_carrier():
    result = ra.allocate(ra.load("call", mcpu="gfx906", function="squared_length"))
    saved = [each for each in result.trace.of(LanesGiven) if each.callee_saved]
    carriers = {str(carrier) for each in saved for carrier, _ in each.lanes}
    assert carriers == set(result.after.info["spillPhysVGPRs"])
    assert {"s30", "s31"} <= {each.register.short for each in result.trace.of(SpillLowered)}


ACROSS_A_CALL = """
void elsewhere(void);
__kernel void keep(__global int *data) {
  int kept[90];
#pragma unroll
  for (int i = 0; i < 90; i++) kept[i] = __builtin_amdgcn_readfirstlane(data[i]);
  elsewhere();
#pragma unroll
  for (int i = 0; i < 90; i++) __asm__ volatile("; %0" :: "s"(kept[i]));
}
"""


@pytest.mark.llvm
def test_a_carrier_may_wait_out_a_call_in_an_agpr_which_is_then_reserved(tmp_path):
    (tmp_path / "keep.cl").write_text(ACROSS_A_CALL)
    with pytest.warns(UnlinkedWarning):
        result = ra.allocate(ra.load(tmp_path / "keep.cl", "gfx90a"), vgprs=40, check=True)
    (run,) = [each for each in result.runs if each.name == "wwm"]
    agprs = {str(each) for each in run.register_map.values() if each.file == "agpr"}
    assert agprs and agprs <= set(result.after.info["wwmReservedRegs"])
    assert "SI_SPILL_WWM" not in result.mir()
    assert differences(result.resources, oracle.assembly(result.after), "keep") == {}


@pytest.mark.llvm
@pytest.mark.parametrize(
    ("attributes", "saved"),
    [("", 2), ('"stackrealign"', 1), ('"frame-pointer"="all"', 1), ("naked", 0)],
)
def test_the_frame_pointer_is_saved_like_any_other_if_the_function_has_none(
    tmp_path, attributes, saved
):
    code = 'call void asm sideeffect "", "~{s33},~{s35}"()\nret void'
    (tmp_path / "f.ll").write_text(
        f"define void @f() #0 {{\n{code}\n}}\nattributes #0 = {{ nounwind {attributes} }}"
    )
    fn = ra.load(tmp_path / "f.ll", "gfx906")
    result = ra.allocate(fn, check=True)
    assert len(result.trace.of(LanesGiven)) == saved
    assert first_difference(result.after, oracle.allocated(fn)) is None
