"""Faults and surprises that people have reported in LLVM's spill code, each in a small kernel."""

import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.verify.checker import find_faults


def llvms_allocation(fn):
    passes = "-start-before=greedy", "-stop-after=virtregrewriter,2"
    return ra.parse(llvm.llc(ra.write(fn), *passes).stdout)


def opcodes(block):
    return [each.opcode.name for each in block.instructions]


# Spill code placed before EXEC is restored: llvm-project pull requests 111496 and 117544.

JOIN = """
bb.0:
  S_NOP 0, implicit-def %a:sgpr_256, implicit-def %b:sgpr_128, implicit-def %c:sreg_64
  S_NOP 0, implicit-def %d:sreg_64, implicit-def %v:vreg_128, implicit-def %w:vreg_128
  %mask:sreg_64 = {mask}
  S_NOP 0, implicit-def %taken:sreg_64
  S_NOP 0, implicit %a, implicit %b, implicit %c, implicit %d, implicit %taken
  $exec = S_MOV_B64_term %taken
  S_CBRANCH_EXECZ %bb.2, implicit $exec
bb.1:
  S_NOP 1, implicit %v, implicit %w, implicit %a, implicit %b, implicit %c, implicit %d
bb.2:
  $exec = S_OR_B64 $exec, %mask, implicit-def dead $scc
  S_NOP 2, implicit-def %x:vreg_256
  S_NOP 2, implicit %x
bb.3:
  S_NOP 3, implicit %v
  S_NOP 3, implicit %w, implicit %a, implicit %b, implicit %c, implicit %d
  S_ENDPGM 0
"""
RELOADED, RECOMPUTED = "COPY $exec", "S_MOV_B64 -1"


def join(mask, text=JOIN):
    """The join block needs scalar code to get its mask, and vector code to make room for %x."""
    return ra.with_budget(ra.parse(text.format(mask=mask), "gfx906"), vgprs=13, sgprs=20)


@pytest.mark.parametrize("mask", [RELOADED, RECOMPUTED])
def test_vector_spill_code_waits_until_exec_is_restored(mask):
    result = ra.allocate(join(mask))
    assert not opcodes(result.after.blocks[2])[0].startswith(("S_OR_", "SI_SPILL_V"))
    assert find_faults(result.before, result.after) == []


def test_a_store_before_the_restore_misses_the_lanes_that_were_off():
    result = ra.allocate(join(RELOADED, JOIN.replace("bb.3:\n", "")))
    names = opcodes(result.after.blocks[2])
    restore = names.index("S_OR_B64")
    assert names[restore + 1] == "SI_SPILL_V128_SAVE"
    assert find_faults(result.before, result.after) == []

    early = result.after.copy()
    code = early.blocks[2].instructions
    code.insert(0, code.pop(restore + 1))
    (fault,) = find_faults(result.before, early)
    assert fault.kind == "exec"
    assert "restored EXEC" in str(fault)


@pytest.mark.llvm
@pytest.mark.parametrize(("mask", "expected"), [(RELOADED, []), (RECOMPUTED, ["exec"])])
def test_llvm_22_still_spills_too_early_behind_a_recomputed_mask(mask, expected):
    fn = join(mask)
    assert [fault.kind for fault in find_faults(fn, llvms_allocation(fn))] == expected


# A whole-tuple spill over a partly live slot: llvm-project pull request 225220.

DESCRIPTOR = """
bb.0:
  S_NOP 0, implicit-def %descriptor:sgpr_128
  S_NOP 1, implicit-def %first:sgpr_512, implicit-def $vcc
  S_NOP 1, implicit %first, implicit $vcc
bb.1:
  S_NOP 2, implicit-def %descriptor.sub2
  S_NOP 2, implicit %descriptor.sub2
  S_NOP 3, implicit-def %second:sgpr_512, implicit-def $vcc
  S_NOP 3, implicit %second, implicit $vcc
  S_CBRANCH_SCC1 %bb.1, implicit undef $scc
bb.2:
  S_NOP 4, implicit %descriptor
  S_ENDPGM 0
"""


def descriptor():
    """The loop wants one word of the tuple, while the other three wait in the same slot."""
    return ra.with_budget(ra.parse(DESCRIPTOR, "gfx906"), sgprs=20)


def test_a_piece_is_stored_whole_only_if_it_holds_every_live_word():
    result = ra.run("greedy,virtregrewriter", descriptor())
    assert find_faults(result.before, result.after) == []

    # Without its reload the piece holds just the word that the loop writes, as in the report.
    partial = result.after.copy()
    loop = partial.blocks[1]
    assert opcodes(loop).index("SI_SPILL_S128_RESTORE") < opcodes(loop).index("SI_SPILL_S128_SAVE")
    del loop.instructions[opcodes(loop).index("SI_SPILL_S128_RESTORE")]
    (fault,) = find_faults(result.before, partial)
    assert (fault.kind, fault.block, fault.word) == ("value", 2, 0)
    assert fault.expected.startswith("%descriptor.sub0")


def test_the_words_survive_in_lanes_too():
    result = ra.allocate(descriptor())
    assert "SI_SPILL_S32_TO_VGPR" in opcodes(result.after.blocks[1])
    assert find_faults(result.before, result.after) == []


@pytest.mark.llvm
def test_llvm_22_keeps_the_words_of_this_descriptor():
    assert find_faults(descriptor(), llvms_allocation(descriptor())) == []


# The same value reloaded into the same register: llvm-project issue 135639.

NEARBY_USES = """
bb.0:
  S_NOP 0, implicit-def %v:vreg_128
  S_NOP 1, implicit-def %first:vreg_384
  S_NOP 1, implicit %first
bb.1:
  S_NOP 2, implicit %v
  S_NOP 3, implicit-def %second:vreg_384
  S_NOP 3, implicit %second
  S_NOP 4, implicit %v
bb.2:
  S_NOP 5, implicit %v
  S_ENDPGM 0
"""


@pytest.mark.parametrize(
    "allocate",
    [lambda fn: ra.allocate(fn).after, pytest.param(llvms_allocation, marks=pytest.mark.llvm)],
    ids=["ours", "llvm"],
)
def test_a_register_is_refilled_with_the_value_that_it_holds(allocate):
    before = ra.with_budget(ra.parse(NEARBY_USES, "gfx906"), vgprs=12)
    after = allocate(before)
    assert find_faults(before, after) == []
    needed = []
    for block in after.blocks:
        for at, name in enumerate(opcodes(block)):
            if name == "SI_SPILL_V128_RESTORE":
                without = after.copy()
                del without.blocks[block.index].instructions[at]
                needed.append(bool(find_faults(before, without)))
    assert needed == [True, True, False]
