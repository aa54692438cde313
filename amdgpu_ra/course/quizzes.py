"""Quizzes. Each option unfolds to its verdict, which takes no kernel, script or network."""

import html
import textwrap
from dataclasses import dataclass
from string import ascii_uppercase

from amdgpu_ra.course.catalogue import find
from amdgpu_ra.views.markup import Markup, code_block, folded, panel, prose


@dataclass(frozen=True, slots=True)
class Option:
    text: str
    why: str
    is_right: bool


def right(text: str, why: str) -> Option:
    return Option(text, why, True)


def wrong(text: str, why: str) -> Option:
    return Option(text, why, False)


class Quiz:
    """A question and its options, in the order shown. `code` goes between them."""

    def __init__(self, question: str, *options: Option, code: str = "") -> None:
        if sum(option.is_right for option in options) != 1 or len(options) < 2:
            raise ValueError(f"{question!r} needs one right option and at least one wrong one")
        if not all(option.why for option in options):
            raise ValueError(f"every option of {question!r} must say why it is right or wrong")
        self.question, self.options = question, options
        self.code = textwrap.dedent(code).strip("\n")


def quiz(name: str) -> Markup:
    """Ask a chapter's question. The answers are not in the notebook's code, so none is spoiled."""
    found = find(name, Quiz)
    lines = [f"Quiz. {found.question}"]
    parts = [f"<b>Quiz.</b> {prose(found.question)} <i>Decide, then open your choice.</i>"]
    if found.code:
        lines.append(found.code)
        parts.append(code_block(html.escape(found.code)))
    for letter, option in zip(ascii_uppercase, found.options, strict=False):
        heading, colour = ("✓ Right.", "vgpr") if option.is_right else ("✗ No.", "conflict")
        verdict = panel(colour, f"<b>{heading}</b> {prose(option.why)}")
        lines.append(f"  {letter}. {option.text}")
        parts.append(folded(f"<b>{letter}.</b> {prose(option.text)}", verdict))
    return Markup("\n".join(lines), panel("copy", "".join(parts)))
