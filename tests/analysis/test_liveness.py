import pytest

import amdgpu_ra as ra
from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.analysis.frequency import block_frequencies
from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.pressure import live_at, pressure_per_instruction
from amdgpu_ra.analysis.slots import SlotIndexes
from tools import oracle

TUPLE = """
%a:vgpr_32 = COPY $vgpr0
undef %p.sub0:vreg_64 = V_MOV_B32_e32 %a
%p.sub1 = V_MOV_B32_e32 0
S_NOP 0, implicit %p.sub1, implicit-def early-clobber %b:vgpr_32
S_NOP 0, implicit-def %unused:vgpr_32
S_ENDPGM 0, implicit %p.sub0, implicit %b
"""
NESTED = """
%x:vgpr_32 = COPY $vgpr0
bb.1:
  S_NOP 0
bb.2:
  successors: %bb.2(3), %bb.3(1)
  %x = V_ADD_U32_e32 1, %x
  S_CBRANCH_SCC1 %bb.2, implicit undef $scc
bb.3:
  S_CBRANCH_SCC1 %bb.1, implicit undef $scc
bb.4:
  S_ENDPGM 0, implicit %x
"""
BUNDLED = """
%p:sreg_64 = COPY $sgpr4_sgpr5
BUNDLE implicit-def early-clobber %a:sreg_32_xm0_xexec, implicit-def early-clobber %b:sreg_32_xm0_xexec, implicit %p {
  %a = S_LOAD_DWORD_IMM %p, 0, 0
  %b = S_LOAD_DWORD_IMM %p, 4, 0
}
S_ENDPGM 0, implicit %a, implicit %b
"""


def test_subranges_early_clobber_and_dead_results():
    live = Liveness(ra.parse(TUPLE))
    assert [str(each) for each in live.intervals.values()] == [
        "%a [16r,32r)",
        "%p [32r,48r)[48r,96r) L3 [32r,96r) LC [48r,64r)",
        "%b [64e,96r)",
        "%unused [80r,80d)",
    ]


def test_pressure_counts_live_lanes_and_early_clobbers():
    live = Liveness(ra.parse(TUPLE))
    rows = pressure_per_instruction(live)
    assert [row.at.vgpr for row in rows] == [1, 1, 2, 3, 3, 2]
    assert {reg.name: lanes for reg, lanes in live_at(live, rows[3].entry).items()} == {
        "p": 15,
        "b": 3,
    }


def test_loops_and_frequencies():
    fn = ra.parse(NESTED)
    cfg = ControlFlow(fn)
    assert [cfg.loop_depth(block) for block in range(5)] == [0, 1, 2, 1, 0]
    frequencies = block_frequencies(fn, cfg)
    assert [each / frequencies[0] for each in frequencies] == pytest.approx([1, 2, 8, 2, 1])


def test_a_join_defines_a_value():
    (interval,) = Liveness(ra.parse(NESTED)).intervals.values()
    assert [str(value) for value in interval.main.values()] == ["16r", "32B", "64B", "80r"]


@pytest.mark.llvm
@pytest.mark.parametrize("text", [TUPLE, NESTED, BUNDLED])
def test_llc_agrees(text):
    fn = ra.parse(text)
    assert oracle.our_analyses(fn) == oracle.analyses(fn)


def test_insertion_halves_the_gap_and_then_pushes_slots_along():
    fn = ra.parse(TUPLE)
    slots = SlotIndexes(fn)
    first, second, *_ = slots.in_block(0)
    held = second.reg
    numbers = [slots.insert_after(first, first.code).number for _ in range(3)]
    assert numbers == [24, 20, 24]
    assert str(held) == "48r"
    assert sorted(each.number for each in slots) == [each.number for each in slots]


def test_a_long_chain_of_blocks_meets_no_recursion_limit():
    blocks = "".join(f"bb.{n}:\n%x = V_ADD_U32_e32 1, %x\n" for n in range(1, 3000))
    result = ra.allocate(ra.parse(f"%x:vgpr_32 = COPY $vgpr0\n{blocks}S_ENDPGM 0, implicit %x"))
    assert result.vgprs == 1
