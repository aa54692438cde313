import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.explain.difference import first_difference
from amdgpu_ra.passes.nsa import Classified, GaveUp, MadeContiguous, RunSearched, Setback, Status
from amdgpu_ra.passes.nsa_shrink import NotShrunk, Shrunk, nsa_bytes, sequential_form
from amdgpu_ra.passes.reassigning import Barred, CeilingSet, Pin
from amdgpu_ra.pipeline import ALLOCATE
from amdgpu_ra.target.opcodes import opcode
from amdgpu_ra.target.tables import opcode_table
from amdgpu_ra.verify.checker import find_faults
from tests.helpers import opcodes, places
from tests.passes.images import image_bytes, image_kernel, image_load
from tools import oracle

GPUS = ("gfx1010", "gfx1030", "gfx1100")
PASSES = "greedy,amdgpu-nsa-reassign,virtregrewriter,si-shrink-instructions"
WITHOUT_NSA = [name for name in ALLOCATE if name != "amdgpu-nsa-reassign"]
X_AND_Y = "%x:vgpr_32 = V_AND_B32_e32 7, $vgpr0\n%y:vgpr_32 = V_XOR_B32_e32 7, %x"


def example(name, **budget):
    return ra.with_budget(ra.load(name, "gfx1030"), **budget)


def run(*lines, **budget):
    fn = ra.parse("\n".join([*lines, "S_ENDPGM 0"]), "gfx1030")
    return ra.run(PASSES, ra.with_budget(fn, **budget))


def setbacks(result):
    return [each.setback for each in result.trace.of(GaveUp)]


def test_addresses_move_into_a_run_and_shrink():
    result = ra.run(PASSES, example("nsa_run"))
    (moved,), (shrunk,) = result.trace.of(MadeContiguous), result.trace.of(Shrunk)
    assert [each.short for each in moved.old] == ["v1", "v2", "v0"]
    assert (shrunk.address.short, shrunk.old_bytes, shrunk.new_bytes) == ("v[0:2]", 12, 8)
    assert moved.bytes_saved == 4
    assert "IMAGE_LOAD_V1_V3_gfx10" in opcodes(result.after)
    assert ra.write(ra.replay(result.before, result.trace)) == result.mir()


def test_a_move_that_breaks_another_run_is_undone():
    fn = example("nsa_rollback")
    result = ra.run(PASSES, fn)
    (gave_up,) = result.trace.of(GaveUp)
    assert gave_up.setback is Setback.CONFLICT
    assert [each.regs[0].reg.name for each in gave_up.broken] == ["here"]
    assert places(result) == places(ra.run("greedy", fn))
    assert len(result.trace.of(Shrunk)) == len(result.trace.of(NotShrunk)) == 1
    assert result.runs[-1].disagreements() == []


@pytest.mark.parametrize(
    ("before", "address", "after", "pin"),
    [
        ("", "$vgpr5", "", Pin.PHYSICAL),
        ("%w:vreg_64 = COPY $vgpr6_vgpr7", "%w.sub1", "", Pin.TUPLE),
        ("%c:vgpr_32 = COPY $vgpr5", "%c", "", Pin.COPIED_IN),
        ("", "%y", "$vgpr5 = COPY %y", Pin.COPIED_OUT),
        ("", "%y", "S_NOP 0, implicit %y", Pin.IMPLICIT_USE),
    ],
)
def test_why_an_instruction_is_fixed(before, address, after, pin):
    (found,) = run(X_AND_Y, before, image_load("%t", address, "%x"), after).trace.of(Classified)
    assert (found.status, found.pin, str(found.pinned)) == (Status.FIXED, pin, address)


def test_a_register_cannot_follow_itself():
    assert setbacks(run(X_AND_Y, image_load("%t", "%x", "%x"))) == [Setback.REPEATED]


def test_the_search_says_what_blocked_each_run():
    result = run(X_AND_Y, image_load("%t", "%y", "%x"), "S_NOP 0, implicit $vgpr1", vgprs=3)
    (search,) = result.trace.of(RunSearched)
    assert [(each.start.short, each.register.short) for each in search.failures] == [
        ("v0", "v1"),
        ("v1", "v1"),
    ]
    assert (search.found, search.ceiling, setbacks(result)) == (None, 3, [Setback.NO_RUN])


def crowded(free, convention="amdgpu_kernel", waves="0"):
    """All VGPRs below `free` are taken but v0 and v2, so the only runs start at `free`."""
    held = ", ".join(f"$vgpr{n}" for n in range(free) if n not in (0, 2))
    body = [f"liveins: $vgpr0, {held}", X_AND_Y, image_load("%t", "%y", "%x")]
    body += [f"S_ENDPGM 0, implicit {held.replace(', ', ', implicit ')}"]
    lines = "".join(f"    {line}\n" for line in "\n".join(body).splitlines())
    return ra.parse(
        f"--- |\n  define {convention} void @f() {{ ret void }}\n...\n---\nname: f\n"
        f"machineFunctionInfo:\n  occupancy: {waves}\nbody: |\n  bb.0:\n{lines}",
        "gfx1030",
    )


@pytest.mark.parametrize("planned", ["16", "8"])
def test_a_run_never_costs_a_wave(planned):
    assert setbacks(ra.run(PASSES, crowded(62, waves=planned))) == []
    result = ra.run(PASSES, crowded(63, waves=planned))
    assert result.trace.of(CeilingSet) == [CeilingSet(64, 128, 16)]
    assert setbacks(result) == [Setback.NO_RUN]


def test_a_run_avoids_unused_callee_saved_registers():
    (search,) = ra.run(PASSES, crowded(40, "ccc")).trace.of(RunSearched)
    assert search.failures[-1].obstacle is Barred.CALLEE_SAVED
    assert search.found[0].short == "v48"


def test_a_move_does_not_lengthen_fixed_instructions():
    fixed = [image_load(f"%t{n}", "%x", "%y") for n in range(2)]
    result = run(
        X_AND_Y,
        "%z:vgpr_32 = V_XOR_B32_e32 3, %x",
        *fixed,
        image_load("%t", "%z", "%x"),
        "S_NOP 0, implicit %y",
    )
    assert setbacks(result) == [Setback.COSTLIER]
    assert len(result.trace.of(Shrunk)) == 2


def any_range(allocation, reg):
    return True


def into_the_map_only(allocation, clone, register):
    allocation.register_map[clone] = register


def test_the_split_product_rule_alone_keeps_a_reload_nsa():
    fn = example("nsa_reload", vgprs=4)
    result = ra.run(PASSES, fn)
    assert [each.pin for each in result.trace.of(Classified)] == [Pin.SPLIT_PRODUCT]
    assert not result.trace.of(Shrunk)
    assert ra.run(PASSES, fn, ra.Policies(may_reassign=any_range)).trace.of(Shrunk)


class TestACloneThatMissesTheMatrix:
    """LLVM's bug 48911."""

    def test_the_map_and_the_matrix_disagree(self):
        faulty = ra.Policies(enter_clone=into_the_map_only)
        (run,) = ra.run("greedy", example("nsa_clone", vgprs=4), faulty).runs
        (disagreement,) = run.disagreements()
        assert disagreement.endswith("but the matrix does not")

    def test_unassigning_the_clone_fails(self):
        faulty = ra.Policies(enter_clone=into_the_map_only, may_reassign=any_range)
        with pytest.raises(LookupError, match="the matrix does not have"):
            ra.allocate(example("nsa_clone", vgprs=4), policies=faulty)

    def test_the_workaround_leaves_the_clone_alone(self):
        workaround = ra.Policies(enter_clone=into_the_map_only)
        result = ra.allocate(example("nsa_clone", vgprs=4), policies=workaround)
        assert not result.trace.of(MadeContiguous)
        assert find_faults(result.before, result.after) == []

    def test_the_repair_needs_no_workaround(self):
        repair = ra.Policies(may_reassign=any_range)
        result = ra.allocate(example("nsa_clone", vgprs=4), policies=repair)
        assert len(result.trace.of(MadeContiguous)) == 2
        assert result.runs[-1].disagreements() == []
        assert find_faults(result.before, result.after) == []


def test_sizes():
    assert [nsa_bytes(count) for count in (2, 5, 6, 9, 10, 13)] == [12, 12, 16, 16, 20, 20]


def test_every_nsa_opcode_has_a_twin_as_wide_as_its_addresses():
    gpu = ra.gpu("gfx1030")
    for nsa in (opcode(line.split()[0]) for line in opcode_table()[0] if "_nsa_" in line):
        twin, places = sequential_form(nsa)
        width = sum(nsa.operand_class(at, gpu).width for at in range(places.start, places.stop))
        assert twin.operand_class(places.start, gpu).width == width, nsa


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", GPUS)
def test_registers_and_encodings_are_llvms(mcpu):
    changed = 0
    for seed in range(8):
        result = ra.allocate(image_kernel(seed, mcpu))
        assert first_difference(result.after, oracle.allocated(result.before)) is None
        theirs = llvm.llc(result.mir(), "-run-pass=si-shrink-instructions").stdout
        ours = ra.run("si-shrink-instructions", result.after).after
        assert first_difference(ours, ra.parse(theirs)) is None
        changed += any(each.old != each.new for each in result.trace.of(MadeContiguous))
    assert changed >= 5


def test_it_keeps_the_code_right_and_never_costs_waves_or_bytes():
    saved = 0
    for seed in range(60):
        fn = image_kernel(seed, GPUS[seed % 3])
        plain, result = ra.run(WITHOUT_NSA, fn), ra.allocate(fn)
        assert find_faults(fn, result.after) == []
        assert result.runs[-1].disagreements() == []
        assert result.occupancy.waves >= plain.occupancy.waves
        assert image_bytes(result.after) <= image_bytes(plain.after)
        assert ra.write(ra.replay(fn, result.trace)) == result.mir()
        saved += image_bytes(plain.after) - image_bytes(result.after)
    assert saved > 0


@pytest.mark.llvm
@pytest.mark.parametrize("name", ["nsa_run", "nsa_rollback", "nsa_reload", "nsa_clone"])
def test_the_examples_go_as_in_llvm_and_become_assembly(name):
    result = ra.allocate(example(name, vgprs=4))
    assert first_difference(result.after, oracle.allocated(result.before)) is None
    assert "s_endpgm" in oracle.assembly(result.after)
