import pytest

import amdgpu_ra as ra
from amdgpu_ra.ir.reserved import reserved


@pytest.mark.parametrize("gpu", ra.GPUS)
def test_the_budget_survives_writing_and_leaves_the_input_alone(gpu):
    fn = ra.load("gemm_tile", gpu)
    before = ra.write(fn)
    budget = ra.parse(ra.write(ra.with_budget(fn, vgprs=24, sgprs=40))).budget
    assert (budget.vgprs, budget.sgprs) == (24, 40)
    ra.allocate(fn, vgprs=56)
    assert ra.write(fn) == before


def test_reserved_registers_follow_the_budget_down():
    tight = ra.with_budget(ra.load("gemm_tile", "gfx908"), vgprs=24, sgprs=42)
    assert {"s[36:39]", "s[40:41]", "v23"} <= {reg.short for reg in reserved(tight)}


def test_vgprs_and_agprs_mean_their_own_files_on_gfx90a():
    budget = ra.with_budget(ra.load("attention", "gfx90a"), vgprs=40, agprs=16).budget
    assert (budget.vgprs, budget.agprs) == (40, 16)


def test_a_smaller_work_group_or_fewer_waves_raise_the_budget():
    fn = ra.load("gemm_tile")
    assert ra.with_budget(fn, workgroup=256).budget.vgprs == 256
    assert ra.with_budget(fn, workgroup=256, waves=2).budget.vgprs == 128


@pytest.mark.parametrize(
    ("gpu", "options", "cause"),
    [
        ("gfx906", {"vgprs": 100}, "the most is 64, set by a work-group size.*workgroup="),
        ("gfx906", {"sgprs": 200}, "the most is 102"),
        ("gfx906", {"agprs": 8}, "no AGPRs"),
        ("gfx906", {"waves": 1}, "would ignore"),
        ("gfx906", {"vgprs": 0}, "above 0"),
        ("gfx90a", {"vgprs": 20, "agprs": 6}, "in fours"),
        ("gfx908", {"vgprs": 20, "agprs": 8}, "one number"),
    ],
)
def test_a_budget_that_llvm_cannot_express_is_said_to_be_so(gpu, options, cause):
    with pytest.raises(ra.BudgetError, match=cause):
        ra.with_budget(ra.load("gemm_tile", gpu), **options)


def test_a_register_that_the_code_names_must_fit():
    fn = ra.parse("%a:vgpr_32 = COPY $vgpr31\nS_ENDPGM 0, implicit %a", source="k.mir")
    with pytest.raises(
        ra.OutOfRegistersError, match=r"k.mir:1: COPY must use \$vgpr31.* 32 or more"
    ):
        ra.allocate(fn, vgprs=8)
