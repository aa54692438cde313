"""Makes the instructor's version of an assignment, from which nbgrader makes the students'."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nbformat

from amdgpu_ra.course.assignments.tracing import KINDS
from amdgpu_ra.course.catalogue import solution_path

Cell = Any
Notebook = Any
_format: Any = nbformat  # It has no type annotations.

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_BOOK_LINK = re.compile(r"\[([^\]]*)\]\(\w+\.ipynb[^)]*\)")
_TRACING = """\
# Tracing the allocator

These functions are made from your student id, so each student has their own. Work each answer \
out by hand, and write it in place of `...`. Answers are marked after you hand in.

On JupyterHub your id is known. Elsewhere, type it between the quotes, exactly as your course has \
it."""


def from_chapter(path: Path) -> Notebook:
    """The whole chapter, with a point for each exercise."""
    cells = []
    for cell in _format.read(path, as_version=4).cells:
        tags, name = cell.metadata.get("tags", ()), cell.metadata.get("exercise", "")
        if "answer" in tags:
            solution = solution_path(name).read_text(encoding="utf-8")
            cells.append(_answer(name, cell.source, solution))
        elif "check" in tags:
            arguments = f'"{name}", {name.partition(".")[2]}'
            seen = f"from amdgpu_ra.course.assignments import feedback\n\nfeedback({arguments})"
            hidden = f"from amdgpu_ra.course import check\n\ncheck({arguments}, strict=True)"
            cells.append(_test(name, seen, hidden))
        elif cell.cell_type == "code":
            cells.append(_format.v4.new_code_cell(cell.source))
        elif "navigation" not in tags:  # The other chapters are not handed out with this one.
            cells.append(_format.v4.new_markdown_cell(_BOOK_LINK.sub(r"\1", cell.source)))
    return _notebook(cells)


def from_tracing(assignment: str, kinds: Iterable[str]) -> Notebook:
    """A point for each task. The assignment's name is part of the seed, so a resit differs."""
    imports = "from amdgpu_ra.course.assignments import"
    identity = _format.v4.new_code_cell(f'{imports} student_id, task\n\nstudent = student_id("")')
    cells = [_format.v4.new_markdown_cell(_TRACING), identity]
    prefix = repr(f"{assignment}/")
    for kind in kinds:
        title, chapter, _ = KINDS[kind]
        arguments = f"{kind!r}, {prefix} + student"
        # It asks afresh who the student is, since the variable is theirs to change.
        hidden = f"grade({kind!r}, {prefix} + student_id(student), {kind})"
        cells += [
            _format.v4.new_markdown_cell(f"## {title}\n\nChapter {chapter} has the rules."),
            _format.v4.new_code_cell(f"task({arguments})"),
            _answer(kind, f"{kind} = ...", f"{imports} solve\n\n{kind} = solve({arguments})"),
            _test(
                kind,
                f'assert {kind} is not ..., "Write your answer in the cell above."',
                f"{imports} grade, student_id\n\n{hidden}",
            ),
        ]
    return _notebook(cells)


def _answer(name: str, blank: str, solution: str) -> Cell:
    source = f"{blank}\n### BEGIN SOLUTION\n{solution.strip()}\n### END SOLUTION"
    return _marked(source, f"{name}-answer", solution=True, grade=False, locked=False)


def _test(name: str, seen: str, hidden: str) -> Cell:
    source = f"{seen}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
    return _marked(source, f"{name}-test", solution=False, grade=True, locked=True, points=1)


def _marked(source: str, name: str, **fields: object) -> Cell:
    fields |= {"grade_id": name.replace(".", "-"), "schema_version": 3, "task": False}
    return _format.v4.new_code_cell(source, metadata={"nbgrader": fields})


def _notebook(cells: list[Cell]) -> Notebook:
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return _format.v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})
