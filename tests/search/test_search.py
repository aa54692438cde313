from dataclasses import replace

import pytest

import amdgpu_ra as ra
from amdgpu_ra.cli import main
from amdgpu_ra.search.best import Limits, search
from amdgpu_ra.search.merit import merit, spill_cost, spill_instructions
from amdgpu_ra.search.recipe import Recipe
from amdgpu_ra.verify.checker import find_faults
from amdgpu_ra.views.stepper.greedy.board import storyboard
from tests.generator import final_memory, generate
from tests.passes.assembly import differences, finish

TRANSPOSE = ra.load("transpose", "gfx90a")


def planned(fn, **options):
    return ra.allocate(fn, policies=ra.Policies(plan=Recipe(margin=0, **options)))


def test_it_meets_the_bound_where_greedy_does_not():
    greedy, best = ra.allocate(TRANSPOSE), ra.allocate(TRANSPOSE, best=True, tries=8)
    assert greedy.above_bound > best.above_bound == 0
    assert "vector registers: met" in repr(best)
    assert "bound" not in repr(greedy)


def test_whole_wave_values_move_out_of_the_way_of_tuples():
    fn = ra.load("wave_scan", mcpu="gfx906")
    best = ra.allocate(fn, best=True, tries=4, progress=None)
    assert best.search.best.idea == "lift whole-wave values"
    assert best.vgprs < ra.allocate(fn).vgprs


@pytest.mark.parametrize(
    ("name", "gpu", "budget"),
    [("nbody", "gfx1100", {"vgprs": 32}), ("uniforms", "gfx906", {})],
)
def test_it_spills_less(name, gpu, budget):
    fn = ra.load(name, gpu)
    greedy, best = ra.allocate(fn, **budget), ra.allocate(fn, **budget, best=True, tries=1)
    assert spill_cost(best) < 0.75 * spill_cost(greedy)
    assert ra.write(ra.replay(best.before, best.trace)) == best.mir()
    assert any(frame.sentence.startswith("To bring a peak") for frame in storyboard(best).frames)


def test_a_seed_and_tries_repeat():
    one, again, other = (
        ra.allocate(TRANSPOSE, vgprs=14, best=True, tries=2, seed=seed) for seed in (1, 1, 2)
    )
    assert one.mir() == again.mir() != other.mir()
    assert len(one.search.tries) == 3


def test_with_no_time_it_is_greedy():
    assert ra.allocate(TRANSPOSE, best=True, seconds=0).mir() == ra.allocate(TRANSPOSE).mir()


def test_an_interrupt_gives_the_best_so_far():
    seen = []

    def progress(report):
        seen.append(report)
        if len(seen) == 2:
            raise KeyboardInterrupt

    result = ra.allocate(TRANSPOSE, best=True, seconds=60, progress=progress)
    assert result.search.interrupted
    assert result.search.finished
    assert merit(result) == seen[1].best.merit < seen[0].best.merit


def test_a_winner_that_is_wrong_gives_way():
    def refuse(result):
        raise ra.WrongAllocationError("wrong")

    def allocate(policies):
        return ra.allocate(TRANSPOSE, policies=policies, check=False)

    result = search(allocate, refuse, ra.Policies(), Limits(tries=1))
    assert (result.search.best.idea, len(result.search.rejected)) == ("greedy", 1)
    assert result.mir() == ra.allocate(TRANSPOSE).mir()


@pytest.mark.parametrize(
    "options",
    [{"seconds": 1}, {"best": True, "seconds": float("nan")}, {"best": True, "tries": -1}],
)
def test_bad_limits_are_refused(options):
    with pytest.raises(ra.Error, match=r"seconds=|tries="):
        ra.allocate(TRANSPOSE, **options)


def test_the_command(capsys):
    assert main(["allocate", "transpose", "--mcpu", "gfx90a", "--best", "--tries", "1"]) == 0
    out, err = capsys.readouterr()
    assert "noVRegs" in out
    assert "1 try: registers 28 to" in err
    assert main(["allocate", "saxpy", "--seconds", "1"]) == 1
    assert "need --best" in capsys.readouterr().err


def test_one_lane_of_a_tuple_is_spilled_alone():
    crowd = [
        f"%{n}:vgpr_32 = GLOBAL_LOAD_DWORD_SADDR undef $sgpr0_sgpr1, %t.sub0, 0, 0"
        for n in range(5)
    ]
    lines = [
        "%t:vreg_128 = GLOBAL_LOAD_DWORDX4 undef %p:vreg_64, 0, 0",
        *crowd,
        "S_NOP 0, " + ", ".join(f"implicit %{n}" for n in range(5)),
        *(f"S_NOP 0, implicit %t.sub{n}" for n in range(4)),
    ]
    fn = ra.with_budget(ra.parse("\n".join([*lines, "S_ENDPGM 0"]), "gfx906"), 8)
    assert spill_cost(planned(fn)) == 2 < spill_cost(planned(fn, by_lanes=False))


@pytest.mark.parametrize("seed", range(12))
def test_any_plan_keeps_a_random_kernel_right(seed):
    case = generate(seed, 12)
    recipe = Recipe(
        seed=seed, margin=seed % 3, by_lanes=seed % 4 > 0, plan_rounds=5, placements=200
    )

    def plan(allocation):
        replace(recipe, run="sgpr" if allocation.name == "sgpr" else "vgpr")(allocation)

    fn = case.function()
    result = ra.allocate(fn, policies=ra.Policies(plan=plan), check=False)
    assert find_faults(fn, result.after) == []
    assert final_memory(result.after) == final_memory(fn)


@pytest.mark.parametrize("seed", range(3))
def test_it_is_never_worse_than_greedy(seed):
    fn = generate(seed, 8).function()
    greedy, best = ra.allocate(fn), ra.allocate(fn, best=True, tries=2)
    assert merit(best) <= merit(greedy)
    assert spill_instructions(best) <= spill_instructions(greedy)


@pytest.mark.llvm
@pytest.mark.parametrize(("name", "vgprs"), [("transpose", None), ("stencil", 12)])
def test_llc_finishes_it_with_the_same_counts(name, vgprs):
    best = ra.allocate(ra.load(name, "gfx90a"), vgprs=vgprs, best=True, tries=2)
    assert best.search.best.number
    assert differences(best.resources, finish(best.mir()), best.after.name) == {}
