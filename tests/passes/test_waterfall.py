"""Waterfall loops and SCC copies, judged by running them."""

import numpy as np
import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.passes.scc_copies import KeepScc, SccCopyLowered
from amdgpu_ra.passes.waterfall import CopiedToVgprs, LoopBuilt, SccChecked
from amdgpu_ra.pipeline import ALLOCATE

MEMORY = np.arange(1000, 1064, dtype=np.uint32)
HIGH_LANES = 0xFFFFFFFF << 32
SELECT, AND = "%saved = S_CSELECT_B{bits} -1, 0", "%t:sreg_{bits} = S_AND_B{bits} %saved, {exec}"
NO_SAVE, AND_FIRST, AND_LAST = KeepScc("", ""), KeepScc(SELECT, AND, True), KeepScc(SELECT, AND)

# Two loops in a row, in a loop. The second has a divergent offset too, and a physical input.
TWO_LOOPS = """
bb.0:
  undef %d.sub0:vreg_128_align2 = COPY $vgpr1
  %d.sub1 = V_MOV_B32_e32 0
  %d.sub2 = V_MOV_B32_e32 4
  %d.sub3 = V_MOV_B32_e32 0
  %sum:vgpr_32 = V_MOV_B32_e32 0
  %trip:sreg_32 = S_MOV_B32 0
bb.1:
  %trip = S_ADD_U32 %trip, 1
  S_CMP_LT_U32 %trip, 2
  %a:vgpr_32 = BUFFER_LOAD_DWORD_OFFSET %d, 0, 0, 0, 0
  %b:vgpr_32 = BUFFER_LOAD_DWORD_OFFSET %d, $vgpr2, 0, 0, 0
  %sum = V_ADD3_U32_e64 %sum, %a, %b
  S_CBRANCH_SCC1 %bb.1
bb.2:
  S_CMP_EQ_U32 $sgpr4, 1
  dead %c:vgpr_32 = BUFFER_LOAD_DWORD_OFFSET killed %d, 0, 0, 0, 0
  %bonus:sreg_32 = S_CSELECT_B32 100, 0
  S_ENDPGM 0, implicit %sum, implicit %bonus
"""
IMAGE = """
  %image:vreg_256 = IMPLICIT_DEF
  %sampler:vreg_128 = IMPLICIT_DEF
  %x:vgpr_32 = COPY $vgpr0
  %texel:vgpr_32 = IMAGE_SAMPLE_V1_V1 %x, %image, %sampler, 1, 0, 0, 0, 0, 0, 0, 0 :: (load (s32))
  S_ENDPGM 0, implicit %texel
"""


def is_right(fn, mask, flag):
    picks = np.arange(fn.gpu.wave_size) % 3
    run = ra.simulate(fn, registers={"v1": 4 * picks, "s4": flag}, exec=mask, memory=MEMORY)
    lanes = [lane for lane in range(len(picks)) if mask >> lane & 1]
    return run.outputs[0][lanes].tolist() == (MEMORY[picks] + 100 * flag)[lanes].tolist()


@pytest.mark.parametrize(
    ("faulty", "mcpu", "mask"),
    [
        (NO_SAVE, "gfx906", 0xFF),
        (AND_FIRST, "gfx906", 2**64 - 1),
        (AND_FIRST, "gfx1030", 2**32 - 1),
        (AND_LAST, "gfx906", HIGH_LANES),
    ],
)
def test_each_faulty_step_loses_scc_and_the_default_keeps_it(faulty, mcpu, mask):
    fn = ra.load("waterfall", mcpu=mcpu)
    assert not is_right(ra.run("waterfall", fn, keep_scc=faulty).after, mask, 1)
    assert is_right(ra.run("waterfall", fn).after, mask, 1)


def test_the_and_after_exec_hides_its_fault_while_a_low_lane_is_active():
    looped = ra.run("waterfall", ra.load("waterfall"), keep_scc=AND_LAST).after
    assert is_right(looped, HIGH_LANES | 1, 1)


@pytest.mark.parametrize("vgprs", [None, 8])
@pytest.mark.parametrize("mcpu", ["gfx906", "gfx90a", "gfx1030", "gfx1100"])
def test_each_lane_gets_its_own_result_under_any_mask(mcpu, vgprs):
    fn = ra.parse(TWO_LOOPS, mcpu=mcpu)
    looped = ra.run("waterfall", fn).after
    versions = fn, looped, ra.allocate(looped, vgprs=vgprs).after
    size, random = fn.gpu.wave_size, np.random.default_rng(4)
    for trial, share in enumerate([0, 1, 0.05, *random.random(7)]):
        active = random.random(size) < share
        mask = sum(1 << lane for lane in np.flatnonzero(active).tolist())
        base, offset = random.integers(0, 3, (2, size))
        inputs = {"v1": 4 * base, "v2": 4 * offset, "s4": trial % 2}
        expected = 2 * (MEMORY[base] + MEMORY[base + offset])
        for version in versions:
            run = ra.simulate(version, registers=inputs, exec=mask, memory=MEMORY)
            assert run.outputs[0][active].tolist() == expected[active].tolist()
            assert (run.exec, run.scc, run.outputs[1]) == (mask, trial % 2, trial % 2 * 100)


def test_an_av_descriptor_is_copied_and_scc_is_seen_across_blocks():
    result = ra.run("waterfall", ra.load("waterfall_av", mcpu="gfx90a"))
    (copied,), (check,) = result.trace.of(CopiedToVgprs), result.trace.of(SccChecked)
    assert result.after.classes[copied.copy].name == "vreg_128_align2"
    assert (check.reader, check.live_into) == (None, 1)
    assert is_right(ra.allocate(result.after).after, HIGH_LANES, 1)


def test_a_dead_scc_is_not_saved_and_one_loop_serves_image_and_sampler():
    result = ra.run("waterfall", ra.parse(IMAGE))
    assert len(result.trace.of(LoopBuilt)) == 1
    assert result.after.body().count("V_READFIRSTLANE_B32") == 12
    assert "S_CSELECT" not in result.after.body()


@pytest.mark.parametrize("passes", [["waterfall"], ["waterfall", "scc-copies", *ALLOCATE]])
def test_replay_rebuilds_the_output(passes):
    result = ra.run(passes, ra.parse(TWO_LOOPS))
    assert ra.write(ra.replay(result.before, result.trace)) == result.mir()


def test_allocating_without_the_pass_says_what_to_do():
    with pytest.raises(ra.MirError, match=r"waterfall.mir:10: operand 1 .* must be scalar"):
        ra.allocate(ra.load("waterfall"))


def scc_copies(bits, mcpu="gfx906"):
    text = f"""
      S_CMP_EQ_U32 $sgpr4, 1
      %kept:sreg_{bits} = COPY $scc
      S_CMP_EQ_U32 $sgpr4, 0
      $scc = COPY %kept
      S_ENDPGM 0, implicit $scc
    """
    return ra.parse(text, mcpu=mcpu)


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize(("bits", "mcpu"), [(32, "gfx906"), (64, "gfx906"), (64, "gfx1030")])
def test_scc_copies_go_by_the_registers_width(bits, mcpu, flag):
    result = ra.run("scc-copies", scc_copies(bits, mcpu))
    assert [each.bits for each in result.trace.of(SccCopyLowered)] == [bits, bits]
    assert f"S_CMP_LG_U{bits} %kept, 0" in result.after.body()
    for version in (result.before, result.after, ra.allocate(result.before).after):
        assert ra.simulate(version, registers={"s4": flag}, exec=0).scc == flag


def test_an_scc_copy_lowered_to_an_and_depends_on_exec():
    lowered = ra.run("scc-copies", scc_copies(32), keep_scc=AND_LAST).after
    assert ra.simulate(lowered, registers={"s4": 1}, exec=HIGH_LANES).scc is False


@pytest.mark.llvm
@pytest.mark.parametrize(
    "load",
    [
        lambda: ra.load("waterfall"),
        lambda: ra.load("waterfall_av", mcpu="gfx90a"),
        lambda: ra.parse(TWO_LOOPS, mcpu="gfx90a"),
        lambda: ra.parse(TWO_LOOPS, mcpu="gfx1100"),
        lambda: ra.parse(TWO_LOOPS, mcpu="gfx1030", mattr="+wavefrontsize64"),
        lambda: ra.parse(IMAGE),
        lambda: scc_copies(64, "gfx1030"),
    ],
)
def test_llc_finishes_the_result(load):
    looped = ra.run("waterfall,scc-copies", load())
    allocated = ra.allocate(looped.after)
    for text, start in ((looped, "before=greedy"), (allocated, "after=virtregrewriter,2")):
        assert "s_endpgm" in llvm.llc(text.mir(), f"-start-{start}", "-verify-machineinstrs").stdout
