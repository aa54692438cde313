"""Files that are not quite the allocator's input, and files made to hurt."""

import pytest

import amdgpu_ra as ra
from amdgpu_ra.ir.files import bundled, locate

SAXPY = locate("saxpy")[0].read_text()
LONG = 90_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("# Machine code for function k: NoPHIs\n0B\tbb.0:\n", "debug dump"),
        ("\t.text\nk:\n\ts_endpgm\n\t.amdgpu_metadata\n---\namdhsa.kernels:\n...\n", "assembly"),
        ("kernel void k() {}", "%%opencl"),
        ("module {\n  tt.func public @k() {\n", r"\.llir"),
        ("%0:_(s32) = G_CONSTANT i32 1", "GlobalISel"),
        ("%0:sgpr(s32) = COPY $sgpr0", "GlobalISel"),
        ("$eax = MOV32r0", "Only the AMDGPU opcodes"),
    ],
)
def test_another_kind_of_file_is_named(text, cause):
    with pytest.raises(ra.MirError, match=cause):
        ra.parse(text)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("recurrence.ssa", "SSA form"),
        (bundled("data") / "llvm/saxpy.gfx906.mir.gz", "allocated already"),
    ],
)
def test_another_stage_loads_but_allocating_it_names_the_right_one(name, cause):
    fn = ra.load(name)
    with pytest.raises(ra.MirError, match=f"{cause}.*stop-before=greedy"):
        ra.allocate(fn)


@pytest.mark.parametrize(
    "content",
    [
        SAXPY.replace("\n", "\r\n").encode("utf-8-sig"),
        "".join(f"\x1b[32m{line}\x1b[0m\n" for line in SAXPY.splitlines()).encode(),
        SAXPY.replace("@saxpy(", "@saxpy (").replace("(0x4", " (0x4").encode(),
        SAXPY.replace("S_ENDPGM 0", "S_ENDPGM /* done */ 0").encode(),
        SAXPY.replace("registers:\n", "registers:\n  - { id: 999, class: _ }\n", 1).encode(),
    ],
    ids=["BOM and CRLF", "colours", "spaces", "comments", "left by GlobalISel"],
)
def test_other_spellings_give_the_same_function(tmp_path, content):
    (tmp_path / "k.mir").write_bytes(content)
    assert ra.load(tmp_path / "k.mir").body() == ra.parse(SAXPY).body()


def test_another_encoding_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "k.mir").write_text(SAXPY, encoding="utf-16")
    with pytest.raises(ra.MirError, match=r"k\.mir:1: .*save the file as UTF-8"):
        ra.load(tmp_path / "k.mir")


@pytest.mark.parametrize(
    "line",
    [
        "CFI_INSTRUCTION offset $vgpr0, 16",
        "S_DELAY_ALU .id0_VALU_DEP_1",
        "$vgpr0_lo16 = V_CNDMASK_B16_t16_e64 0, 0, 0, $sgpr1, $sgpr2, 0, implicit $exec",
    ],
)
def test_rare_operands_are_kept(line):
    assert str(next(ra.parse(line, "gfx1100").instructions())) == line


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("S_ENDPGM 0", f"S_ENDPGM{' ' * LONG}x"),
        ("S_ENDPGM 0", f"S_ENDPGM 0, implicit %{'9' * LONG}:vgpr_32"),
        ("S_ENDPGM 0", 'INLINEASM &"", 1, $vgpr0(tied-def x)'),
        ("{ id: 1, class:", f"{{ id: 1, {'a' * 10 * LONG}"),
        ("isEntryFunction: true", f"isEntryFunction: {'[' * LONG}{']' * LONG}"),
        ("isEntryFunction: true", "isEntryFunction: &a [*a]"),
        ("isEntryFunction: true", f"numWaveDispatchVGPRs: {'9' * LONG}"),
        ("stackPtrOffsetReg: '$sgpr32'", "stackPtrOffsetReg: 'nothing'"),
        ("define ", "define void @f(\n" * 20_000),
    ],
    ids=range(9),
)
def test_hostile_text_is_refused(old, new):
    text = SAXPY.replace("numWaveDispatchVGPRs", "unknownKey").replace(old, new)
    with pytest.raises(ra.MirError):
        ra.parse(text)
