import pytest

import amdgpu_ra as ra
from amdgpu_ra.cli import main
from amdgpu_ra.passes.banks_events import (
    BankChanged,
    BanksPriced,
    StallFound,
    StallsCounted,
    Weight,
)
from amdgpu_ra.passes.banks_stalls import count_stalls
from amdgpu_ra.passes.reassigning import Pin
from amdgpu_ra.verify.checker import find_faults
from tests.generator import generate
from tests.passes.images import image_bytes, image_kernel
from tools import oracle

PASSES = "greedy,amdgpu-regbanks-reassign,virtregrewriter"


def run(text, policies=None, **budget):
    return ra.run(PASSES, ra.with_budget(ra.parse(text, "gfx1030"), **budget), policies)


@pytest.mark.parametrize(
    ("line", "stalls"),
    [
        ("$vgpr1 = V_ADD3_U32_e64 $vgpr0, $vgpr1, $vgpr2", 0),
        ("$vgpr1 = V_ADD3_U32_e64 $vgpr0, $vgpr4, $vgpr8", 2),
        ("$vgpr1 = V_ADD3_U32_e64 $vgpr0, $vgpr0, $vgpr4", 1),
        ("$vgpr1 = V_ADD3_U32_e64 $vgpr0, undef $vgpr4, $sgpr0", 0),
        ("$vgpr0_vgpr1 = V_LSHLREV_B64_e64 $vgpr0, $vgpr3_vgpr4", 1),
        ("$sgpr0 = S_AND_B32 $sgpr0, $sgpr1", 0),
        ("$sgpr0 = S_AND_B32 $sgpr0, $sgpr17", 1),
        ("$sgpr0_sgpr1 = S_AND_B64 $sgpr2_sgpr3, $sgpr18_sgpr19", 1),
        ("S_NOP 0, implicit $vgpr0, implicit $vgpr4", 0),
    ],
)
def test_stalls(line, stalls):
    assert count_stalls(ra.parse(line, "gfx1030")) == stalls


def test_the_heaviest_candidate_goes_to_the_best_bank():
    result = ra.run(PASSES, ra.load("bank_conflict", "gfx1030"))
    found, priced = result.trace.of(StallFound)[0], result.trace.of(BanksPriced)[0]
    assert [(str(each.reg), each.free_banks) for each in found.candidates] == [
        ("%a", (2, 3)),
        ("%e", (2, 3)),
    ]
    assert priced.candidate.weight == Weight(loop_depth=0, just_written=1, is_narrower=False)
    assert (priced.stalls, priced.stalls_by_bank) == (1, {2: 0, 3: 0})
    (move,) = result.trace.of(BankChanged)
    assert (str(move.reg), move.old.short, move.new.short) == ("%e", "v4", "v7")
    assert result.trace.of(StallsCounted) == [StallsCounted(1, 0)]
    assert ra.write(ra.replay(result.before, result.trace)) == result.mir()


def test_a_loop_outweighs_the_rest():
    result = run("""
      bb.0:
        %a:vgpr_32 = V_XOR_B32_e32 1, $vgpr0
      bb.1:
        %b:vgpr_32 = V_XOR_B32_e32 %a, $vgpr4
        S_CBRANCH_SCC1 %bb.1, implicit undef $scc
      bb.2:
        $vgpr0_vgpr1 = V_LSHLREV_B64_e64 %a, $vgpr7_vgpr8
        S_ENDPGM 0
    """)
    weights = [each.candidates[0].weight.total for each in result.trace.of(StallFound)]
    assert weights[:2] == [10, 1]
    assert result.trace.of(BanksPriced)[0].candidate.weight.loop_depth == 1


def test_sgprs_move_too():
    result = run("%a:sgpr_32 = S_NOT_B32 $sgpr0\n$sgpr5 = S_AND_B32 %a, $sgpr16\nS_ENDPGM 0")
    assert [(each.old.short, each.new.short) for each in result.trace.of(BankChanged)] == [
        ("s0", "s14")
    ]


def test_the_split_product_rule_alone_keeps_a_reload_in_its_bank():
    text = """
        %a:vgpr_32 = V_XOR_B32_e32 1, $vgpr0
        S_NOP 0, implicit-def $vgpr0_vgpr1_vgpr2_vgpr3_vgpr4_vgpr5_vgpr6_vgpr7
        $vgpr0 = V_XOR_B32_e32 %a, $vgpr4
        S_ENDPGM 0
    """
    result = run(text, vgprs=8)
    assert set(result.trace.of(StallFound)[0].pinned.values()) == {Pin.SPLIT_PRODUCT, Pin.PHYSICAL}
    assert count_stalls(result.after) == 1
    assert count_stalls(run(text, ra.Policies(may_reassign=lambda *_: True), vgprs=8).after) == 0


def test_it_runs_only_on_gfx10_and_when_asked(capsys):
    def stalls(*words):
        assert main(["allocate", "bank_conflict", *words]) == 0
        return count_stalls(ra.parse(capsys.readouterr().out))

    assert stalls("--mcpu=gfx1030", "--banks") == 0
    assert stalls("--mcpu=gfx1030") == stalls("--mcpu=gfx1100", "--banks") == 1


def test_it_keeps_the_code_right_and_never_costs_waves_stalls_or_bytes():
    functions = [case.function() for case in map(generate, range(80)) if case.mcpu == "gfx1030"]
    functions += [image_kernel(seed, "gfx1010") for seed in range(20)]
    functions += [ra.load(name, "gfx1030") for name in ("nbody", "call", "stencil", "uniforms")]
    saved = 0
    for fn in functions:
        plain, result = ra.allocate(fn), ra.allocate(fn, banks=True)
        assert find_faults(fn, result.after) == []
        assert not any(each.disagreements() for each in result.runs)
        assert result.occupancy.waves >= plain.occupancy.waves
        assert count_stalls(result.after) <= count_stalls(plain.after)
        assert result.copies <= plain.copies
        assert image_bytes(result.after) <= image_bytes(plain.after)
        assert ra.write(ra.replay(fn, result.trace)) == result.mir()
        saved += count_stalls(plain.after) - count_stalls(result.after)
    assert saved > 0


def test_the_reported_counts_are_the_codes():
    fn = ra.load("nbody", "gfx1030")
    plain, result = ra.run("greedy", fn), ra.run("greedy,amdgpu-regbanks-reassign", fn)
    (counted,) = result.trace.of(StallsCounted)
    assert counted.before == count_stalls(plain.after, plain.assignment)
    assert counted.after == count_stalls(result.after, result.assignment) < counted.before


@pytest.mark.llvm
def test_the_output_becomes_assembly():
    assert "s_endpgm" in oracle.assembly(ra.allocate(ra.load("nbody", "gfx1030"), banks=True).after)
