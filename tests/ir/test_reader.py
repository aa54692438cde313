import random

import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.ir import body_reader
from amdgpu_ra.ir.files import locate
from amdgpu_ra.ir.instruction import EARLY_CLOBBER, TIED
from tests.helpers import SHIPPED, ids
from tools import oracle

BODY = """\
%x:vgpr_32 = COPY $vgpr0
%n:sreg_32 = S_MOV_B32 4
bb.1.loop:
  %x = V_ADD_U32_e32 1, %x
  %n = S_ADD_I32 %n, -1
  S_CMP_LG_U32 %n, 0
  S_CBRANCH_SCC1 %bb.1
bb.2:
  S_ENDPGM 0, implicit %x
"""
SAXPY = locate("saxpy")[0].read_text()

AS_PEOPLE_SAVE_IT = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "indented": lambda text: "".join(f"    {line}" for line in text.splitlines(True)),
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no final newline": str.rstrip,
    "run line": lambda text: "# RUN: llc %s\n" + text,
    "comments": lambda text: text.replace("S_ENDPGM 0", "; nearly there\n    S_ENDPGM 0"),
}


@pytest.mark.parametrize("change", AS_PEOPLE_SAVE_IT)
@pytest.mark.parametrize("text", [BODY, SAXPY], ids=["bare", "whole"])
def test_untidy_files_read_as_clean_ones(text, change, tmp_path):
    path = tmp_path / "k.mir"
    path.write_bytes(AS_PEOPLE_SAVE_IT[change](text).encode())
    clean, untidy = ra.parse(text), ra.load(path)
    assert (untidy.body(), untidy.attributes) == (clean.body(), clean.attributes)
    assert untidy.info == clean.info


def test_a_bare_body_gets_what_its_typist_left_out():
    fn = ra.parse(BODY)
    assert [list(block.successors) for block in fn.blocks] == [[1], [1, 2], []]
    assert "liveins: $vgpr0" in fn.body()
    assert "V_ADD_U32_e32 1, %x, implicit $exec" in fn.body()
    assert "S_ADD_I32 %n, -1, implicit-def $scc" in fn.body()


@pytest.mark.llvm
@pytest.mark.parametrize("gpu", [name for name in ra.GPUS if name != "gfx803"])
def test_a_bare_body_is_a_whole_kernel_to_llc(gpu):
    pressing = BODY.replace(
        "bb.1.loop:",
        "%y:vgpr_32 = V_MUL_LO_U32_e64 %x, %x\n%z:vgpr_32 = V_MUL_LO_U32_e64 %y, %x\nbb.1.loop:",
    )
    fn = ra.parse(
        pressing.replace("S_ENDPGM", "S_NOP 0, implicit %y\nS_NOP 0, implicit %z\nS_ENDPGM"), gpu
    )
    result = ra.allocate(fn, vgprs=3 if gpu == "gfx908" else 2)
    assert oracle.our_analyses(fn) == oracle.analyses(fn)
    assert "s_endpgm" in oracle.assembly(result.after)


@pytest.mark.parametrize("kernel", SHIPPED[::3], ids=ids)
def test_writing_and_reading_again_changes_nothing(kernel):
    functions = ra.load_all(*kernel)
    again = ra.parse_all(ra.write(functions))
    for one, other in zip(functions, again, strict=True):
        assert (one.body(), one.fields, one.attributes) == (
            other.body(),
            other.fields,
            other.attributes,
        )
        assert [reg.name for reg in one.classes] == [reg.name for reg in other.classes]


def test_unknown_keys_and_memory_operands_are_kept():
    text = ra.write(ra.parse(SAXPY.replace("\nbody:", "\nfuture: { a: [ 1, 'x y' ] }\nbody:")))
    assert "a:               \n" not in text
    assert ra.parse(text).fields["future"] == {"a": ["1", "x y"]}
    assert "!tbaa" in text.split("body:")[1]


def test_registers_are_numbered_by_first_mention_hints_included():
    registers = "registers:\n  - { id: 0, class: vgpr_32, preferred-register: '%2' }\n  - id: 1\n    class: vgpr_32\n"
    fn = ra.parse(
        f"name: f\n{registers}body: |\n  bb.0:\n    %2:vgpr_32 = IMPLICIT_DEF\n", "gfx906"
    )
    assert [reg.name for reg in fn.classes] == ["0", "2", "1"]


def test_blocks_are_numbered_in_order():
    fn = ra.parse("bb.7:\nS_BRANCH %bb.3\nbb.5:\nS_ENDPGM 0\nbb.3:\nS_BRANCH %bb.5")
    assert [str(each) for each in fn.instructions()] == [
        "S_BRANCH %bb.2",
        "S_ENDPGM 0",
        "S_BRANCH %bb.1",
    ]


def test_inline_assembly_keeps_its_text_and_ties():
    asm = 'INLINEASM &"a, b ; c :: {d}", 1 /* sideeffect */, 1245195 /* regdef-ec:VGPR_32 */, def early-clobber %x, 2147483657 /* reguse tiedto:$0 */, %x(tied-def 3)'
    *_, last = ra.parse(f"%x:vgpr_32 = COPY $vgpr0\n{asm} ; a comment").instructions()
    assert str(last) == asm
    assert [each.flags & (TIED | EARLY_CLOBBER) for each in last.regs] == [
        TIED | EARLY_CLOBBER,
        TIED,
    ]


def test_a_bundle_is_one_instruction_with_members():
    fn = ra.parse(
        "%a:vreg_64 = IMPLICIT_DEF\nundef %b.sub0:vreg_64 = COPY %a.sub0 {\ninternal %b.sub1 = COPY %a.sub1\n}\nS_ENDPGM 0, implicit %b"
    )
    assert [len(each.parts) for each in fn.instructions()] == [1, 2, 1]
    assert ra.parse(fn.body()).body() == fn.body()


@pytest.mark.parametrize("spelling", ["$vcc", "$vcc_lo"])
def test_wave32_reads_both_spellings_of_vcc_and_writes_llcs(spelling):
    fn = ra.parse(
        f"$vcc_lo = S_MOV_B32 1\nS_CBRANCH_VCCNZ %bb.1, implicit {spelling}\nbb.1:\nS_ENDPGM 0",
        "gfx1030",
    )
    assert "implicit $vcc_lo" in fn.body()
    assert "implicit $vcc\n" in ra.write(fn)


def test_several_functions():
    names = [each.name for each in ra.load_all("call")]
    assert len(names) == 3
    assert ra.load("call").is_entry
    assert ra.load("call", function=names[0]).name == names[0]
    with pytest.raises(ra.Error, match=names[0]):
        ra.load("call", function="missing")


@pytest.mark.llvm
def test_one_function_of_several_is_written_alone():
    for fn in ra.load_all("call"):
        assert llvm.llc(ra.write(fn), "-start-before=greedy").stdout.count("Begin function") == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("%b:vgpr_32 = V_ADD_U32_e33 1, %a", "Did you mean V_ADD_U32_e32"),
        ("%b:vgpr_32 = V_ADD_U32_e32 %a", "takes 3 operands"),
        ("%b:vgpr_32 = V_ADD_U32_e32 %a %a, 1", "comma"),
        ("%b:vgpr_32 = V_ADD_U32_e32 1,, %a", "operand is missing"),
        ("%b:vgpr_32 = V_ADD_F32_e32 1.5, %a", "by their bits"),
        ("%b = V_ADD_U32_e32 1, %a", "%b has no class"),
        ("%b:vgpr32 = COPY %a", "not a register class"),
        ("%a:sreg_32 = S_MOV_B32 1", "sreg_32 here but a vgpr_32"),
        ("%b:vgpr_32 = COPY %a.sub1", "has no .sub1"),
        ("%b:vgpr_32 = COPY $vgpr999", r"unknown register \$vgpr999"),
        ("%b:sreg_32 = V_MOV_B32_e32 %a", "must be a vgpr_32"),
        ("%b:vgpr_32 = COPY kiled %a", "unknown flag"),
        ("%b:vgpr_32 = COPY %c:vgpr_32", "nothing has written"),
        ("%b.sub0:vreg_64 = COPY %a", "must say `undef %b.sub0`"),
        ("%b:vgpr_32 = V_FMAC_F32_e32 %a, %a, %a", "overwrites its input"),
        ("%b:vreg_64 = REG_SEQUENCE %a, %subreg.sub0, %a, %subreg.sub1", "SSA"),
        ("S_BRANCH %bb.9", "no block bb.9"),
        ("bb.0:", "already a block"),
        ("}", "closes no bundle"),
        ("BUNDLE {", "no closing"),
        ("%b:vgpr_32 = V_MOV_B32_e32 %stack.3", "not in the function's"),
    ],
)
def test_malformed_mir_gets_file_line_and_cause(line, cause):
    text = f"%a:vgpr_32 = COPY $vgpr0\n\n{line}\nS_ENDPGM 0"
    with pytest.raises(ra.MirError, match=rf"^k\.mir:3: .*{cause}"):
        ra.allocate(ra.parse(text, source="k.mir"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("S_ENDPGM 0", "S_END 0", "unknown opcode"),
        ("isEntryFunction: true", "isEntryFunction: a: b", "bad YAML"),
        ("{ id: 1, class:", "{ id: 1, klass:", "needs an id and a class"),
        ("name:            saxpy", "name: other", "does not define @other"),
    ],
)
def test_errors_in_a_whole_file_name_its_own_lines(old, new, cause):
    with pytest.raises(ra.MirError, match=cause) as caught:
        ra.parse(SAXPY.replace(old, new))
    assert old in SAXPY.split("\n")[caught.value.line - 1]


def test_the_wrong_gpu_or_kind_of_file_is_named():
    with pytest.raises(ra.MirError, match="compiled for gfx906"):
        ra.parse(SAXPY, "gfx1030")
    with pytest.raises(ra.MirError, match="for x86_64"):
        ra.parse(SAXPY.replace("amdgcn-amd-amdhsa", "x86_64-pc-linux"))
    with pytest.raises(ra.MirError, match="stop-before=greedy"):
        ra.parse("define void @f() {\n  ret void\n}")


def test_a_body_past_the_limit_is_refused():
    with pytest.raises(ra.MirError, match="limit"):
        ra.parse("S_NOP 0\n" * (body_reader.MAX_INSTRUCTIONS + 1))


def test_damaged_files_give_only_our_own_errors():
    rng, refused = random.Random(1), 0
    for text in [SAXPY, BODY] * 150:
        at = rng.randrange(len(text))
        damaged = (
            text[:at]
            + rng.choice(["", ",", ":", "%", "{", '"', "\n", "9"])
            + text[at + rng.randrange(9) :]
        )
        try:
            ra.allocate(ra.parse(damaged, "gfx906")).mir()
        except ra.Error:
            refused += 1
    assert 50 < refused < 300
