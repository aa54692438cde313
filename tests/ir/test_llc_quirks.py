import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.verify.checker import find_faults
from tools import oracle

OVERLAPPING = """
S_NOP 0, implicit $vgpr0, implicit $vgpr1, implicit $vgpr2
undef %half.sub0:vreg_64 = V_MOV_B32_e32 1
%wide:vreg_64, $sgpr_null = V_MAD_U64_U32_gfx11_e64 3, 5, %half, 0
S_ENDPGM 0, implicit %wide
"""


@pytest.mark.llvm
def test_an_early_result_over_an_empty_half_passes_the_verifier():
    def choose(reg, free):
        return next(each for each in free if each.index == (reg.name == "wide"))

    result = ra.allocate(ra.parse(OVERLAPPING, "gfx1100"), policies=ra.Policies(choose=choose))
    assert "v_mad_u64_u32 v[1:2], null, 3, 5, v[0:1]" in oracle.assembly(result.after)
    assert find_faults(result.before, ra.parse(result.mir())) == []


@pytest.mark.llvm
def test_inputs_in_the_first_sgprs_survive_the_scratch_set_up():
    lines = ["S_NOP 0, implicit-def %a:vgpr_32", "S_NOP 0, implicit-def %b:vgpr_32"]
    lines += ["S_NOP 0, implicit %b, implicit $sgpr0_sgpr1", "S_ENDPGM 0, implicit %a"]
    result = ra.allocate(ra.parse("\n".join(lines)), vgprs=1)
    assert "buffer_store_dword" in oracle.assembly(result.after)


@pytest.mark.llvm
def test_an_internal_callee_keeps_its_callers_registers():
    ir = """
    define internal fastcc void @f() norecurse noinline {
      call void asm sideeffect "", "~{v40}"()
      ret void
    }
    define amdgpu_kernel void @k() {
      call fastcc void @f()
      ret void
    }"""
    mir = llvm.llc(ir, "-stop-before=greedy", mcpu="gfx906", language="ir").stdout
    ours = ra.write([ra.allocate(fn).after for fn in ra.parse_all(mir)])
    assert "buffer_store_dword v40" in llvm.llc(ours, "-start-after=virtregrewriter,2").stdout
