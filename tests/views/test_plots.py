from dataclasses import replace

import matplotlib
import pytest

import amdgpu_ra as ra
from amdgpu_ra.views import pictures, plots
from amdgpu_ra.views.explorer import OccupancyExplorer


def drawn(picture):
    assert picture.png().startswith(b"\x89PNG")
    axes = picture.figure.axes[0]
    return {each.get_label(): each for each in (*axes.lines, *axes.patches)}


def test_pressure_draws_the_table_the_budget_and_the_spill_code():
    result = ra.allocate(ra.load("gemm_tile"))
    parts, before = drawn(plots.pressure(result)), ra.pressure(result.before)
    assert list(parts["before allocation"].get_data().values) == list(before.vgpr)
    assert max(parts["held after allocation"].get_data().values) == ra.pressure(result).vgpr.max()
    assert list(parts["budget, 64"].get_ydata()) == [64, 64]
    assert parts["loop"].get_width() == (before.loop_depth == 1).sum()
    for kind in ("stores", "reloads"):
        count = result.tallies[kind].number
        assert len(parts[f"{count} {kind}"].get_xdata()) == count


def test_copies_deleted_at_the_top_of_a_block_leave_no_dip():
    held = drawn(plots.pressure(ra.allocate(ra.load("saxpy"))))["held after allocation"]
    assert list(held.get_data().values[:4]) == [1, 1, 1, 1]


def test_the_peak_is_stacked_as_high_as_the_pressure():
    fn = ra.load("nbody")
    bars = plots.peak(fn).figure.axes[0].collections
    top = max(path.vertices[:, 1].max() for each in bars for path in each.get_paths())
    assert top == ra.pressure(fn).vgpr.max()


def test_the_staircase_marks_a_count():
    picture = plots.staircase("gfx906", "gfx1030", mark=65)
    assert list(drawn(picture)["gfx906, wave64"].get_data().values) == list(range(10, 0, -1))
    assert "gfx1030, wave32 at 65: 12 waves" in picture.summary


def test_a_tuple_has_a_stripe_for_each_dword_as_long_as_it_is_live():
    fn = ra.parse("""
        %row:vreg_96 = DS_READ_B96_gfx9 $vgpr0, 0, 0
        S_NOP 0, implicit %row.sub0_sub1
        S_ENDPGM 0, implicit %row.sub2
    """)
    stripes = pictures.live_ranges(fn).figure.axes[0].patches[1:]
    assert [each.get_height() for each in sorted(stripes, key=lambda s: s.get_x())] == [1, 1, 2]


def test_live_ranges_get_a_bar_for_each_segment():
    picture = pictures.live_ranges(ra.load("saxpy"), registers=["%32", "%25"], subranges=True)
    assert picture.summary.splitlines() == [
        "%32 [400r,432r)[432r,448r)",
        "%25.sub0 [80r,272r)",
        "%25.sub1 [256r,272r)",
    ]
    assert sum(each.get_alpha() == 0.6 for each in picture.figure.axes[0].patches) == 4
    with pytest.raises(ra.Error, match="window="):
        pictures.live_ranges(ra.load("gemm_tile"))


def test_control_flow_gives_frequencies_and_odds():
    picture = pictures.control_flow(ra.load("nbody"), mark=[8], notes={8: "hot"})
    assert "bb.8  runs 640×, hot (marked); to bb.9 3%; to bb.8 97%" in picture.summary
    assert len(picture.figure.axes[0].patches) == 10 + 13


def test_names_are_not_mathematics_and_the_readers_settings_stay():
    settings = dict(matplotlib.rcParams)
    fn = replace(ra.load("saxpy"), name=r"$\notacommand{$")
    assert plots.pressure(fn).png()
    assert pictures.live_ranges(fn, (0, 9)).png()
    assert matplotlib.rcParams["text.parse_math"] == settings["text.parse_math"]


@pytest.mark.parametrize("view", [plots.pressure, plots.peak, pictures.live_ranges])
def test_a_function_without_registers_can_be_drawn(view):
    assert view(ra.parse("S_ENDPGM 0")).png()


def test_the_explorer_follows_its_controls():
    explorer = OccupancyExplorer("gfx90a", vgprs=65, agprs=8)
    assert "6 waves per SIMD, limited by VGPRs" in explorer.children[1].value
    explorer.controls["lds_kib"].value = 32
    assert "2 waves per SIMD, limited by LDS" in explorer.children[1].value
    explorer.controls["mcpu"].value = "gfx1030"
    assert (explorer.controls["agprs"].value, explorer.gpu.wave_size) == (0, 32)
    assert "gfx1030, wave32" in explorer.children[1].value


def test_the_explorer_says_when_a_work_group_cannot_fit():
    sentences = OccupancyExplorer(vgprs=100, workgroup=1024).sentences()
    assert "The budget is 64 VGPRs" in sentences[-2]
    assert "could not be launched" in sentences[-1]
    with pytest.raises(ra.Error, match="agprs=4 is not possible on gfx906"):
        OccupancyExplorer(agprs=4)
