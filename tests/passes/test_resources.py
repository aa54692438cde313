"""The final figures are those of llc's assembly, and the steps say how they came about."""

from pathlib import Path

import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.passes.resources import extra_sgprs, file_resources
from amdgpu_ra.passes.resources.steps import Calls, KeptInRegisters, MovedDown, Placed
from tests.passes.assembly import RESUME, differences, finish
from tests.passes.spilling import crowded

MAIN_GPUS = ("gfx906", "gfx90a", "gfx1030", "gfx1100")
TIGHT = {"vgprs": 24, "sgprs": 40}


def steps(result, kind):
    return [each for each in result.resources.steps if isinstance(each, kind)]


def vectors(count, mcpu):
    """A bare body with `count` VGPRs live at once."""
    writes = [f"%{at}:vgpr_32 = V_NOT_B32_e32 $vgpr0, implicit $exec" for at in range(count)]
    reads = [f"S_NOP 0, implicit %{at}" for at in range(count)]
    return ra.parse("\n  ".join(["bb.0:", *writes, *reads, "S_ENDPGM 0"]), mcpu=mcpu)


def test_a_carrier_moves_to_the_lowest_unused_vgpr():
    result = ra.allocate(crowded(40), sgprs=24, vgprs=32)
    assert [str(each) for each in steps(result, MovedDown)] == [
        "a whole-wave register moves from v31 to v1, the lowest unused"
    ]
    assert result.vgprs == 2


def test_a_frame_brings_an_emergency_slot_and_a_descriptor():
    result = ra.allocate(vectors(12, "gfx906"), vgprs=8)
    *slots, emergency = steps(result, Placed)
    assert [each.offset for each in (*slots, emergency)] == [*range(0, result.scratch_bytes, 4)]
    assert len(slots) == len(result.after.stack) > 0
    assert "emergency" in emergency.what
    assert [each.new.short for each in steps(result, MovedDown)] == ["s[8:11]"]


def test_slots_go_to_unused_agprs():
    result = ra.allocate(crowded(8, 4, "gfx90a"), sgprs=24, max_carriers=0)
    assert result.agprs == 0 < result.scratch_bytes
    fn = result.after.copy()
    fn.fields["machineFunctionInfo"] = fn.info | {"hasSpilledVGPRs": "true"}
    moved = file_resources([fn])[fn.name]
    assert (moved.agprs, moved.scratch_bytes) == (len(fn.stack), 0)
    assert all(each.whole for each in moved.steps if isinstance(each, KeptInRegisters))


@pytest.mark.parametrize(
    ("mcpu", "mattr", "counts"),
    [
        ("gfx803", "", [0, 2, 6]),
        ("gfx906", "", [4, 4, 6]),
        ("gfx906", "-xnack", [0, 2, 6]),
        ("gfx942", "", [6, 6, 6]),
        ("gfx1010", "", [0, 2, 2]),
    ],
)
def test_extra_sgprs_for_nothing_for_vcc_and_for_flat_scratch_too(mcpu, mattr, counts):
    uses = [(False, False), (True, False), (True, True)]
    found = [extra_sgprs(ra.gpu(mcpu, mattr), *each) for each in uses]
    assert [each.count if each else 0 for each in found] == counts


def test_a_file_adds_callees_to_their_callers():
    results = {fn.name: ra.allocate(fn) for fn in ra.load_all("call", mcpu="gfx906")}
    totals = file_resources([each.after for each in results.values()])
    kernel, callee = results["call"], results["squared_length"]
    assert steps(kernel, Calls) == [Calls("squared_length", known=False)]
    assert totals["call"].vgprs == max(callee.vgprs, kernel.vgprs)
    assert (
        totals["call"].scratch_bytes
        == totals["squared_length"].scratch_bytes
        > kernel.scratch_bytes
    )


def assert_as_llc(functions, **budget):
    allocated = [ra.allocate(fn, **budget).after for fn in functions]
    assembly = finish(ra.write(allocated))
    for name, resources in file_resources(allocated).items():
        assert differences(resources, assembly, name) == {}, name


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ra.GPUS)
def test_every_gpu_agrees_with_llc(mcpu):
    assert_as_llc([ra.load("saxpy", mcpu=mcpu)])
    assert_as_llc([vectors(20, mcpu)], vgprs=8)


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", MAIN_GPUS)
@pytest.mark.parametrize(
    ("kernel", "budget"),
    [
        ("reduction", {}),
        ("divergent_loop", {}),
        ("wave_scan", {}),
        ("call", {}),
        ("call", TIGHT),
        ("nbody", TIGHT),
        ("uniforms", TIGHT),
        ("uniforms", {"max_carriers": 0}),
    ],
    ids=str,
)
def test_shipped_kernels_agree_with_llc(kernel, budget, mcpu):
    assert_as_llc(ra.load_all(kernel, mcpu=mcpu), **budget)


@pytest.mark.llvm
@pytest.mark.parametrize("name", ["call", "squared_length"])
def test_a_caller_alone_agrees_with_llc(name):
    assert_as_llc([ra.load("call", mcpu="gfx906", function=name)])


@pytest.mark.llvm
@pytest.mark.parametrize(
    ("mcpu", "version"), [("gfx906", 4), ("gfx908", 5), ("gfx90a", 6), ("gfx1100", 6)]
)
def test_unusual_frames_agree_with_llc(mcpu, version):
    source = Path(__file__).with_name("frames.cl").read_text()
    ir = llvm.clang(source, f"-mcode-object-version={version}", mcpu=mcpu).stdout
    assert_as_llc(ra.parse_all(llvm.llc(ir, "-stop-before=greedy", language="ir").stdout))


GUARDED = """
bb.0:
  successors: %bb.1, %bb.2
  %0:sreg_32_xm0_xexec = V_CMP_NE_U32_e64 1, $vgpr0, implicit $exec
  %1:sreg_32 = COPY $exec_lo, implicit-def $exec_lo
  %2:sreg_32 = S_AND_B32 %1, %0, implicit-def dead $scc
  $exec_lo = S_MOV_B32_term %2
  S_CBRANCH_EXECZ %bb.2, implicit $exec
bb.1:
  successors: %bb.2
  S_NOP 0{}
bb.2:
  $exec_lo = S_OR_B32 $exec_lo, %1, implicit-def $scc
  S_ENDPGM 0
"""


@pytest.mark.llvm
@pytest.mark.parametrize(
    ("mcpu", "later_use", "folds"),
    [("gfx1010", "", False), ("gfx1030", "", True), ("gfx1030", ", implicit %0", False)],
)
def test_a_compare_that_becomes_v_cmpx_needs_no_register(mcpu, later_use, folds):
    fn = ra.parse(GUARDED.format(later_use), mcpu=mcpu)
    assert ("v_cmpx" in finish(ra.allocate(fn).mir())) == folds
    assert_as_llc([fn])


@pytest.mark.llvm
def test_a_shaders_scratch_offset_steps_out_of_the_descriptors_way():
    ir = """
    define amdgpu_cs void @f(<4 x i32> inreg %inputs) {
      %cell = alloca <4 x i32>, addrspace(5)
      store volatile <4 x i32> %inputs, ptr addrspace(5) %cell
      ret void
    }"""
    target = "-mtriple=amdgcn-amd-amdpal", "-mcpu=gfx906"
    mir = llvm.llc(ir, "-stop-before=greedy", *target, language="ir").stdout
    result = ra.allocate(ra.parse(mir, mcpu="gfx906"))
    assert "out of the descriptor's way" in "\n".join(map(str, result.resources.steps))
    assert differences(result.resources, llvm.llc(result.mir(), *RESUME, *target).stdout, "f") == {}
