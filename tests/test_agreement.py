"""Our answers beside LLVM 22's, on the shipped kernels."""

import gzip

import pytest

import amdgpu_ra as ra
from amdgpu_ra.explain.difference import first_difference
from amdgpu_ra.ir.files import bundled
from amdgpu_ra.verify.checker import find_faults
from tests.helpers import MAIN_GPUS, SHIPPED, ids
from tools import oracle

TIGHT = [
    ("gemm_tile", {"vgprs": 24}),
    ("gemm_tile", {"vgprs": 40}),
    ("nbody", {"vgprs": 16}),
    ("nbody", {"vgprs": 24, "sgprs": 20}),
    ("uniforms", {"sgprs": 40}),
    ("stencil", {"vgprs": 8, "sgprs": 20}),
    ("half_dot", {"vgprs": 10}),
]


def assert_same(ours, theirs):
    difference = first_difference(ours, theirs)
    assert difference is None, f"{ours.name}: ours, then LLVM's, at {difference}"


@pytest.mark.parametrize("kernel", SHIPPED, ids=ids)
def test_allocation_is_llvms_recorded_one(kernel):
    path = bundled("data") / "llvm" / f"{ids(kernel)}.mir.gz"
    answers = ra.parse_all(gzip.decompress(path.read_bytes()).decode())
    for fn, answer in zip(ra.load_all(*kernel), answers, strict=True):
        result = ra.allocate(fn)
        assert_same(result.after, answer)
        assert ra.write(ra.replay(result.before, result.trace)) == result.mir()
        assert [run.disagreements() for run in result.runs] == [[]] * len(result.runs)


def test_a_difference_is_found_and_placed():
    fn = ra.load("saxpy")
    backwards = ra.Policies(choose=lambda reg, free: [*free][-1])
    difference = first_difference(ra.allocate(fn).after, ra.allocate(fn, policies=backwards).after)
    assert str(difference).startswith("bb.0, instruction 0:")


@pytest.mark.llvm
@pytest.mark.parametrize("kernel", [each for each in SHIPPED if each[1] in MAIN_GPUS], ids=ids)
def test_analyses_are_llvms_and_output_becomes_assembly(kernel):
    fn = ra.load(*kernel)
    assert oracle.our_analyses(fn) == oracle.analyses(fn)
    assert "s_endpgm" in oracle.assembly(ra.allocate(fn).after)


@pytest.mark.llvm
@pytest.mark.parametrize("gpu", MAIN_GPUS)
@pytest.mark.parametrize(("name", "budget"), TIGHT, ids=str)
def test_tight_budgets_give_llvms_allocation(name, budget, gpu):
    result = ra.allocate(ra.load(name, gpu), **budget)
    assert_same(result.after, oracle.allocated(result.before))
    assert find_faults(result.before, result.after) == []
    assert ra.write(ra.replay(result.before, result.trace)) == result.mir()
    used = int(oracle.assembly(result.after).split("; NumVgprs: ")[1].split()[0])
    assert used <= result.before.budget.vgprs == budget.get("vgprs", result.before.budget.vgprs)
