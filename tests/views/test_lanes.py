"""The simulator's stepper shows what the simulator did."""

import numpy as np
import pytest

import amdgpu_ra as ra
from amdgpu_ra.passes.sgpr_spills_2016 import CarrierSought, DwordPlaced, SpillExpanded
from amdgpu_ra.verify.simulator import SimulationError
from amdgpu_ra.views import lane_words, lanes
from amdgpu_ra.views.sentences import sentence
from tests.passes.spilling import SGPRS, crowded

MASKED = """
%saved:sreg_64 = S_MOV_B64 $exec
$exec = S_MOV_B64 6
%x:vgpr_32 = V_ADD_U32_e32 $sgpr4, $vgpr0
$exec = S_MOV_B64 %saved
S_CMP_LG_U32 $sgpr4, 0
S_ENDPGM 0, implicit %x
"""
PASSES_2016 = "greedy,virtregrewriter,sgpr-spills-2016"


def masked(**options):
    return ra.simulate(ra.parse(MASKED), registers={"s4": 10}, history=True, **options)


def grid(frame):
    pane = frame.panes[0].pane
    return {
        name: [cell.text for cell in pane.cells if cell.row == row]
        for row, name in enumerate(pane.rows)
    }


def scalars(frame):
    return dict(row.cells for row in frame.panes[2].pane.rows)


def test_inactive_and_undefined_lanes_differ_in_their_text():
    frames = lanes.storyboard(masked(), lanes=range(4)).frames
    assert grid(frames[0]) == {"EXEC": ["on"] * 4, "v0": list("0123"), "%x": ["?"] * 4}
    assert grid(frames[3]) == {
        "EXEC": ["off", "on", "on", "off"],
        "v0": ["(0)", "1", "2", "(3)"],
        "%x": ["(?)", "11", "12", "(?)"],
    }
    assert set(frames[3].panes[0].cue["marks"]) == {"2,1", "2,2"}
    assert "lanes 1 and 2" in frames[3].sentence
    assert [scalars(frames[at])["SCC"] for at in (4, 5)] == ["?", "1"]
    assert scalars(frames[0])["s4"] == "10"


def test_step_opens_on_a_kind_and_has_a_picture():
    stepper = ra.step(masked(), start="exec")
    assert stepper.frame == 2
    assert stepper.board.png().startswith(b"\x89PNG")


def test_the_lane_that_is_read_is_outlined_and_named():
    fn = ra.parse("$sgpr0 = V_READFIRSTLANE_B32 $vgpr0\n$sgpr1 = V_READLANE_B32 $vgpr0, 1")
    _, first, chosen = lanes.storyboard(ra.simulate(fn, exec=0b1100, history=True)).frames
    assert [list(each.panes[0].cue["marks"]) for each in (first, chosen)] == [["1,2"], ["1,1"]]
    assert first.sentence == "s0 takes lane 2 of v0, which is 2."


def test_a_failed_run_opens_on_its_error():
    code = MASKED.replace("S_CMP_LG_U32 $sgpr4, 0", "DS_WRITE_B32_gfx9 $vgpr0, %x, 0, 0")
    with pytest.raises(SimulationError) as caught:
        ra.simulate(ra.parse(code), registers={"s4": 10}, history=True)
    board = ra.step(caught.value).board
    assert board.frames[board.start].kind == "error"
    assert "%x is undefined" in board.frames[board.start].sentence


def test_a_replay_and_its_store_are_shown():
    run = ra.simulate(ra.load("clause_replay"), memory=range(192), xnack=True, history=True)
    board = lanes.storyboard(run)
    kinds = [frame.kind for frame in board.frames if frame.kind]
    assert kinds == ["fault", "replay", "replay", "store"]
    (row,) = board.frames[-1].panes[3].pane.rows
    assert [cell[:8] for cell in row.cells] == ["memory", "512, 516", "64, 66, ", "lanes 0 "]


def test_scratch_has_rows_and_the_2016_scheme_has_sentences():
    result = ra.run(PASSES_2016, ra.with_budget(crowded(30), sgprs=SGPRS), max_carriers=0)
    board = lanes.storyboard(ra.simulate(result.after, exec=0b110, history=True), "store")
    rows = grid(board.frames[board.start])
    slot = next(cells for name, cells in rows.items() if name.startswith("%stack."))
    assert slot[:4] == ["(?)", "1", "2", "(?)"]  # The borrowed v0, saved from the active lanes.
    for kind in (CarrierSought, DwordPlaced, SpillExpanded):
        assert "scratch" in sentence(next(iter(result.trace.of(kind))))


def test_every_row_of_a_kernel_ends_as_the_simulator_left_it():
    fn = ra.allocate(ra.load("saxpy")).after
    x = np.arange(128, dtype=np.float32)
    run = ra.simulate(fn, {"y": x, "x": x, "a": [2.0], "n": 70}, grid=2, history=True)
    rows = grid(lanes.storyboard(run, wave=1).frames[-1])
    assert rows.pop("EXEC").count("on") == 6
    assert rows
    for name, cells in rows.items():
        assert [each.strip("()") for each in cells] == [
            lane_words.dword(each) for each in run[name].tolist()[:16]
        ]


def test_a_long_run_keeps_both_ends(monkeypatch):
    monkeypatch.setattr(lanes, "STEPS_AT_EACH_END", 1)
    frames = lanes.storyboard(masked()).frames
    assert len(frames) == 4
    assert "4 steps" in frames[2].sentence
    assert grid(frames[-1])["%x"][1] == "11"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"wave": 1}, "waves are 0 to 0"),
        ({"lanes": [64]}, "0 to 63"),
        ({"start": "fault"}, "from 1 to 7"),
        ({"registers": ["s4"]}, "is scalar"),
        ({"run": "sgpr"}, "choose a wave"),
    ],
)
def test_bad_options_are_explained(options, words):
    with pytest.raises(ra.Error, match=words):
        ra.step(masked(), **options)


def test_a_run_without_history_is_explained():
    with pytest.raises(ra.Error, match="history=True"):
        ra.step(ra.simulate(ra.parse("S_ENDPGM 0")))
