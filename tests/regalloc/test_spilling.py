"""Each of the spiller's savings, on a function small enough to work by hand."""

import re

import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.explain.difference import first_difference
from amdgpu_ra.passes.slot_colouring import SlotsColoured
from amdgpu_ra.pipeline import ALLOCATE
from amdgpu_ra.regalloc.policies import never_split
from amdgpu_ra.regalloc.spill import events
from amdgpu_ra.trace import ClassChanged
from amdgpu_ra.verify.checker import find_faults
from tools import oracle

BUDGETS = {
    "one_wait": 3,
    "constant_wait": 3,
    "three_blocks": 3,
    "two_crowds": 3,
    "nearby_uses": 3,
    "rare_path": 3,
    "two_waits": 3,
    "divergent_join": 2,
}


def allocated(name, **rules):
    return ra.allocate(ra.load(name), vgprs=BUDGETS[name], policies=ra.Policies(**rules))


def opcodes(fn, block=0):
    return [each.opcode.name for each in fn.blocks[block].instructions]


def coloured():
    return ra.run([*ALLOCATE, "stack-slot-coloring"], ra.with_budget(ra.load("two_waits"), vgprs=3))


@pytest.mark.parametrize("name", BUDGETS)
def test_spilling_keeps_every_value(name):
    result = allocated(name)
    assert result.trace.of(events.Spilled)
    assert find_faults(result.before, result.after) == []


@pytest.mark.llvm
@pytest.mark.parametrize("name", BUDGETS)
def test_the_spill_code_is_llvms(name):
    result = allocated(name)
    assert first_difference(result.after, oracle.allocated(result.before)) is None


def test_a_constant_is_computed_again_unless_that_is_forbidden():
    result = allocated("constant_wait")
    assert (len(result.trace.of(events.Rematerialized)), result.spills) == (1, 0)
    assert len(opcodes(result.after)) == len(opcodes(result.before))
    assert allocated("constant_wait", may_rematerialize=lambda reg: False).spills == 2


def test_copies_fold_into_a_store_and_a_reload():
    result = allocated("three_blocks")
    accesses = result.trace.of(events.SlotAccessed)
    assert [(each.is_store, each.folded) for each in accesses] == [(True, True), (False, True)]
    assert result.copies == 0


def test_a_snippet_is_spilled_with_its_sibling():
    result = allocated("nearby_uses")
    (snippet,) = result.trace.of(events.Spilled)[-1].snippets
    assert snippet not in result.assignment
    assert result.copies == 0


def test_a_store_hoisted_in_its_block_makes_a_later_one_needless():
    result = allocated("two_crowds")
    assert result.trace.of(events.StoreHoistedInBlock)
    assert len(result.trace.of(events.StoreDropped)) == 1
    assert [at for at, name in enumerate(opcodes(result.after)) if "SAVE" in name] == [1]


def test_a_store_is_hoisted_out_of_a_loop():
    result = allocated("rare_path")
    (hoisted,) = result.trace.of(events.StoresHoisted)
    assert (hoisted.blocks, hoisted.old_cost, hoisted.new_cost) == ((0,), pytest.approx(2), 1)
    assert result.tallies["stores"] == (1, 1)


def test_slots_that_are_never_live_together_are_shared():
    result = coloured()
    (event,) = result.trace.of(SlotsColoured)
    assert (event.places, event.bytes_before, event.bytes_after) == ({0: 0, 1: 0}, 8, 4)
    assert find_faults(result.before, result.after) == []


@pytest.mark.llvm
def test_shared_slots_take_the_scratch_of_a_whole_run_of_llc():
    result = coloured()
    assembly = llvm.llc(ra.write(result.before), "-start-before=greedy").stdout
    assert int(re.search(r"ScratchSize: (\d+)", assembly)[1]) == result.scratch_bytes


def test_agprs_take_the_overflow_by_either_route():
    fn = ra.load("one_wait", "gfx908")
    widened = ra.allocate(fn, vgprs=4)
    moved = ra.allocate(fn, vgprs=4, policies=ra.Policies(may_split=never_split))
    assert (widened.agprs, widened.scratch_bytes, widened.spills) == (1, 0, 0)
    assert (moved.agprs, moved.scratch_bytes, moved.spills) == (1, 0, 2)


@pytest.mark.llvm
@pytest.mark.parametrize("rules", [{}, {"may_split": never_split}], ids=["widened", "moved"])
def test_llc_turns_either_route_into_agpr_moves(rules):
    result = ra.allocate(ra.load("one_wait", "gfx908"), vgprs=4, policies=ra.Policies(**rules))
    moves = re.findall(r"v_accvgpr_[a-z]+|buffer_(?:load|store)", oracle.assembly(result.after))
    assert moves == ["v_accvgpr_write", "v_accvgpr_read"]


def test_a_reload_above_the_exec_restore_misses_the_inactive_lanes():
    result = allocated("divergent_join")
    expected = ra.simulate(result.before).outputs[0].tolist()
    assert ra.simulate(result.after).outputs[0].tolist() == expected

    early = result.after.copy()
    code = early.blocks[2].instructions
    code[0], code[1] = code[1], code[0]
    got = ra.simulate(early).outputs[0].tolist()
    assert [lane for lane in range(64) if got[lane] == expected[lane]] == [0, 1]
    assert [fault.kind for fault in find_faults(result.before, early)] == ["exec"]


def test_a_copy_with_a_physical_register_keeps_a_spilled_scalar_out_of_exec():
    text = """
        %0:sreg_64 = COPY $sgpr4_sgpr5
        S_NOP 0, csr_amdgpu_noregs
        $sgpr8_sgpr9 = COPY %0
        S_ENDPGM 0, implicit $sgpr8_sgpr9
    """
    result = ra.allocate(ra.parse(text))
    assert [each.new.name for each in result.trace.of(ClassChanged)] == ["sreg_64_xexec"]
    assert find_faults(result.before, result.after) == []
