import json
import zlib
from functools import cache
from io import BytesIO
from itertools import combinations

import pytest
from PIL import Image

import amdgpu_ra as ra
from amdgpu_ra.regalloc.events import Assigned, Dequeued, Evicted
from amdgpu_ra.regalloc.spill.events import Spilled
from amdgpu_ra.regalloc.split.events import RegionSplitWeighed, Split, Vote
from amdgpu_ra.views.stepper import Graph, Grid, Listing, Ranges, Storyboard, Table, storyboard
from tests.views.stepper_examples import CROWDED, chain, walk

KERNELS = {
    "nbody": ("gfx906", 24),
    "uniforms": ("gfx906", None),
    "call": ("gfx906", None),
    "wave_scan": ("gfx906", None),
    "attention": ("gfx90a", None),
    "half_dot": ("gfx1100", None),
    "saxpy_debug": ("gfx906", None),
}


@cache
def allocated(name):
    if name == "crowded":
        return ra.allocate(ra.parse(CROWDED), vgprs=3)
    mcpu, vgprs = KERNELS[name]
    return ra.allocate(ra.load(name, mcpu=mcpu), vgprs=vgprs)


def pane_at(board, now, kind, title=None):
    panes = (pane for pane, _ in board.frames[now].panes if isinstance(pane, kind))
    return next((pane for pane in panes if title in (None, pane.title)), None)


def present(items, now):
    return [each for each in items if each.since <= now < each.until]


@pytest.mark.parametrize("name", [*KERNELS, "crowded"])
def test_each_run_ends_on_the_register_map_and_the_output(name):
    result = allocated(name)
    board = storyboard(result)
    drawn = {}
    for span in board.spans().values():
        if chart := pane_at(board, span[-1], Ranges):
            bars = present(chart.bars, span[-1])
            assert all(bar.row is not None for bar in bars)
            drawn |= {bar.name: bar.note for bar in bars if bar.name}
    assert drawn == {str(reg): to.short for reg, to in result.assignment.items()}

    lines = present(pane_at(board, board.now - 1, Listing).lines, board.now - 1)
    lines = [each.text for each in lines if not each.text.startswith("bb.")]
    code = [each for each in result.after.instructions() if not each.opcode.is_debug]
    assert len(lines) == len(code)
    assert all(each.opcode.name in line for each, line in zip(code, lines, strict=True))


@pytest.mark.parametrize("name", ["crowded", "nbody", "half_dot"])
def test_no_frame_draws_two_ranges_in_one_place(name):
    board = storyboard(allocated(name))
    for now in range(0, board.now, 3):
        chart = pane_at(board, now, Ranges)
        boxes = [
            (start, end, bar.row + below, bar.row + below + size)
            for bar in present(chart.bars if chart else (), now)
            if bar.name and bar.row is not None
            for start, end, below, size in bar.boxes
        ]
        for a, b in combinations(boxes, 2):
            assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2]


def test_the_head_of_the_queue_has_the_next_turn():
    result = allocated("crowded")
    board = storyboard(result)
    heads = [
        queue[0].cells[0]
        for now, frame in enumerate(board.frames)
        if frame.kind != "plan" and (queue := present(pane_at(board, now, Table).rows, now))
    ]
    assert heads == [str(each.reg) for each in result.trace.of(Dequeued)]


def test_a_step_is_one_decision():
    result = allocated("nbody")
    trace, kinds = result.trace, [frame.kind for frame in storyboard(result).frames]
    assert kinds.count("spill") == len(trace.of(Spilled)) > 0
    assert kinds.count("split") == len(trace.of(Split)) > 0
    assert 0 < kinds.count("evict") <= len(trace.of(Evicted))
    assert kinds.count("assign") + kinds.count("evict") <= len(trace.of(Assigned))


def test_placement_settles_on_the_bundles_that_the_allocator_chose():
    result = allocated("nbody")
    board = storyboard(result, start="placement")
    plan = next(each for each in result.trace.of(RegionSplitWeighed) if each.chosen or each.compact)
    placement = plan.placement or plan.compact
    last = board.start + 1 + sum(isinstance(step, Vote) for step in placement.steps)
    badges = present(pane_at(board, last, Graph).badges, last)
    assert {int(each.key) for each in badges if each.style == "chosen"} == placement.in_register
    assert board.frames[last + 1].kind == "split"


def test_spill_code_appears_in_the_step_that_spills():
    board = storyboard(allocated("crowded"), start="spill")
    lines = pane_at(board, board.start, Listing).lines
    assert not any("SI_SPILL" in line.text for line in present(lines, board.start - 1))
    assert any("SI_SPILL_V32_SAVE" in line.text for line in present(lines, board.start))


def test_sgprs_fill_lanes_as_they_are_written():
    board = storyboard(allocated("uniforms"), start="lanes")
    grid = pane_at(board, board.start, Grid)
    last = board.span_at(board.start)[-1]
    assert 0 < len(present(grid.cells, board.start)) < len(present(grid.cells, last))
    assert len(grid.columns) == 64


def test_sgprs_that_get_no_lanes_are_shown_going_to_scratch():
    board = storyboard(ra.allocate(ra.load("uniforms"), max_carriers=0), run="lanes")
    assert "scratch" in board.frames[board.start].sentence
    assert board.png()


def test_calls_and_reserved_rows_are_marked():
    board = storyboard(allocated("call"), run="sgpr")
    chart = pane_at(board, board.start, Ranges)
    assert {"call", "fixed"} <= {bar.style for bar in chart.bars}
    notes = " ".join(track.note for track in chart.tracks)
    assert "reserved for the stack pointer" in notes and "over the budget" in notes


def test_it_opens_on_the_run_where_most_happens():
    for name, tab in (("uniforms", "SGPR run"), ("nbody", "VGPR run")):
        board = storyboard(allocated(name))
        assert board.start == board.parts[tab]


def test_following_opens_on_the_first_step_about_it():
    board = storyboard(allocated("crowded"), follow=3)
    assert (board.follow, board.frames[board.start].about[0]) == ("%3", "%3")


def test_a_failed_allocation_opens_on_its_failure():
    with pytest.raises(ra.OutOfRegistersError) as caught:
        ra.allocate(ra.parse(CROWDED), vgprs=1)
    for given in (caught.value, caught.value.partial):
        board = ra.step(given).board
        assert board.frames[board.start].sentence == str(caught.value)
        why = [row.cells for row in board.frames[board.start].panes[-1].pane.rows]
        assert any(cells[0] == "v0" and cells[1].startswith("is taken") for cells in why)


def test_the_code_is_numbered_by_the_rows_of_the_input():
    result = allocated("crowded")
    lines = storyboard(result).frames[0].panes[2].pane.lines
    labels = [line.label for line in lines if line.since == 0 and line.label]
    assert labels == [str(row) for row in ra.pressure(result.before).index]


def test_a_function_with_no_ranges_says_so():
    assert "nothing to step" in repr(ra.step(ra.allocate(ra.parse("S_ENDPGM 0"))))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"run": "sgpr"}, "no 'sgpr' run. It has: vgpr"),
        ({"start": 999}, "no step 999"),
        ({"start": "placement"}, "one of start, assign"),
        ({"follow": "%999"}, "no register %999"),
    ],
)
def test_bad_options_say_what_there_is(options, words):
    with pytest.raises(ra.Error, match=words):
        ra.step(allocated("crowded"), **options)


def test_a_function_is_not_a_result():
    with pytest.raises(ra.Error, match="step takes the result of allocate"):
        ra.step(ra.parse(CROWDED))


def test_the_widget_has_a_steady_summary_and_a_picture():
    first, second = (ra.step(ra.allocate(ra.parse(CROWDED), vgprs=3)) for _ in range(2))
    (data, _), (again, _) = first._repr_mimebundle_(), second._repr_mimebundle_()
    assert data["text/plain"] == again["text/plain"] and "1 spill" in data["text/plain"]
    assert data["image/png"] == again["image/png"]
    assert "application/vnd.jupyter.widget-view+json" in data


@pytest.mark.parametrize("start", ["evict", "split", "placement", "spill"])
def test_each_kind_of_frame_has_a_picture(start):
    image = Image.open(BytesIO(storyboard(allocated("nbody"), start=start).png()))
    assert image.height > 250 and len(image.getcolors()) > 8


def test_data_grows_with_the_trace_and_no_faster():
    small, large = (
        len(zlib.decompress(storyboard(ra.allocate(ra.parse(chain(size)))).packed()))
        for size in (200, 2000)
    )
    assert large < 13 * small


def test_a_large_storyboard_sends_its_opening_frame_first(monkeypatch):
    monkeypatch.setattr("amdgpu_ra.views.stepper.widget.MANY_FRAMES", 10)
    stepper = ra.step(allocated("nbody"), start="evict")
    opening = json.loads(zlib.decompress(stepper._opening))
    assert [at for at, frame in enumerate(opening["frames"]) if frame[3]] == [stepper.frame]
    assert not stepper._packed
    stepper._ipython_display_()
    assert stepper._packed == stepper.board.packed()


def test_any_pass_can_make_a_storyboard_and_each_pane_is_sent_once():
    board = walk("A walk")
    panes = json.loads(zlib.decompress(board.packed()))["panes"]
    assert [each["type"] for each in panes].count("listing") == 1
    assert repr(board).splitlines()[:2] == ["A walk", "  3 steps (2 skip, 1 load)"]
    assert Image.open(BytesIO(board.png())).width == 880
    with pytest.raises(ra.Error, match="no frames"):
        Storyboard("Empty").html()
