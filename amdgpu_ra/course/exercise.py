"""What an author builds an exercise from.

An exercise is a function that takes the learner's answer. It raises `Mistake` at the first thing
that is wrong, and otherwise returns a sentence of praise, with anything worth showing after it.
"""

import operator
import reprlib
import traceback
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from amdgpu_ra.errors import Error

Praise = str | tuple[object, ...]

_SHORT = reprlib.Repr()
_SHORT.maxlist = _SHORT.maxtuple = _SHORT.maxset = _SHORT.maxdict = 24
_SHORT.maxstring = _SHORT.maxother = 200
_PACKAGE = Path(__file__).parent.parent


class Mistake(Exception):
    """What is wrong with an answer, then any listings, tables or pictures that show it."""

    def __init__(self, message: str, *shown: object) -> None:
        super().__init__(message)
        self.shown = shown


@dataclass(frozen=True, slots=True)
class Exercise:
    judge: Callable[[Any], Praise]
    hints: tuple[str, ...]
    """From a nudge to nearly the answer."""


def exercise(*hints: str) -> Callable[[Callable[[Any], Praise]], Exercise]:
    return lambda judge: Exercise(judge, hints)


class Case(NamedTuple):
    """One input for a function that the learner writes."""

    arguments: tuple[Any, ...]
    expected: Any
    label: str = ""
    """Follows "For" in the message. Without one, the arguments are shown."""
    why: str = ""
    """A sentence on what this case is about."""
    draw: Callable[[Any], object] | None = None
    """Given the learner's result, makes a listing or picture of the case."""


def compare(
    answer: Any, cases: Iterable[Case], same: Callable[[Any, Any], bool] = operator.eq
) -> str:
    """Call `answer` on each case in turn. List the smallest first, as the first miss is shown."""
    if not callable(answer):
        raise Mistake(f"The answer must be a function, not `{short(answer)}`.")
    count = 0
    for case in cases:
        got: Any = None
        # Copies, so that an answer which changes its input spoils neither message nor later case.
        arguments = [copy(a) if isinstance(a, list | set | dict) else a for a in case.arguments]
        try:
            got = answer(*arguments)
            is_right = bool(same(got, case.expected))
            outcome = f"your function returns `{short(got)}`"
        except NotImplementedError:
            raise
        except Exception as error:
            is_right, outcome = False, f"your function fails with {described(error)}"
        if not is_right:
            label = case.label or f"`{', '.join(map(short, case.arguments))}`"
            message = f"For {label}, {outcome}. The right answer is `{short(case.expected)}`."
            raise Mistake(f"{message} {case.why}".rstrip(), *[case.draw(got)] if case.draw else [])
        count += 1
    return f"All {count:,} cases pass."


def short(value: object) -> str:
    if isinstance(value, set | frozenset) and value:  # In an order that is the same every time.
        return "{" + _SHORT.repr(sorted(value, key=repr))[1:-1] + "}"
    return _SHORT.repr(value)


def described(error: Exception) -> str:
    """An exception, with the last line of the learner's own that it passed through."""
    if isinstance(error, Error):
        return f"`{error}`"
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        frame.line
        for frame in frames
        if frame.line and _PACKAGE not in Path(frame.filename).parents
    ]
    return f"`{type(error).__name__}: {error}`" + (f", at `{own[-1]}`" if own else "")
