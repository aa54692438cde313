"""The steppers of the passes around greedy."""

import pytest

import amdgpu_ra as ra
from amdgpu_ra.cli import main
from amdgpu_ra.views import passes, tables
from amdgpu_ra.views.passes.work import work_of
from amdgpu_ra.views.sentences import sentence
from amdgpu_ra.views.stepper import Ranges
from tests.passes.images import image_kernel

CLAUSES, NSA, BANKS = "si-form-memory-clauses", "amdgpu-nsa-reassign", "amdgpu-regbanks-reassign"
SHRINK = f"greedy,{NSA},virtregrewriter,si-shrink-instructions"
EXAMPLES = [
    (
        CLAUSES,
        "clause_debug",
        "gfx906",
        "start join join refuse clause join join join refuse clause",
    ),
    (SHRINK, "nsa_run", "gfx1030", "start status unassign search move total shrink"),
    (SHRINK, "nsa_rollback", "gfx1030", "start status status unassign search refuse undo"),
    (
        f"greedy,{BANKS},virtregrewriter",
        "bank_conflict",
        "gfx1030",
        "start stall price search move",
    ),
    ("waterfall", "waterfall_av", "gfx90a", "need scc copy save header body restore"),
    ("scc-copies", "scc_copies", "gfx906", "lower lower lower lower total"),
]


@pytest.mark.parametrize(("names", "example", "mcpu", "kinds"), EXAMPLES)
def test_each_decision_has_a_frame_and_a_sentence(names, example, mcpu, kinds, capsys):
    result = ra.run(names, ra.load(example, mcpu))
    board = passes.storyboard(result)
    assert " ".join(each.kind for each in board.frames).startswith(kinds)
    assert all(each.sentence for each in board.frames)
    assert board.packed()
    for work in work_of(result, passes.TABS):
        assert all(sentence(each) for each in work.events if ".passes." in type(each).__module__)
    assert main(["run", names, example, "--mcpu", mcpu]) == 0
    assert capsys.readouterr().out == result.mir()


def test_step_finds_the_pass():
    assert "Waterfall" in repr(ra.step(ra.run("waterfall", ra.load("waterfall"))))
    result = ra.allocate(ra.load("nsa_run", "gfx1030"))
    assert "VGPR run" in repr(ra.step(result))
    assert "move from v1, v2, v0 to v0, v1, v2" in repr(ra.step(result, NSA, "move"))
    with pytest.raises(ra.Error, match="did not run"):
        ra.step(result, BANKS)
    with pytest.raises(ra.Error, match="no step here is a 'undo'"):
        ra.step(result, NSA, "undo")


def test_a_run_with_no_ranges_is_passed_over():
    result = ra.allocate(ra.load("bank_conflict", "gfx1030"), banks=True)
    assert "%e moves from v4 to v7" in repr(ra.step(result, BANKS, "move"))


def last_bars(board):
    (matrix,) = (pane for pane, _ in board.frames[-1].panes if isinstance(pane, Ranges))
    there = (each for each in matrix.bars if each.until >= board.now)
    return {each.name: matrix.tracks[each.row].label.split()[0] for each in there}


@pytest.mark.parametrize("seed", range(4))
def test_the_matrix_ends_as_the_allocation_does(seed):
    result = ra.run(f"greedy,{NSA},{BANKS},virtregrewriter", image_kernel(seed, "gfx1010"))
    expected = {str(reg): to.short for reg, to in result.assignment.items()}
    assert last_bars(passes.storyboard(result)) == expected


def test_a_clone_that_misses_the_matrix_is_shown_so():
    faulty = ra.Policies(enter_clone=lambda run, reg, to: run.register_map.update({reg: to}))
    result = ra.allocate(ra.load("nsa_clone", "gfx1030"), vgprs=4, policies=faulty)
    board = passes.storyboard(result)
    (clone,) = {*map(str, result.runs[-1].register_map)} - set(last_bars(board))
    assert f"The map has {clone}, but the matrix does not." in board.frames[0].sentence


@pytest.mark.parametrize("form", ["kill", "bundle"])
def test_the_table_shows_what_a_clause_costs(form):
    table = tables.before_and_after(ra.run(CLAUSES, ra.load("clause_replay"), clauses=form))
    assert max(filter(None, table.vgpr_before)) == 3
    assert table.vgpr_after.max() == 5
