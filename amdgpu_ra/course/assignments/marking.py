"""What an assignment's cells call: feedback for the student, and the marker's strict tests."""

import os
from dataclasses import replace
from pathlib import Path

from amdgpu_ra.course.assignments.tracing import solve
from amdgpu_ra.course.checking import Verdict, check
from amdgpu_ra.errors import Error


def feedback(name: str, answer: object) -> Verdict:
    """As `check`, with the hints but without the solution."""
    return replace(check(name, answer, strict=False), solution="")


def student_id(typed: str = "") -> str:
    """Whose variant this is. Under the autograder, no student can choose another's."""
    if os.environ.get("NBGRADER_EXECUTION") == "autograde":
        return Path.cwd().parent.name  # It runs in autograded/STUDENT/ASSIGNMENT.
    if found := typed.strip() or os.environ.get("JUPYTERHUB_USER"):
        return found
    raise Error('type your student id between the quotes of student_id(""), and run it again.')


def grade(kind: str, seed: str, answer: object) -> None:
    """Raise `AssertionError` unless this is the answer to a tracing task."""
    expected = solve(kind, seed)
    if _plain(answer) != _plain(expected):
        raise AssertionError(f"For variant {seed} the answer is {expected}, not {answer!r}.")


def _plain(answer: object) -> object:
    """Without what does not matter: spaces, case, `%`, quotes round numbers, kind of bracket."""
    if isinstance(answer, dict):
        return {_plain(key): _plain(value) for key, value in answer.items()}
    if isinstance(answer, list | tuple):
        return tuple(map(_plain, answer))
    return str(answer).replace(" ", "").lower().removeprefix("%")
