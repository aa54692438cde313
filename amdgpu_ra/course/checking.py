"""Runs a learner's answer through an exercise and says how it went."""

import inspect
import os
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal

lazy from IPython import display

from amdgpu_ra.course.catalogue import find, solution_path
from amdgpu_ra.course.exercise import Exercise, Mistake, described
from amdgpu_ra.course.source import highlighted
from amdgpu_ra.views.markup import folded, panel, prose

STRICT = "AMDGPU_RA_STRICT"
"""With this environment variable at 1, every check raises unless the answer is right."""

Outcome = Literal["right", "wrong", "unattempted"]
_LOOKS = {
    "right": ("✓ Right.", "vgpr"),
    "wrong": ("✗ Not yet.", "conflict"),
    "unattempted": ("○ Not attempted.", "fixed"),
}


@dataclass(frozen=True, slots=True, repr=False)
class Verdict:
    name: str
    outcome: Outcome
    message: str
    shown: tuple[object, ...] = ()
    hints: tuple[str, ...] = ()
    solution: str = ""

    def __bool__(self) -> bool:
        return self.outcome == "right"

    def __repr__(self) -> str:
        return f"{_LOOKS[self.outcome][0]} {self.message}"

    def html(self) -> str:
        heading, colour = _LOOKS[self.outcome]
        parts = [f"<b>{heading}</b> {prose(self.message)}"]
        for number, hint in enumerate(() if self else self.hints, 1):
            parts.append(folded(f"Hint {number}", prose(hint)))
        if self.solution:
            label = "Compare with our solution" if self else "Solution"
            parts.append(folded(label, highlighted(self.solution, "python")))
        return panel(colour, "".join(parts))

    def _ipython_display_(self) -> None:
        show: Any = display.display
        show({"text/plain": repr(self), "text/html": self.html()}, raw=True)
        for each in self.shown:
            show(each)


def check(name: str, answer: object, strict: bool | None = None) -> Verdict:
    """Mark an answer. An answer that is or holds `...`, or returns it, is not attempted yet.

    With `strict`, as an autograder needs, anything but a right answer raises `AssertionError`
    and no solution is shown.
    """
    found = find(name, Exercise)
    strict = os.environ.get(STRICT) == "1" if strict is None else strict
    outcome, message, shown = _judge(found, answer)
    path = solution_path(name)
    solution = path.read_text(encoding="utf-8") if path.is_file() and not strict else ""
    verdict = Verdict(name, outcome, message, shown, found.hints, solution)
    if strict and not verdict:
        raise AssertionError(f"{name}: {verdict}")
    return verdict


def _judge(found: Exercise, answer: object) -> tuple[Outcome, str, tuple[object, ...]]:
    try:
        praise = found.judge(_watched(answer))
    except NotImplementedError:
        return "unattempted", "Replace each `...` in the cell above, then run both cells.", ()
    except Mistake as mistake:
        return "wrong", str(mistake), mistake.shown
    except Exception as error:  # Whatever an answer does, Run All goes on.
        return "wrong", f"Trying your answer gave {described(error)}.", ()
    message, *shown = (praise,) if isinstance(praise, str) else praise
    return "right", str(message), tuple(shown)


def _watched(answer: object) -> object:
    """The answer, which raises `NotImplementedError` as soon as it proves to be a blank."""
    if _is_blank(answer):
        raise NotImplementedError
    if not inspect.isfunction(answer):
        return answer

    @wraps(answer)
    def watched(*args: object, **kwargs: object) -> object:
        result = answer(*args, **kwargs)
        if _is_blank(result):
            raise NotImplementedError
        return result

    return watched


def _is_blank(answer: object) -> bool:
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, list | tuple | set):
        return any(each is ... for each in answer)
    if isinstance(answer, str):  # In MIR, a blank is an indented `...`; a bare one ends a file.
        return any(line.strip() == "..." != line.rstrip() for line in answer.split("\n"))
    return answer is ...
