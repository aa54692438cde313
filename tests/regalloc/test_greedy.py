import gc
import math
import random

import pytest

import amdgpu_ra as ra
from amdgpu_ra import collector
from amdgpu_ra.explain.difference import first_difference
from amdgpu_ra.regalloc import events
from amdgpu_ra.regalloc.policies import Usage, never_split, spill_weight
from amdgpu_ra.regalloc.spill import events as spill_events
from amdgpu_ra.regalloc.split.events import RegionSplitWeighed, Split
from amdgpu_ra.target.registers import register
from amdgpu_ra.trace import PassStarted
from amdgpu_ra.verify.checker import find_faults
from tests.helpers import opcodes, places
from tools import oracle


def nops(*lines):
    """`a=` writes %a, `a` reads it, and `a:2=` writes a pair. Each line is one instruction."""

    def operand(word):
        name, _, width = word.rstrip("=").partition(":")
        kind = f"vreg_{32 * int(width)}" if width else "vgpr_32"
        return f"implicit-def %{name}:{kind}" if word.endswith("=") else f"implicit %{name}"

    code = [", ".join(["S_NOP 0", *map(operand, line.split())]) for line in lines]
    return ra.parse("\n".join([*code, "S_ENDPGM 0"]), source="k.mir")


def test_the_weight_from_llvm():
    assert spill_weight(Usage(None, 195.0, 160, True, False)) == pytest.approx(0.3516964)


def test_wide_ranges_go_first_and_locals_in_program_order():
    result = ra.allocate(nops("a=", "b=", "p:2=", "a b p"))
    assert [each.reg.name for each in result.trace.of(events.Dequeued)] == ["p", "a", "b"]
    assert places(result) == {"a": "v2", "b": "v3", "p": "v[0:1]"}


def test_a_search_names_what_was_in_the_way():
    *_, last = ra.allocate(nops("a=", "b=", "c=", "a b c")).trace.of(events.Searched)
    assert {key.short: value.name for key, value in last.blockers.items()} == {"v0": "a", "v1": "b"}


def test_a_hint_makes_its_copy_vanish():
    result = ra.allocate(ra.parse("%a:vgpr_32 = COPY $vgpr5\nS_ENDPGM 0, implicit %a"))
    assert (places(result), result.copies) == ({"a": "v5"}, 0)


def test_a_dead_lane_is_free_for_others():
    text = "%p:vreg_64 = IMPLICIT_DEF\nS_NOP 0, implicit-def %a:vgpr_32\nS_ENDPGM 0, implicit %p.sub0, implicit %a"
    assert places(ra.allocate(ra.parse(text))) == {"p": "v[0:1]", "a": "v1"}


def test_an_early_clobber_result_shares_with_no_input():
    text = "%a:vgpr_32 = COPY $vgpr0\nS_NOP 0, implicit-def {}%b:vgpr_32, implicit %a\nS_ENDPGM 0, implicit %b"
    assert places(ra.allocate(ra.parse(text.format(""))))["b"] == "v0"
    assert places(ra.allocate(ra.parse(text.format("early-clobber "))))["b"] == "v1"


def test_halves_share_a_register():
    text = "S_NOP 0, implicit-def %a:vgpr_16, implicit-def %b:vgpr_16\nS_ENDPGM 0, implicit %a, implicit %b"
    assert places(ra.allocate(ra.parse(text, "gfx1100"))) == {"a": "v0.l", "b": "v0.h"}


def test_a_value_that_crosses_a_call_gets_a_preserved_register():
    call = "dead $sgpr30_sgpr31 = SI_CALL undef $sgpr4_sgpr5, @f, csr_amdgpu"
    result = ra.allocate(ra.parse(f"%a:vgpr_32 = COPY $vgpr0\n{call}\nS_ENDPGM 0, implicit %a"))
    assert places(result) == {"a": "v40"}


@pytest.mark.parametrize(
    ("mask", "place"), [("csr_amdgpu", "v40"), ("CustomRegMask($vgpr7)", "v7")]
)
def test_any_instruction_may_carry_a_mask(mask, place):
    text = f"%a:vgpr_32 = COPY $vgpr0\nS_NOP 0, {mask}\nS_ENDPGM 0, implicit %a"
    assert places(ra.allocate(ra.parse(text), check=True)) == {"a": place}


def test_the_lighter_range_is_evicted_and_then_spilled():
    result = ra.allocate(nops("cold=", "hot=", "hot", "hot", "hot", "", "cold"), vgprs=1)
    first = result.trace.of(events.Evicted)[0]
    assert (first.victim.name, first.winner.name) == ("cold", "hot")
    assert first.victim_weight < first.winner_weight
    assert [each.reg.name for each in result.trace.of(spill_events.Spilled)] == ["cold"]
    assert opcodes(result.after).count("SI_SPILL_V32_RESTORE") == 1


def test_cascades_end_eviction_even_if_everyone_may_evict():
    greedy_for_all = ra.Policies(should_evict=lambda contest: True)
    result = ra.allocate(ra.load("nbody"), vgprs=20, policies=greedy_for_all)
    verdicts = {o.verdict for each in result.trace.of(events.EvictionWeighed) for o in each.options}
    assert events.Verdict.CASCADE in verdicts
    assert result.vgprs <= 20


def test_a_constant_is_recomputed_and_never_stored():
    text = "%k:vgpr_32 = V_MOV_B32_e32 7\nS_NOP 0, implicit-def %a:vgpr_32\nS_NOP 0, implicit %a\nS_ENDPGM 0, implicit %k"
    result = ra.allocate(ra.parse(text), vgprs=1)
    assert opcodes(result.after) == ["S_NOP", "S_NOP", "V_MOV_B32_e32", "S_ENDPGM"]
    stored = ra.allocate(
        ra.parse(text), vgprs=1, policies=ra.Policies(may_rematerialize=lambda reg: False)
    )
    assert stored.spills == 2


def test_splitting_can_be_turned_off():
    fn = ra.load("gemm_tile")
    assert ra.allocate(fn).trace.of(Split)
    assert not ra.allocate(fn, policies=ra.Policies(may_split=never_split)).trace.of(Split)


def test_running_out_names_the_instruction_the_value_and_the_budget():
    with pytest.raises(ra.OutOfRegistersError) as caught:
        ra.allocate(nops("a:4=", "b:4=", "c:2=", "a b c"), vgprs=8)
    assert str(caught.value).startswith("k.mir:4: no VGPRs left for %")
    assert (
        'in S_NOP: its operands need 10 at once and the budget is 8, set by "amdgpu-num-vgpr"'
        in str(caught.value)
    )
    assert isinstance(caught.value.partial.trace[-1], events.RanOut)


def test_the_check_notices_when_map_and_matrix_disagree():
    *_, run = ra.run("greedy", nops("a=", "b=", "a b")).runs
    assert run.disagreements() == []
    a, b = run.register_map
    run.matrix.remove(run.intervals[a], run.register_map[a])
    del run.register_map[b]
    assert [text.split(" has ")[0] for text in run.disagreements()] == ["the map", "the matrix"]
    with pytest.raises(LookupError, match="does not have %a"):
        run.unassign(a)


def test_sgprs_and_vgprs_have_runs_of_their_own():
    names = [each.name for each in ra.allocate(ra.load("uniforms")).trace.of(PassStarted)]
    assert [name for name in names if "greedy" in name] == [
        "greedy<sgpr>",
        "greedy<wwm>",
        "greedy<vgpr>",
    ]


def test_debug_values_follow_their_registers():
    plain, debug = (ra.allocate(ra.load(name)).after for name in ("saxpy", "saxpy_debug"))
    values = [str(each) for each in debug.instructions() if each.opcode.is_debug]
    assert any("$vgpr" in each for each in values)
    assert not any("%" in each for each in values)
    assert len(list(debug.instructions())) == len(list(plain.instructions())) + len(values)


def test_any_prefix_of_a_trace_replays():
    result = ra.allocate(ra.load("nbody"), vgprs=16)
    cut = result.trace.index(result.trace.of(spill_events.SlotAccessed)[0]) + 1
    assert (
        sum("SI_SPILL" in name for name in opcodes(ra.replay(result.before, result.trace[:cut])))
        == 1
    )


def crowded(seed):
    """Tuples of mixed widths, several to an instruction, in a budget that barely holds them."""
    rng, widths, lines = random.Random(seed), {}, []
    for n in range(rng.randint(5, 12)):
        read = rng.sample(sorted(widths), min(len(widths), rng.randint(1, 3)))
        new = {f"r{n}_{k}": rng.choice([1, 1, 2, 3]) for k in range(rng.randint(1, 2))}
        lines.append(
            " ".join([*read, *(f"{r}:{w}=" if w > 1 else f"{r}=" for r, w in new.items())])
        )
        widths |= new
    return ra.with_budget(nops(*lines), vgprs=rng.randint(6, 9))


@pytest.mark.llvm
def test_last_chance_recolouring_and_failure_go_as_in_llvm():
    outcomes = set()
    for seed in range(150):
        fn = ra.parse(ra.write(crowded(seed)))
        try:
            result = ra.allocate(fn)
        except ra.OutOfRegistersError:
            with pytest.raises(ra.Error, match=r"ran out of registers|allocation failed"):
                oracle.allocated(fn)
            outcomes.add("ran out")
            continue
        if ended := result.trace.of(events.RecolouringEnded):
            outcomes |= {each.succeeded for each in ended}
            assert first_difference(result.after, oracle.allocated(fn)) is None, seed
            assert find_faults(fn, result.after) == []
    assert outcomes >= {"ran out", True}


@pytest.mark.llvm
@pytest.mark.parametrize("name", ["saxpy", "divergent_loop", "reduction", "stencil", "nbody"])
def test_weights_are_llvms(name):
    fn = ra.load(name)
    ours = {
        each.usage.reg.number: each.weight for each in ra.run("greedy", fn).trace.of(events.Weighed)
    }
    assert ours == pytest.approx(oracle.weights(fn), rel=1e-6)
    assert math.inf in ours.values()


def test_hint_recolouring_never_makes_copies_costlier():
    moves = [
        move
        for name, vgprs in [("gemm_tile", 24), ("gemm_tile", 40), ("nbody", 16), ("nbody", 24)]
        for move in ra.allocate(ra.load(name), vgprs=vgprs).trace.of(events.HintRecoloured)
    ]
    assert moves
    assert all(move.new_cost <= move.old_cost for move in moves)


def test_the_checker_judges_a_replaced_policy():
    fn = nops("a=", "b=", "a b")
    reckless = ra.Policies(choose=lambda reg, free: register("vgpr0"))
    with pytest.raises(ra.WrongAllocationError, match="%a") as caught:
        ra.allocate(fn, policies=reckless)
    assert places(caught.value.partial) == {"a": "v0", "b": "v0"}
    assert ra.allocate(fn, policies=reckless, check=False).vgprs == 1


def test_a_register_with_only_undef_reads_is_in_nobodys_way():
    text = """
    S_NOP 0, implicit undef %nothing:vreg_64, implicit-def %a:vgpr_32, implicit-def %b:vgpr_32
    bb.1:
    S_NOP 0, implicit-def %c:vgpr_32, implicit %a
    S_NOP 0, implicit %c, implicit %a
    bb.2:
    S_ENDPGM 0, implicit %b
    """
    result = ra.allocate(ra.parse(text), vgprs=2, check=True)
    assert result.trace.of(RegionSplitWeighed)
    assert places(result)["nothing"] == "v[0:1]"


def test_a_copy_of_nothing_still_gives_a_hint():
    result = ra.allocate(ra.parse("$sgpr15 = COPY undef %0:sreg_32\nS_ENDPGM 0, implicit $sgpr15"))
    assert "COPY" not in result.after.body()


def test_a_half_copied_to_a_whole_vgpr_hints_that_vgpr():
    text = "%0:vgpr_32 = V_MOV_B32_e32 1\n$vgpr5 = COPY %0.hi16\nS_ENDPGM 0, implicit $vgpr5"
    assert "$vgpr5 = V_MOV_B32_e32 1" in ra.allocate(ra.parse(text, "gfx1100")).after.body()


@pytest.mark.parametrize("name", ["gemm_tile", "uniforms"])
def test_an_allocation_makes_no_garbage_while_the_collector_is_paused(name):
    fn = ra.load(name, mcpu="gfx906")
    gc.collect()
    with collector.paused():
        result = ra.allocate(fn, vgprs=32, sgprs=40)
        assert gc.collect() == 0
    assert list(result.trace.of(events.EvictionWeighed))
