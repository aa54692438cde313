"""The final figures are those of llc's assembly, and the steps say how they came about."""

from pathlib import Path

import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.passes.resources import extra_sgprs, file_resources
from amdgpu_ra.passes.resources.steps import Calls, KeptInRegisters, MovedDown, Placed
from tests.passes.assembly import differences, finish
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
