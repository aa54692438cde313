from itertools import groupby
from random import Random

import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.cli import main
from amdgpu_ra.ir.files import bundled
from amdgpu_ra.passes.clauses import ClauseFormed, OccupancyLowered
from amdgpu_ra.passes.clauses_finder import LoadJoined, LoadRefused, Obstacle
from amdgpu_ra.passes.job import CLAUSE_FORMS
from amdgpu_ra.verify.checker import find_faults
from tests.generator import generate
from tests.helpers import ids, opcodes, places
from tools import oracle

PASS = "si-form-memory-clauses"
UNCLAUSED = [
    tuple(path.name.split(".")[:2])
    for path in sorted((bundled("data") / "mir").glob("*.unclaused.mir.gz"))
]
START = "%p:vreg_64 = COPY $vgpr0_vgpr1\n%s:sreg_64 = COPY $sgpr4_sgpr5\n"
FIRST = "%a:vreg_64 = GLOBAL_LOAD_DWORDX2 %p, 0, 0\n"


def loads(number, width=1):
    of_class, suffix = {1: ("vgpr_32", ""), 4: ("vreg_128", "X4")}[width]
    lines = [f"%r{n}:{of_class} = GLOBAL_LOAD_DWORD{suffix} %p, {n * 16}, 0" for n in range(number)]
    return "\n".join([START, *lines, "S_ENDPGM 0"])


def lengths(result):
    return [len(each.loads) for each in result.trace.of(ClauseFormed)]


def shape(fn, name):
    """The opcodes, with each run of KILLs as a set: LLVM's order for those is a hash table's."""
    found = [fn.info.get("occupancy")]
    for code, run in groupby(fn.instructions(), key=lambda each: each.opcode.name):
        kills = {frozenset((name(op.reg), op.sub, op.flags) for op in each.regs) for each in run}
        found.append(kills if code == "KILL" else code)
    return found


def assert_as_llvm(fn):
    text = ra.write(fn)
    theirs = ra.parse(llvm.llc(text, f"-run-pass={PASS}").stdout)
    ours = ra.run(PASS, ra.parse(text)).after
    by_number = shape(ours, lambda reg: str(getattr(reg, "number", reg.name)))
    assert by_number == shape(theirs, lambda reg: reg.name)


@pytest.mark.llvm
@pytest.mark.parametrize("kernel", UNCLAUSED, ids=ids)
def test_kills_are_llvms(kernel):
    assert_as_llvm(ra.load(f"{kernel[0]}.unclaused", kernel[1]))


@pytest.mark.llvm
@pytest.mark.parametrize("name", ["stencil", "image_filter", "half_dot"])
def test_kills_sit_among_debug_values_as_llvms_do(name):
    assert_as_llvm(with_debug_values(ra.load(f"{name}.unclaused"), Random(1)))


@pytest.mark.llvm
@pytest.mark.parametrize("name", ["saxpy", "stencil", "image_filter", "nbody", "saxpy_debug"])
def test_bundles_are_allocated_and_become_assembly(name):
    fn = ra.load(f"{name}.unclaused", "gfx906")
    bundled_up = ra.run(PASS, fn, clauses="bundle").after
    assert "BUNDLE" in opcodes(bundled_up)
    llvm.llc(ra.write(bundled_up), "-run-pass=none", "-verify-machineinstrs")
    result = ra.allocate(fn, clauses="bundle")
    assert find_faults(bundled_up, result.after) == []
    assert "s_endpgm" in oracle.assembly(result.after)


@pytest.mark.parametrize("form", CLAUSE_FORMS)
def test_either_form_keeps_results_off_the_addresses(form):
    fn = ra.load("clause_replay")
    bare, result = places(ra.allocate(fn)), ra.allocate(fn, clauses=form)
    assert bare["x"] == bare["at_x"]
    assert len({places(result)[name] for name in ("x", "y", "at_x", "at_y")}) == 4
    assert ra.write(ra.replay(result.before, result.trace)) == result.mir()


@pytest.mark.parametrize(
    ("line", "obstacle"),
    [
        ("GLOBAL_STORE_DWORDX2 %p, %p, 0, 0", Obstacle.NOT_A_LOAD),
        ("%b:vgpr_32 = GLOBAL_ATOMIC_ADD_RTN %p, %p.sub0, 0, 1", Obstacle.NOT_A_LOAD),
        ("%b:sreg_32_xm0_xexec = S_LOAD_DWORD_IMM %s, 0, 0", Obstacle.KIND),
        ("%b:vgpr_32 = GLOBAL_LOAD_DWORD %a, 0, 0", Obstacle.READS_RESULT),
        ("%p:vreg_64 = GLOBAL_LOAD_DWORDX2 %p, 8, 0", Obstacle.OWN_INPUT),
        ("%p:vreg_64 = GLOBAL_LOAD_DWORDX2 $vgpr2_vgpr3, 8, 0", Obstacle.WRITES_INPUT),
        ("%b:vgpr_32 = GLOBAL_LOAD_SHORT_D16 %p, 8, 0, $vgpr2", Obstacle.TIED),
    ],
)
def test_what_ends_a_clause(line, obstacle):
    result = ra.run(PASS, ra.parse(f"{START}{FIRST}{line}\nS_ENDPGM 0"))
    refusal = result.trace.of(LoadRefused)[0]
    assert (refusal.obstacle, refusal.length, lengths(result)) == (obstacle, 1, [])


def test_a_long_run_is_cut():
    fn = ra.parse(loads(17))
    result = ra.run(PASS, fn)
    assert lengths(result) == [15, 2]
    assert result.trace.of(LoadRefused)[0].obstacle is Obstacle.LENGTH
    fn.attributes["amdgpu-max-memory-clause"] = "8"
    assert lengths(ra.run(PASS, fn)) == [8, 8]


def test_a_clause_takes_at_most_half_the_registers():
    trace = ra.run(PASS, ra.with_budget(ra.parse(loads(4)), vgprs=10)).trace
    assert [each.need.vgprs for each in trace.of(LoadJoined)[:3]] == [3, 4, 5]
    refusal = trace.of(LoadRefused)[0]
    assert refusal.obstacle is Obstacle.VGPR_PRESSURE
    assert (refusal.need.vgprs, refusal.limits.vgprs) == (6, 5)


def test_only_a_memory_bound_function_gives_up_waves():
    fn = ra.with_budget(ra.parse(loads(7, width=4)), workgroup=256)
    refusal = ra.run(PASS, fn).trace.of(LoadRefused)[0]
    assert (refusal.obstacle, refusal.length, refusal.need.waves) == (Obstacle.OCCUPANCY, 5, 9)
    fn.fields["machineFunctionInfo"] = fn.info | {"memoryBound": "true"}
    result = ra.run(PASS, fn)
    assert lengths(result) == [7]
    assert result.trace.of(OccupancyLowered) == [OccupancyLowered(10, 8)]
    assert result.after.planned_waves == 8


@pytest.mark.parametrize(("mcpu", "mattr"), [("gfx1030", ""), ("gfx906", "-xnack")])
def test_no_clauses_without_xnack(mcpu, mattr):
    fn = ra.parse(loads(2), mcpu, mattr=mattr)
    assert ra.run(PASS, fn).after.body() == fn.body()


def test_marks_name_exactly_the_lanes():
    fn = ra.parse("""
        %two:vreg_128 = COPY $vgpr0_vgpr1_vgpr2_vgpr3
        undef %r.sub0:vreg_96 = GLOBAL_LOAD_DWORD %two.sub0_sub1, 0, 0
        %r.sub2 = GLOBAL_LOAD_DWORD %two.sub0_sub1, 4, 0
        S_ENDPGM 0, implicit %r.sub0, implicit %r.sub2, implicit %two.sub2_sub3
    """)
    assert "KILL %two.sub0_sub1\n" in ra.run(PASS, fn).after.body()
    header = list(ra.run(PASS, fn, clauses="bundle").after.instructions())[1].members[0]
    assert header.text() == (
        "undef early-clobber %r.sub0, undef early-clobber %r.sub2 = BUNDLE %two.sub0_sub1"
        ", implicit $exec"
    )


def test_debug_values_move_behind_a_bundle(capsys):
    assert main(["run", PASS, "clause_debug", "--clauses=bundle"]) == 0
    after = ra.parse(capsys.readouterr().out)
    assert " ".join(opcodes(after)) == "COPY BUNDLE DBG_VALUE BUNDLE DBG_VALUE DBG_VALUE S_ENDPGM"
    assert [len(each.members) - 1 for each in after.instructions() if each.members] == [2, 3]


@pytest.mark.parametrize("form", CLAUSE_FORMS)
def test_the_old_bug_lets_debug_values_end_a_clause(form):
    fn, faulty = ra.load("clause_debug"), ra.Policies(clause_skips=lambda instruction: False)
    assert lengths(ra.run(PASS, fn, clauses=form)) == [2, 3]
    assert lengths(ra.run(PASS, fn, faulty, clauses=form)) == [2]


def test_an_unknown_form_is_refused():
    with pytest.raises(ra.Error, match="'kill' or 'bundle'"):
        ra.run(PASS, ra.load("clause_replay"), clauses="glue")


def with_debug_values(fn, random):
    """A copy with debug values of any register all over, even where that register is dead."""
    new, regs = fn.copy(), list(fn.classes)
    (sample,) = ra.parse("DBG_VALUE $vgpr0, 0, 0").instructions()
    number = 1_000_000
    for block in new.blocks:
        for at in reversed(range(len(block.instructions))):
            if random.random() < 0.5 and not block.instructions[at - 1].opcode.is_terminator:
                operands = sample.regs[0].with_reg(random.choice(regs)), *sample.operands[1:]
                number += 1
                block.instructions.insert(at, type(sample)(number, sample.opcode, operands))
    return new


def without_debug_values(fn):
    return [each.text() for each in fn.instructions() if not each.opcode.is_debug]


@pytest.mark.parametrize("form", CLAUSE_FORMS)
def test_debug_values_change_no_clause_register_or_spill(form):
    functions = [generate(seed).function() for seed in range(30)]
    functions += [ra.load(f"{name}.unclaused") for name in ("stencil", "image_filter", "half_dot")]
    functions += [ra.with_budget(ra.load("nbody.unclaused"), vgprs=20)]
    clauses = spills = 0
    for seed, fn in enumerate(functions):
        plain = ra.allocate(fn, clauses=form)
        noisy = ra.allocate(with_debug_values(fn, Random(seed)), clauses=form)
        assert lengths(noisy) == lengths(plain)
        assert without_debug_values(noisy.after) == without_debug_values(plain.after)
        assert ra.write(ra.replay(noisy.before, noisy.trace)) == noisy.mir()
        clauses, spills = clauses + len(lengths(plain)), spills + plain.spills
    assert clauses
    assert spills
