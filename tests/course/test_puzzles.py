from contextlib import suppress
from random import Random

import pytest

import amdgpu_ra as ra
from amdgpu_ra.course import play, puzzle
from amdgpu_ra.course.game import position
from amdgpu_ra.course.game.rules import IllegalMoveError
from amdgpu_ra.course.puzzles import PUZZLES
from tests.generator import final_memory, generate

# Stores and reloads, copies, registers: the solution's, then greedy's. The tasks quote these.
SCORES = {
    "three_seats": [(0, 0, 3), (0, 0, 3)],
    "hints": [(0, 0, 4), (0, 0, 4)],
    "fragments": [(0, 0, 3), (0, 0, 4)],
    "aligned": [(0, 0, 4), (0, 0, 5)],
    "make_room": [(0, 0, 4), (2, 0, 4)],
    "victim": [(2, 0, 3), (2, 0, 3)],
    "one_copy": [(0, 1, 3), (2, 0, 3)],
    "idle": [(3, 0, 3), (3, 0, 3)],
    "hot_loop": [(2, 0, 3), (3, 0, 3)],
    "cold_path": [(4, 0, 3), (4, 0, 3)],
    "recompute": [(0, 1, 4), (2, 0, 4)],
    "lanes": [(2, 0, 12), (4, 0, 12)],
}


@pytest.mark.parametrize("name", PUZZLES)
def test_each_puzzle_is_solved_by_its_solution(name):
    game = puzzle(name)
    assert game.score is None
    game.solve()
    assert [game.score, game.greedy] == SCORES[name]
    beats = game.score < game.greedy
    assert game.verdict.endswith("You beat greedy!" if beats else "You match greedy.")


@pytest.mark.parametrize("name", list(PUZZLES)[1:])
def test_first_fit_alone_solves_none_but_the_first(name):
    game = puzzle(name)
    with suppress(IllegalMoveError):
        game.fill()
    assert game.score is None or game.score > game.par


@pytest.mark.parametrize(
    ("name", "moves", "score", "words"),
    [
        ("idle", "spill %a; fill", (6, 0, 3), "Greedy does better."),
        ("hot_loop", "spill %a; fill", (18, 0, 3), "Greedy does better."),
        ("hot_loop", "split %a 3 5; spill %0; fill", (3, 0, 3), "There is a better answer still."),
        ("recompute", "spill %k; fill", (0, 4, 4), "There is a better answer still."),
    ],
)
def test_the_obvious_move_costs_more(name, moves, score, words):
    game = puzzle(name)
    game.play(moves)
    assert game.score == score
    assert game.verdict.endswith(words)


@pytest.mark.parametrize(
    ("name", "move", "why"),
    [
        ("make_room", "assign %b v3", "%q is in v[2:3], and both are live at row 3"),
        ("make_room", "assign %a v0", "%p is in v[0:1], and both are live at row 1"),
        ("three_seats", "assign %a v0", "the code keeps a value of its own there"),
        ("three_seats", "assign %a v3", "the budget is 3 VGPRs"),
        ("three_seats", "assign %a s0", "has no SGPRs"),
        ("three_seats", "assign %a v999", "has no such register"),
        ("three_seats", "assign %a <b>", "is not a register"),
        ("three_seats", "assign %z v0", "%z is not in play"),
        ("three_seats", "evict %a", "is in no register"),
        ("three_seats", "swap %a %b", "is not a move"),
        ("aligned", "assign %p v1", "must start at a multiple of 2"),
        ("aligned", "assign %p v[0:2]", "is 2 dwords wide"),
        ("aligned", "spill %p", "cannot be spilled"),
        ("lanes", "assign %quad s2", "must start at a multiple of 4"),
        ("lanes", "assign %n s8", "reserved for the scratch descriptor"),
        ("idle", "split %a 3 99", "from 0 to 10"),
        ("idle", "split %x 0 4", "all of it, or none of it"),
        ("hot_loop", "split %a 4 5", "the edge from bb.1 to bb.1 leaves them"),
    ],
)
def test_an_illegal_move_is_explained_and_changes_nothing(name, move, why):
    game = puzzle(name)
    before = len(game.position.editor.trace)
    with pytest.raises(IllegalMoveError) as refusal:
        game.play(move)
    assert why in str(refusal.value)
    assert (game.moves, len(game.position.editor.trace)) == ([], before)
    assert game.position.allocation.disagreements() == []


def test_undo_takes_back_edits_but_not_the_opening():
    game = puzzle("victim")
    start = repr(game), ra.write(game.position.editor.function())
    game.solve()
    while game.moves:
        game.undo()
    assert (repr(game), ra.write(game.position.editor.function())) == start
    with pytest.raises(IllegalMoveError, match="no move to undo"):
        game.undo()


def test_the_checker_catches_what_the_rules_let_through(monkeypatch):
    monkeypatch.setattr(position.rules, "obstacle", lambda *_: None)
    game = puzzle("hints")
    game.assign("%z", "v0")
    game.fill()
    assert game.score is None
    assert game.verdict.startswith("The checker rejects")


@pytest.mark.parametrize("seed", range(16))
def test_any_legal_moves_keep_the_meaning(seed):
    random, file = Random(seed), ("vgpr", "sgpr")[seed % 2]
    game = play(generate(seed, size=8).function(), vgprs=64, sgprs=80, file=file)
    for _ in range(25):
        reg = random.choice(game.position.ranges)
        first = random.choice(
            [game.position.rows.index(each) for each in game.position.editor.references(reg)]
        )
        cut = f"split {reg} {max(first - random.randrange(3), 0)} {first + random.randrange(6)}"
        with suppress(IllegalMoveError):
            game.play(random.choice([cut, cut, cut, f"spill {reg}", f"assign {reg} {file[0]}12"]))
    game.fill()
    assert game.score, game.verdict
    assert final_memory(game.result.before) == final_memory(game.result.after)


def test_the_controls_make_the_same_moves():
    game = puzzle("one_copy")
    desk = game.desk
    desk.press("1")
    assert desk.widget.screen.board.frames[-1].kind == "illegal"
    for name, value in [("first", "2"), ("last", "5"), ("split", ""), ("v2", ""), ("pick", "%1")]:
        desk.press(name, value)
    desk.press("0")
    desk.press("fill")
    assert game.moves == ["split %a 2 5", "assign %0 v2", "assign %1 v0", "fill"]
    assert desk.widget.screen.board.frames[-1].sentence.endswith("You beat greedy!")
    game.undo()
    assert str(desk.hand) == "%b"


def test_a_saved_notebook_keeps_a_summary_and_a_picture():
    first, second = (puzzle("lanes")._repr_mimebundle_()[0] for _ in range(2))
    assert "Waiting: %args, %out, %n and %quad." in first["text/plain"]
    assert first["image/png"].startswith("iVBOR")
    assert all(first[kind] == second[kind] for kind in ("text/plain", "image/png"))


def test_what_cannot_be_played_is_refused():
    with pytest.raises(ra.Error, match="Choose from three_seats"):
        puzzle("sudoku")
    with pytest.raises(ra.Error, match="no virtual SGPRs"):
        play(ra.load("puzzle_idle"), file="sgpr")
    with pytest.raises(ra.Error, match="200 at most"):
        play(ra.parse("S_NOP 0\n" * 201 + "S_ENDPGM 0"))


@pytest.mark.browser
def test_playing_in_jupyterlab(tmp_path):
    expect = pytest.importorskip("playwright.sync_api").expect
    from tests.jupyter import lab

    with lab(tmp_path) as session:
        page = session.run(["from amdgpu_ra.course import puzzle\npuzzle('one_copy')"])
        game = page.locator(".ra-game")
        said = game.locator(".ra-sentence")
        game.press("1")
        expect(said).to_contain_text("%a cannot have v1", timeout=20_000)
        game.get_by_label("from row").select_option("2")
        expect(game.get_by_label("to row")).to_have_value("2")
        game.get_by_label("to row").select_option("5")
        game.get_by_label("Split off").press("Enter")
        expect(game.locator(".ra-line.ra-is-added")).to_contain_text("COPY")
        expect(game.get_by_label("Split off")).to_be_focused()
        game.get_by_label("Assign to v2").click()
        game.get_by_label("Code").locator("[data-register='%1']").first.click()
        for key in "0f":
            page.keyboard.press(key)
        expect(said).to_contain_text("You beat greedy!")
        page.keyboard.press("u")
        expect(said).to_contain_text("%1 takes v0")
        expect(game.get_by_text("can start in v2")).to_be_hidden()
        expect(page.locator(".jp-Cell")).to_have_count(1)
        assert not session.errors
