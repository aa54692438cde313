"""Assignments, from the chapters and from seeds, and one of them through nbgrader itself."""

import csv
import os
import re
import shutil
import subprocess
import sys

import pytest

import amdgpu_ra as ra
from amdgpu_ra.course import catalogue
from amdgpu_ra.course.assignments import feedback, grade, solve, student_id, task
from amdgpu_ra.course.assignments.__main__ import main
from amdgpu_ra.course.assignments.notebooks import from_chapter
from amdgpu_ra.course.assignments.tracing import KINDS, variant
from amdgpu_ra.course.exercise import Exercise
from tools.run_notebooks import NOTEBOOKS, chapters, read, write

SEEDS = [f"week1/{number}" for number in range(20)]


def marked(notebook, role):
    cells = (each for each in notebook.cells if each.metadata.get("nbgrader", {}).get(role))
    return {each.metadata.nbgrader.grade_id: each for each in cells}


def fill(path, answers):
    notebook = read(path)
    for name, source in answers.items():
        marked(notebook, "solution")[f"{name}-answer"].source = source
    write(notebook, path)


def test_through_nbgrader_only_a_student_s_own_answers_get_marks(tmp_path):
    def nbgrader(*arguments):
        command = [sys.executable, "-m", "nbgrader", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    assert main(["week1", "06", *KINDS, "--course", str(tmp_path)]) == 0
    # One short notebook: the tracing tasks, and an exercise of the chapter.
    source = tmp_path / "source/week1"
    (chapter,), notebook = source.glob("06_*"), read(source / "tracing.ipynb")
    notebook.cells += [
        marked(read(chapter), "solution")["06-first_fit-answer"],
        marked(read(chapter), "grade")["06-first_fit-test"],
    ]
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    write(notebook, source / "tracing.ipynb")
    chapter.unlink()

    nbgrader("generate_assignment", "week1")
    released = (tmp_path / "release/week1/tracing.ipynb").read_text()
    assert not re.search(r"solve\(|grade\(|strict|def overlap|NotImplemented", released)
    assert "def first_fit" in released

    answers = {kind: f"{kind} = {solve(kind, 'week1/solved')!r}" for kind in KINDS}
    solution = {"06-first_fit": catalogue.solution_path("06.first_fit").read_text()}
    copied = answers | {"pressure": f"student = 'solved'\n{answers['pressure']}"}
    for student, given in {"solved": answers | solution, "blank": {}, "copied": copied}.items():
        shutil.copytree(tmp_path / "release/week1", tmp_path / "submitted" / student / "week1")
        fill(tmp_path / "submitted" / student / "week1/tracing.ipynb", given)
    nbgrader("autograde", "week1")
    nbgrader("export")
    rows = csv.DictReader((tmp_path / "grades.csv").read_text().splitlines())
    marks = {row["student_id"]: (float(row["score"]), float(row["max_score"])) for row in rows}
    assert marks == {"solved": (5, 5), "blank": (0, 5), "copied": (0, 5)}


@pytest.mark.parametrize("path", chapters(NOTEBOOKS), ids=lambda path: path.name[:2])
def test_every_exercise_is_marked_and_no_cell_shows_a_solution(path):
    notebook = from_chapter(path)
    names = [name.replace(".", "-") for name in catalogue.of_chapter(path.name[:2], Exercise)]
    assert set(marked(notebook, "grade")) == {f"{name}-test" for name in names}
    assert set(marked(notebook, "solution")) == {f"{name}-answer" for name in names}
    for cell in notebook.cells:
        assert not cell.get("outputs")
        assert not re.search(r"(?m)^check\(|\.ipynb", cell.source.partition("### BEGIN")[0])


def test_feedback_has_hints_and_no_solution():
    shown = feedback("06.first_fit", ...).html()
    assert "Hint 1" in shown
    assert "overlap(" not in shown


@pytest.mark.parametrize("kind", KINDS)
def test_seeds_give_different_tasks_which_their_own_answers_pass(kind):
    assert len({task(kind, seed).text.partition("\n")[2] for seed in SEEDS}) == len(SEEDS)
    assert len({str(solve(kind, seed)) for seed in SEEDS}) > len(SEEDS) / 2
    for seed in SEEDS:
        grade(kind, seed, solve(kind, seed))
        for wrong in (..., None, [], {}, list(solve(kind, seed))[:-1]):
            with pytest.raises(AssertionError):
                grade(kind, seed, wrong)


def test_a_variant_is_the_same_in_another_process():
    code = "from amdgpu_ra.course.assignments import task; print(task('victim', 'a'))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    there = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    assert there.strip() == task("victim", "a").text


def test_the_four_rules_of_chapter_06_are_enough_for_the_queue():
    for seed in SEEDS:
        fn, _, answer = variant("queue", seed)
        rows = [(block.index, each) for block in fn.blocks for each in block.instructions]

        def rank(reg, rows=rows):
            named = [at for at, (_, each) in enumerate(rows) if each.reads(reg) or each.writes(reg)]
            first, last = named[0], named[-1]
            is_global = rows[first][0] != rows[last][0]
            is_copy = rows[first][1].opcode.is_copy
            return is_copy, is_global, reg.width, last - first if is_global else -first

        assert [str(reg) for reg in sorted(fn.classes, key=rank, reverse=True)] == answer


def test_the_spelling_of_an_answer_does_not_matter():
    answer = solve("registers", "a")
    grade("registers", "a", {k[1:]: v.upper().replace(":", " : ") for k, v in answer.items()})
    grade("queue", "a", tuple(solve("queue", "a")))


def test_a_student_is_known_by_the_hub_or_by_what_they_type(monkeypatch):
    monkeypatch.delenv("JUPYTERHUB_USER", raising=False)
    with pytest.raises(ra.Error, match="type your student id"):
        student_id("")
    monkeypatch.setenv("JUPYTERHUB_USER", "s17")
    assert (student_id(""), student_id(" s4 ")) == ("s17", "s4")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["week1", "queue"], "is there already"),
        (["../week2", "queue"], "cannot name an assignment"),
        (["week2", "queue", "99"], "neither a chapter nor a tracing task"),
        (["week2", "00"], "has no exercises"),
    ],
)
def test_a_refused_request_changes_nothing(tmp_path, capsys, arguments, message):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    (tmp_path / "nbgrader_config.py").write_text("# mine")
    assert main(["week1", "pressure", "--course", str(tmp_path)]) == 0
    before = files()
    assert before[tmp_path / "nbgrader_config.py"] == b"# mine"
    assert main([*arguments, "--course", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err
    assert files() == before
