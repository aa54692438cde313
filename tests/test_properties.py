"""What must hold of every allocation, on random kernels.

AMDGPU_RA_CASES sets how many are tried, and AMDGPU_RA_FIRST_SEED where they start. A failure's
kernel is `tests.generator.generate(seed)`.
"""

import os
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.verify.checker import find_faults
from tests.generator import GPUS, cases, final_memory, generate

FIRST = int(os.environ.get("AMDGPU_RA_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("AMDGPU_RA_CASES", "200")))
BATCH = 50
GREEDY = "-start-before=greedy", "-stop-after=virtregrewriter,2"


def allocate(case):
    """Greedy can wedge itself among wide tuples. That is allowed only where LLVM's does too."""
    try:
        return case.allocate()
    except ra.OutOfRegistersError:
        if llvm.available("llc"):
            with pytest.raises(ra.Error, match=r"ran out of registers|cannot find enough VGPRs"):
                llvm.llc(ra.write(case.function()), *GREEDY)
        return replace(case, vgprs=case.vgprs + 8, sgprs=case.sgprs + 12).allocate()


def check(case):
    result = allocate(case)
    assert result.is_allocated
    assert find_faults(result.before, result.after) == []
    assert ra.write(ra.replay(result.before, result.trace)) == result.mir()
    assert [line for run in result.runs for line in run.disagreements()] == []
    assert final_memory(result.before) == final_memory(result.after)
    return result


@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_seeded_kernels(first):
    for seed in range(first, min(first + BATCH, SEEDS.stop)):
        try:
            check(generate(seed))
        except BaseException as error:
            error.add_note(f"The seed was {seed}.")
            raise


@settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(cases())
def test_kernels_that_hypothesis_picks(case):
    check(case)


def test_the_kernels_are_varied_and_their_budgets_tight():
    seen = Counter()
    for case in map(generate, range(30)):
        result = case.allocate()
        seen.update(kind for kind, tally in result.tallies.items() if tally.number)
        seen.update([case.mcpu, *case.body.split()])
    features = ("S_CBRANCH_EXECZ", "S_CBRANCH_EXECNZ", "S_CBRANCH_SCC1", "undef", "early-clobber")
    for wanted in (*GPUS, *features, "S_MULK_I32", "reloads", "sgpr reloads", "copies"):
        assert seen[wanted] >= 3, wanted


@pytest.mark.parametrize("seed", range(12))
def test_writing_keeps_the_numbers_that_break_ties(seed):
    fn = generate(seed).function()
    assert [*map(str, ra.parse(ra.write(fn)).classes)] == [*map(str, fn.classes)]


@pytest.mark.llvm
@pytest.mark.parametrize("seed", range(12))
def test_llvm_finds_the_kernel_and_our_allocation_valid(seed):
    result = generate(seed).allocate()
    for fn, step in ((result.before, "liveintervals"), (result.after, "none")):
        assert "S_ENDPGM" in llvm.llc(ra.write(fn), "-verify-machineinstrs", f"-run-pass={step}")[0]
