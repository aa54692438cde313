import amdgpu_ra as ra
from amdgpu_ra.verify.checker import find_faults

# The high half of %pair is never written, on any way round two nested divergent loops.
EMPTY_HALF = """
bb.0:
  undef %pair.sub0:vreg_64 = V_MOV_B32_e32 $vgpr0
bb.1:
  %other:vgpr_32 = V_MUL_LO_U32_e64 %pair.sub0, 3
  S_NOP 0, implicit %other
bb.2:
  S_NOP 0, implicit %pair
  %saved:sreg_64 = COPY $exec
  $exec = S_MOV_B64_term 1
  S_CBRANCH_EXECZ %bb.4
bb.3:
  undef %pair.sub0 = V_MOV_B32_e32 2
bb.4:
  $exec = S_OR_B64 $exec, %saved
  S_CBRANCH_SCC1 %bb.1
bb.5:
  S_ENDPGM 0
"""


def test_a_half_that_no_path_writes_may_hold_anything():
    result = ra.allocate(ra.parse(EMPTY_HALF))
    assert result.register_of("other").mask & result.register_of("pair").mask
    assert find_faults(result.before, result.after) == []
