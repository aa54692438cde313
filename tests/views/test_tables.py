from math import inf

import pandas as pd
import pytest

import amdgpu_ra as ra
from amdgpu_ra.views import tables

PAIR = """
    undef %p.sub0:vreg_64 = V_MOV_B32_e32 1
    %s:sreg_32 = S_MOV_B32 2
    %p.sub1:vreg_64 = V_MOV_B32_e32 %s
    %x:vgpr_32 = GLOBAL_LOAD_DWORD %p, 0, 0
    S_ENDPGM 0, implicit %x
"""


def test_pressure_before_and_after_allocation():
    fn = ra.parse(PAIR)
    for table in (ra.pressure(fn), ra.pressure(ra.allocate(fn))):
        assert isinstance(table, pd.DataFrame)
        assert list(table.vgpr) == [1, 1, 2, 2, 1]
        assert list(table.sgpr) == [0, 1, 1, 0, 0]
        assert list(table.slot) == [16, 32, 48, 64, 80]


def test_debug_instructions_get_no_row():
    fn = ra.load("saxpy_debug")
    real = [each for each in fn.instructions() if not each.opcode.is_debug]
    assert len(ra.pressure(fn)) == len(real) < len(list(fn.instructions()))


@pytest.mark.parametrize("name", ["gemm_tile", "transpose", "uniforms", "half_dot", "call"])
def test_allocated_code_holds_no_more_than_it_was_given(name):
    result = ra.allocate(ra.load(name, "gfx1100" if name == "half_dot" else "gfx906"))
    table = ra.pressure(result)
    assert 0 < table.vgpr.max() <= result.vgprs
    assert table.overhead.str.contains("stores|reloads").sum() == result.spills


def test_without_spills_allocation_keeps_the_peak():
    fn = ra.load("gemm_tile_bounded")
    assert ra.pressure(ra.allocate(fn)).vgpr.max() == ra.pressure(fn).vgpr.max()


@pytest.mark.parametrize("file", ["sgpr", "vgpr"])
def test_the_live_registers_add_up_to_the_peak(file):
    fn = ra.load("nbody")
    assert tables.live(fn, file=file).dwords.sum() == ra.pressure(fn)[file].max()


def test_intervals_weights_and_frequencies():
    fn = ra.parse(PAIR)
    assert tables.intervals(fn, subranges=True).segments["%p.sub1"] == "[48r,64r)"
    assert tables.weights(fn).weight["%x"] == inf
    assert tables.weights(fn).assigned["%p"] == "v[0:1]"
    assert tables.frequencies(ra.load("nbody")).frequency.max() == pytest.approx(640)


def test_occupancy_steps_are_those_that_llc_reports():
    assert list(tables.occupancy_steps("gfx90a").most) == [64, 72, 80, 96, 128, 168, 256]


def test_ours_beside_llvms():
    table = tables.beside_llvm("gemm_tile")
    assert list(table.loc["VGPRs"]) == [64, 64]
    assert table["LLVM 22"]["stores"] > 0
    with pytest.raises(ra.Error, match="saxpy"):
        tables.beside_llvm("mine.mir")


def test_a_table_shows_text_as_text_even_when_cut():
    table = tables.Table({"name": ["<b>$x$", "$vgpr0 <i>"], "weight": [0.123456, 2000.4]})
    assert repr(table.head(1)) == "   name    weight\n0  <b>$x$  0.1235"
    assert "&lt;b&gt;$x$</code>" in table._repr_html_()
    assert "<i>" not in table._repr_html_()


def test_a_change_in_a_hidden_row_changes_the_summary():
    one, other = (tables.Table({"n": [*range(50), middle, *range(50)]}) for middle in (1, 2))
    assert repr(one) == repr(other)
    assert one._repr_mimebundle_()["text/plain"] != other._repr_mimebundle_()["text/plain"]


def test_bad_arguments_are_named():
    fn = ra.parse(PAIR)
    with pytest.raises(ra.Error, match="no row 9"):
        tables.live(fn, 9)
    with pytest.raises(ra.Error, match="no register file 'xgpr'"):
        tables.live(fn, file="xgpr")
    with pytest.raises(ra.Error, match="not a str"):
        ra.pressure("saxpy")
