"""Small allocations written by hand, right and wrong."""

import ast
from pathlib import Path

import pytest

import amdgpu_ra as ra
from amdgpu_ra.target.registers import register
from amdgpu_ra.verify import checker
from amdgpu_ra.verify.checker import MAX_FAULTS, find_faults

X = "implicit $exec"
SCC = "implicit-def dead $scc"


def function(text, mcpu="gfx906", slots=()):
    lines = (line.strip() for line in text.replace(";", "\n").splitlines())
    body = "\n".join(line if line.startswith("bb.") else f"  {line}" for line in lines if line)
    body = body if body.startswith("bb.") else f"bb.0:\n{body}"
    whole = ra.write(ra.parse("bb.0:\n  S_ENDPGM 0", mcpu)).partition("body:")[0]
    stack = "".join(
        f"  - {{ id: {at}, type: spill-slot, size: {size}, alignment: 4 }}\n"
        for at, size in enumerate(slots)
    )
    indented = "".join(f"  {line}\n" for line in f"{body}\n  S_ENDPGM 0".splitlines())
    return ra.parse(f"{whole}{'stack:' * bool(slots)}\n{stack}body: |\n{indented}...\n", mcpu)


def faults(before, after, mcpu="gfx906", slots=(), **budget):
    original = ra.with_budget(function(before, mcpu), **budget)
    return find_faults(original, function(after, mcpu, slots))


def kinds(*arguments, **options):
    return [fault.kind for fault in faults(*arguments, **options)]


def store(reg, slot=0, kind="V32"):
    return f"SI_SPILL_{kind}_SAVE {reg}, %stack.{slot}, $sgpr32, 0, {X}"


def reload(reg, slot=0, kind="V32"):
    return f"{reg} = SI_SPILL_{kind}_RESTORE %stack.{slot}, $sgpr32, 0, {X}"


def test_a_fault_names_instruction_operand_word_and_both_values():
    text = f"{{}} = V_MOV_B32_e32 1, {X}; {{}} = V_MOV_B32_e32 2, {X}; S_NOP 0, implicit {{}}"
    before = text.format("undef %0.sub0:vreg_64", "%0.sub1", "%0")
    assert faults(before, text.format("$vgpr2", "$vgpr3", "$vgpr2_vgpr3")) == []
    wrong = f"$vgpr3 = V_MOV_B32_e32 1, {X};" + text.format("$vgpr2", "$vgpr4", "$vgpr2_vgpr3")
    (fault,) = faults(before, wrong)
    assert (fault.kind, fault.block, fault.operand, fault.word) == ("value", 0, 1, 1)
    assert str(fault) == (
        "bb.0, `S_NOP 0, v[2:3]`: operand 1 reads v3 (word 1 of v[2:3]), which should hold "
        "%0.sub1 from `%0.sub1 = V_MOV_B32_e32 2` in bb.0, but it holds "
        "%0.sub0 from `%0.sub0 = V_MOV_B32_e32 1` in bb.0."
    )


def test_reads_are_checked_even_if_the_result_is_never_used():
    text = f"{{}} = V_ADD_U32_e32 1, {{}}, {X}"
    assert kinds(text.format("%0:vgpr_32", "$vgpr0"), text.format("$vgpr1", "$vgpr2")) == ["value"]


def test_halves_are_told_apart():
    before = "S_NOP 0, implicit-def %0:vgpr_32; %1:vgpr_16 = COPY %0.hi16; S_NOP 1, implicit %1"
    after = "S_NOP 0, implicit-def $vgpr1; S_NOP 1, implicit $vgpr1_{}16"
    assert faults(before, after.format("hi"), "gfx1100") == []
    (fault,) = faults(before, after.format("lo"), "gfx1100")
    assert fault.operand == 1
    assert "it holds" in str(fault)


def test_undefined_words_may_hold_anything_but_defined_ones_may_not_be_marked_undef():
    before = "undef %0.sub1:sgpr_64 = S_MOV_B32 1; S_NOP 0, implicit %0"
    after = "$sgpr9 = S_MOV_B32 1; S_NOP 0, implicit {}$sgpr8_sgpr9"
    assert kinds(before, after.format("")) == []
    assert kinds(before, after.format("undef ")) == ["value"]


def test_a_kill_moves_nothing():
    before = "S_NOP 0, implicit-def %0:sgpr_32; %1:sgpr_32 = COPY %0; S_NOP 1, implicit %1"
    after = "S_NOP 0, implicit-def $sgpr8; {0} = KILL $sgpr8; S_NOP 1, implicit {0}"
    assert kinds(before, after.format("$sgpr8")) == []
    assert kinds(before, after.format("$sgpr9")) == ["value"]


COUNTERS = f"""
    bb.0:; {{i}} = S_MOV_B32 0; {{j}} = S_MOV_B32 0
    bb.1:; {{body}}
    {{i}} = S_ADD_I32 {{i}}, 1, {SCC}; {{j}} = S_ADD_I32 {{j}}, 2, {SCC}
    S_CBRANCH_SCC1 %bb.1, implicit undef $scc
    bb.2:"""


@pytest.mark.parametrize(("source", "expected"), [("$sgpr9", []), ("$sgpr8", ["value"])])
def test_a_repeat_in_a_loop_must_be_right_on_the_second_trip_too(source, expected):
    body = "%2:sgpr_32 = S_MUL_I32 %0, 3; %3:sgpr_32 = S_MUL_I32 %1, 3; S_NOP 0, implicit %3"
    before = COUNTERS.format(i="%0:sgpr_32", j="%1:sgpr_32", body=body)
    body = f"$sgpr10 = S_MUL_I32 {source}, 3; S_NOP 0, implicit $sgpr10"
    assert kinds(before, COUNTERS.format(i="$sgpr8", j="$sgpr9", body=body)) == expected


def test_last_trips_value_is_not_this_trips():
    loop = "bb.0:; {x} = IMPLICIT_DEF; bb.1:; {}; S_CBRANCH_SCC1 %bb.1, implicit undef $scc; bb.2:"
    body = "%1:sgpr_32 = COPY %0; S_NOP 0, implicit-def %0; S_NOP 1, implicit %1"
    stale = "S_NOP 0, implicit-def $sgpr8; S_NOP 1, implicit $sgpr8"
    (fault,) = faults(loop.format(body, x="%0:sgpr_32"), loop.format(stale, x="$sgpr8"))
    assert fault.kind == "value"


def test_a_value_from_a_changing_sgpr_cannot_be_repeated_after_a_divergent_loop():
    text = f"""
        bb.0:; {{i}} = S_MOV_B32 0
        bb.1:; {{i}} = S_ADD_I32 {{i}}, 1, {SCC}; {{inside}}
        $exec = S_ANDN2_B64_term $exec, $vcc, {SCC}; S_CBRANCH_EXECNZ %bb.1, {X}
        bb.2:; $exec = S_OR_B64 $exec, $vcc, {SCC}; {{outside}}; S_NOP 0, implicit {{x}}"""
    made = f"%1:vgpr_32 = V_MOV_B32_e32 %0, {X}"
    before = text.format(i="%0:sgpr_32", inside=made, outside="", x="%1")
    made = f"$vgpr1 = V_MOV_B32_e32 $sgpr8, {X}"
    assert kinds(before, text.format(i="$sgpr8", inside=made, outside="", x="$vgpr1")) == []
    assert kinds(before, text.format(i="$sgpr8", inside="", outside=made, x="$vgpr1")) == ["exec"]


@pytest.mark.parametrize(("offset", "expected"), [(32, []), (16, ["value"])])
def test_part_of_a_wide_constant_load_may_be_loaded_alone(offset, expected):
    load = "{} = S_LOAD_DWORDX{}_IMM $sgpr4_sgpr5, {}, 0 :: (invariant load (s{}), addrspace 4)"
    before = load.format("%0:sgpr_256", 8, 16, 256) + "; S_NOP 0, implicit %0.sub4_sub5_sub6_sub7"
    quad = "$sgpr8_sgpr9_sgpr10_sgpr11"
    after = load.format(quad, 4, offset, 128) + f"; S_NOP 0, implicit {quad}"
    assert kinds(before, after) == expected


def test_an_ordinary_load_may_not_pass_a_store():
    load = f"{{}} = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, {X}"
    write = f"GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr0, 0, 0, {X}"
    before = f"{load.format('%0:vgpr_32')}; {write}; S_NOP 0, implicit %0"
    assert "value" in kinds(before, f"{write}; {load.format('$vgpr1')}; S_NOP 0, implicit $vgpr1")
    (fault,) = faults(write, "")
    assert "GLOBAL_STORE_DWORD" in str(fault)


@pytest.mark.parametrize(("reg", "expected"), [("$vgpr40", []), ("$vgpr8", ["value"])])
def test_only_callee_saved_registers_survive_a_call(reg, expected):
    call = "$sgpr30_sgpr31 = SI_CALL $sgpr4_sgpr5, 0, csr_amdgpu"
    text = f"S_NOP 0, implicit-def {{}}; {call}; S_NOP 1, implicit {{}}"
    assert kinds(text.format("%0:vgpr_32", "%0"), text.format(reg, reg)) == expected


def test_a_function_gives_back_the_callers_sgprs():
    result = ra.allocate(ra.load("call", function="squared_length"))
    assert find_faults(result.before, result.after) == []
    broken = result.after.copy()
    code = broken.blocks[-1].instructions
    code.remove(next(each for each in code if each.opcode.name == "SI_RESTORE_S32_FROM_VGPR"))
    (fault,) = find_faults(result.before, broken)
    assert "held when the function started" in fault.expected


SCALAR = "S_NOP 0, implicit-def %0:sgpr_32; S_NOP 1, implicit %0"
TO_LANE = "S_NOP 0, implicit-def $sgpr8; $vgpr9 = SI_SPILL_S32_TO_VGPR $sgpr8, 3, $vgpr9"
FROM_LANE = "$sgpr9 = SI_RESTORE_S32_FROM_VGPR {}, {}; S_NOP 1, implicit $sgpr9"
ALL_ON = f"$sgpr10_sgpr11 = S_OR_SAVEEXEC_B64 -1, implicit-def $exec, {SCC}, {X}"
PUT_BACK = "$exec = S_MOV_B64 $sgpr10_sgpr11"


@pytest.mark.parametrize(
    ("between", "carrier", "lane", "expected"),
    [
        ("", "$vgpr9", 3, []),
        ("", "$vgpr9", 4, ["value"]),
        ("$vgpr9 = COPY $vgpr0", "$vgpr9", 3, ["value"]),
        ("$vgpr8 = COPY $vgpr9", "$vgpr8", 3, ["value"]),
        (f"{ALL_ON}; $vgpr8 = COPY $vgpr9; {PUT_BACK}", "$vgpr8", 3, []),
        (f"{ALL_ON}; $vgpr8 = COPY $vgpr9", "$vgpr8", 3, ["exec"]),
        (f"{store('$vgpr9', 0, 'WWM_V32')}; {reload('$vgpr8', 0, 'WWM_V32')}", "$vgpr8", 3, []),
        (f"{store('$vgpr9')}; {reload('$vgpr8')}", "$vgpr8", 3, ["value"]),
    ],
)
def test_lanes_move_only_with_the_whole_wave(between, carrier, lane, expected):
    after = f"{TO_LANE}; {between}; {FROM_LANE.format(carrier, lane)}"
    assert kinds(SCALAR, after, slots=[4]) == expected


def test_a_carrier_is_not_for_ordinary_values_even_when_it_is_idle():
    after = f"{TO_LANE}; {FROM_LANE.format('$vgpr9', 3)}; $vgpr9 = V_MOV_B32_e32 0, {X}"
    assert kinds(f"{SCALAR}; %1:vgpr_32 = V_MOV_B32_e32 0, {X}", after) == ["reserved"]


INVERT = f"$exec = S_NOT_B64 $exec, {SCC}"


def twice(access):
    return [access, INVERT, access]


TRIPS = {
    "copied": [
        *("$sgpr10_sgpr11 = S_MOV_B64 $exec", "$exec = S_MOV_B64 1", store("$vgpr1")),
        *("$vgpr1 = SI_SPILL_S32_TO_VGPR $sgpr8, 0, $vgpr1", store("$vgpr1", 1), reload("$vgpr1")),
        *(PUT_BACK, "$exec = S_MOV_B64 1", reload("$vgpr1", 1)),
        *("$sgpr9 = SI_RESTORE_S32_FROM_VGPR $vgpr1, 0", reload("$vgpr1"), PUT_BACK),
    ],
    "inverted": [
        *("$sgpr10 = S_CSELECT_B32 1, 0, implicit $scc", *twice(store("$vgpr1"))),
        *("$vgpr1 = SI_SPILL_S32_TO_VGPR $sgpr8, 0, $vgpr1", *twice(store("$vgpr1", 1))),
        *(*twice(reload("$vgpr1", 1)), "$sgpr9 = SI_RESTORE_S32_FROM_VGPR $vgpr1, 0"),
        *(*twice(reload("$vgpr1")), "S_CMP_LG_U32 $sgpr10, 0, implicit-def $scc"),
    ],
}


@pytest.mark.parametrize("name", TRIPS)
def test_a_trip_through_scratch_needs_every_instruction(name):
    text = "S_NOP 0, implicit-def {}, implicit-def {}, implicit-def $scc; {}; S_NOP 1, implicit {}"
    text += ", implicit {}, implicit $scc"
    before = text.format("%0:sgpr_32", "%1:vgpr_32", "", "%0", "%1")

    def check(trip):
        after = text.format("$sgpr8", "$vgpr1", ";".join(trip), "$sgpr9", "$vgpr1")
        return faults(before, after, slots=[4, 4])

    trip = TRIPS[name]
    assert check(trip) == []
    harmless = [at for at in range(len(trip)) if not check(trip[:at] + trip[at + 1 :])]
    assert harmless == {"copied": [6], "inverted": []}[name]  # EXEC is set again at once.


@pytest.mark.parametrize(
    ("kind", "text", "virtual", "right", "wrong"),
    [
        ("class", "S_NOP 0, implicit-def {}", "%0:vgpr_32", "$vgpr1", "$sgpr8"),
        ("reserved", f"{{}} = V_MOV_B32_e32 0, {X}", "%0:vgpr_32", "$vgpr23", "$vgpr24"),
        ("reserved", "{} = S_MOV_B32 0", "%0:sgpr_32", "$sgpr31", "$sgpr32"),
        (
            "alignment",
            f"{{}} = GLOBAL_LOAD_DWORDX2 $vgpr0_vgpr1, 0, 0, {X}",
            *("%0:vreg_64_align2", "$vgpr2_vgpr3", "$vgpr3_vgpr4"),
        ),
        (
            "early-clobber",
            f"early-clobber {{}} = V_ADD_U32_e32 1, $vgpr0, {X}",
            *("%0:vgpr_32", "$vgpr1", "$vgpr0"),
        ),
    ],
)
def test_rules_for_one_operand(kind, text, virtual, right, wrong):
    def check(reg):
        return set(kinds(text.format(virtual), text.format(reg), "gfx90a", vgprs=24))

    assert check(right) == set()
    assert check(wrong) == {kind}


def test_an_operand_stays_in_its_opcodes_class():
    result = ra.allocate(function(f"%0:vgpr_32 = V_MOV_B32_e32 0, {X}", "gfx90a"))
    code = result.after.blocks[0].instructions
    code[0] = code[0].changing(register("vgpr0"), lambda each: each.with_reg(register("agpr0")))
    (fault,) = find_faults(result.before, result.after)
    assert fault.problem == "operand 0 must be in the class vgpr_32, and a0 is not"


def test_tied_operands_are_one_register():
    before = "%0:sgpr_32 = COPY $sgpr8; %0 = S_MULK_I32 %0, 3"
    assert kinds(before, "$sgpr8 = S_MULK_I32 $sgpr8, 3") == []
    assert kinds(before, "$sgpr9 = S_MULK_I32 $sgpr8, 3") == ["tie"]


def test_a_spill_fits_its_slot():
    assert kinds("", store("$vgpr0_vgpr1", 0, "V64"), slots=[8]) == []
    assert kinds("", store("$vgpr0_vgpr1", 0, "V64"), slots=[4]) == ["slot"]


def test_an_mfma_may_change_to_its_agpr_form():
    text = f"{{}} = V_MFMA_F32_4X4X1F32{{}}_e64 $vgpr0, $vgpr1, 0, 0, 0, 0, implicit $mode, {X}"
    text += "; S_NOP 0, implicit {}"
    quad = "$agpr0_agpr1_agpr2_agpr3"
    before = text.format("%0:vreg_128_align2", "_vgprcd", "%0")
    assert faults(before, text.format(quad, "", quad), "gfx90a") == []


def test_another_function_altogether_is_a_fault_and_no_crash():
    assert find_faults(ra.load("saxpy"), ra.load("stencil"))[0].kind == "code"


def test_the_list_is_cut_short():
    text = "S_NOP 0, implicit {};" * 3 * MAX_FAULTS
    assert len(faults(text.replace("{}", "$vgpr0"), text.replace("{}", "$vgpr1"))) == MAX_FAULTS


def test_it_shares_nothing_with_the_allocator():
    imported = {
        node.module
        for path in Path(checker.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("amdgpu_ra")
    }
    allowed = ("amdgpu_ra.target", "amdgpu_ra.ir", "amdgpu_ra.verify.checker")
    assert imported
    assert [name for name in imported if not name.startswith(allowed)] == []
