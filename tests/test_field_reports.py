"""What people have publicly run into with LLVM's allocator, each as a small input.

Elsewhere: both spellings of wave32's VCC are in ir/test_reader.py, a waterfall loop on an AV
descriptor in passes/test_waterfall.py, and faults in spill code in test_field_reports_spilling.py.
"""

from itertools import product

import pytest

import amdgpu_ra as ra
from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.target.opcodes import opcode
from tests.explain.small import causes, crowd, explained, scalar_loads, words
from tests.passes.images import image_load


@pytest.mark.llvm
def test_llc_is_asked_about_the_same_mir_and_a_straight_compile_is_said_to_differ():
    said = words(ra.explain(ra.allocate(crowd(12), vgprs=8), advise=False))
    assert "llc gives the same code for the same MIR" in said
    assert "a compile straight from source, can differ" in said


def test_the_default_work_group_is_blamed_for_a_budget_of_64():
    found = explained(crowd(80), advise=True)
    assert "64 VGPRs, set by a work-group size of up to 1024 (the default)" in words(found)
    assert "With workgroup=512 it does not spill" in words(found)
    assert "does not spill" in words(explained(crowd(80), workgroup=256))


def test_spills_in_loops_are_told_apart_and_two_runs_compared():
    cold, hot = (ra.allocate(crowd(12, loop=loop), vgprs=8) for loop in (False, True))
    assert "none of them in loops" in words(ra.explain(cold, False, False))
    found = ra.explain(hot, False, False)
    assert {each.loop_depth for each in found.facts.spills} == {1}
    assert "LLVM 22" in words(found)
    compared = words(ra.compare(ra.allocate(crowd(12, loop=True)), hot))
    loops = found.facts.figures.spills_in_loops
    assert f"stores and reloads in loops 0 {loops} +{loops}" in compared
    assert "First different decision" in compared
    assert "are the same code" in words(ra.compare(hot, hot.after))


def test_copies_to_agprs_are_reported_where_no_spill_is():
    fn = crowd(12, mcpu="gfx90a")
    found = explained(fn, vgprs=8, agprs=16)
    assert found.facts.figures.spills == 0 < found.facts.figures.agpr_copies
    assert "to or from AGPRs" in found.data()["summary"]
    assert list(ra.sweep(fn).table().index) == [f"waves={n}" for n in range(4, 9)]


def test_the_order_of_instructions_and_not_the_allocator_costs_the_waves():
    early, late = (explained(crowd(40, early=each)) for each in (True, False))
    assert (early.facts.demand.vector.peak, late.facts.demand.vector.peak) == (43, 4)
    assert (early.facts.figures.waves, late.facts.figures.waves) == (5, 10)
    assert "The allocator added none" in words(early)


def test_running_out_names_the_instruction_the_budget_and_a_cure():
    with pytest.raises(ra.OutOfRegistersError) as caught:
        ra.allocate(crowd(4), vgprs=2)
    for subject in (caught.value, caught.value.partial):
        said = words(ra.explain(subject, llc=False))
        assert "could not be allocated" in said
        assert "no VGPRs left for %" in said
        assert 'the budget is 2, set by "amdgpu-num-vgpr"' in said
        assert "With vgprs=7 it allocates, and does not spill" in said


def test_a_debug_value_after_every_instruction_changes_nothing():
    plain, noisy = crowd(12), crowd(12)
    code = noisy.blocks[0].instructions
    for at in reversed(range(1, len(code) - 2)):
        value = code[at - 1].regs[0].with_flags(drop=~0)
        code.insert(at, Instruction(1000 + at, opcode("DBG_VALUE"), [value, "0"]))
    one, other = (explained(each, vgprs=8) for each in (plain, noisy))
    assert one.facts.spills
    assert one.data() == other.data()
    assert "are the same code" in words(ra.compare(one.facts.result, other.facts.result))


def test_a_clause_of_wide_scalar_loads_is_blamed_and_tried_without():
    found = explained(scalar_loads(), advise=True, sgprs=40)
    assert causes(found) == {"CLAUSE"}
    assert "38 dwords at row" in words(found)
    assert "Without soft clauses the peak would be 34" in words(found)
    assert "With no clauses it does not spill" in words(found)


def test_a_blur_with_shared_coordinates_needs_six_registers_for_them():
    lines = [f"%{a}{n}:vgpr_32 = V_ADD_U32_e32 {n}, undef $vgpr0" for a in "xy" for n in range(3)]
    for x, y in product(range(3), repeat=2):
        lines += [image_load(f"%p{x}{y}", f"%x{x}", f"%y{y}"), f"S_NOP 0, implicit %p{x}{y}"]
    found = explained(ra.parse("\n".join([*lines, "S_ENDPGM 0"]), "gfx1030"))
    assert found.facts.demand.vector.peak == 2 * 3 + 1
    loads = [each.regs for each in found.facts.result.after.instructions() if each.has("mimg")]
    contiguous = sum(regs[2].reg.index == regs[1].reg.index + 1 for regs in loads)
    assert 1 <= contiguous <= 3  # Each x has only one next register.
