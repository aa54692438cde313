import gzip
import os

import pytest

import amdgpu_ra as ra
from amdgpu_ra.errors import TargetError
from amdgpu_ra.target import tables
from amdgpu_ra.target.classes import constrain, covering_subregs, reg_class, widened
from amdgpu_ra.target.opcodes import find_opcode, opcode
from amdgpu_ra.target.registers import find_register, numbered, preserved_by, register, subreg
from tools import generate_tables


def test_tuples_overlap_their_parts_and_halves():
    quad = register("vgpr4_vgpr5_vgpr6_vgpr7")
    assert quad.sub(subreg("sub2_sub3")) is register("vgpr6_vgpr7")
    assert quad.sub(subreg("sub1_hi16")) is register("vgpr5_hi16")
    assert quad.mask & register("vgpr7_lo16").mask
    assert not quad.mask & register("agpr4").mask
    assert register("vcc").sub(subreg("sub1")) is register("vcc_hi")


def test_sgpr_tuples_are_aligned():
    assert [numbered("sgpr", at, 2) is not None for at in range(4)] == [True, False, True, False]
    assert [at for at in range(9) if numbered("sgpr", at, 3)] == [0, 4, 8]


@pytest.mark.parametrize("name", ["vgpr256", "sgpr1_sgpr2", "vgpr1_vgpr3", "vgpr01", "vcc_mid", ""])
def test_registers_that_do_not_exist(name):
    assert find_register(name) is None


def test_classes():
    gfx906, gfx90a = ra.gpu("gfx906"), ra.gpu("gfx90a")
    assert [each.index for each in reg_class("vreg_64_align2").members[:3]] == [0, 2, 4]
    assert widened(reg_class("vreg_128_align2"), gfx90a) is reg_class("av_128_align2")
    assert widened(reg_class("vgpr_32"), gfx906) is reg_class("vgpr_32")
    assert constrain(reg_class("av_64"), reg_class("vgpr_32"), subreg("sub1")) is reg_class(
        "vreg_64"
    )
    assert constrain(reg_class("sreg_32"), reg_class("vgpr_32"), None) is None
    assert list(map(str, covering_subregs(reg_class("sgpr_128"), 0xFC))) == ["sub2_sub3", "sub1"]


def test_opcode_facts():
    assert opcode("V_MAC_F32_e32").ties == ((0, 3),)
    compare = opcode("V_CMP_GT_I32_e64")
    assert compare.operand_class(0, ra.gpu("gfx1030")).width == 1
    assert compare.operand_class(0, ra.gpu("gfx1030", "+wavefrontsize64")).width == 2
    assert find_opcode("V_MAC_F32") is find_opcode("zzz") is None


def test_call_mask():
    kept = preserved_by("csr_amdgpu")
    assert [n for n in range(36, 58) if register(f"vgpr{n}").mask & kept] == [
        *range(40, 48),
        56,
        57,
    ]


def test_unknown_gpu_lists_the_known_ones():
    with pytest.raises(TargetError, match=r"gfx999.*gfx906"):
        ra.gpu("gfx999")


@pytest.mark.llvm
def test_shipped_tables_are_what_llvm_gives():
    if not os.environ.get("CI") and not generate_tables.can_run():
        pytest.skip("needs g++ and LLVM 22's headers")
    for file, table in generate_tables.tables().items():
        shipped = generate_tables.TARGET / file
        assert gzip.decompress(shipped.read_bytes()).decode() == table
    assert len(tables.opcode_table()[0]) == 47_278
