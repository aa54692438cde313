import sys
import types

import pytest

import amdgpu_ra as ra
from amdgpu_ra.course import catalogue, check, quiz, show_kernel, show_source
from amdgpu_ra.course.checking import STRICT
from amdgpu_ra.course.exercise import Case, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.target.occupancy import Occupancy, round_up


@pytest.fixture(autouse=True)
def chapter_99(monkeypatch, tmp_path):
    @exercise("Try `sum`.")
    def total(answer):
        lists = [], [1], [1, 2], [1, 2, 3]
        return compare(answer, (Case((each,), sum(each), draw=str) for each in lists))

    module = types.ModuleType("ch99")
    module.total = total
    module.tags = Quiz("Is <b> $bold$?", wrong("Yes", "It is `<text>`."), right("No", "Escaped."))
    monkeypatch.setitem(sys.modules, "amdgpu_ra.course.exercises.ch99", module)
    monkeypatch.setattr(catalogue, "chapters", lambda: ["99"])
    monkeypatch.delenv(STRICT, raising=False)
    (tmp_path / "solutions" / "99").mkdir(parents=True)
    (tmp_path / "solutions" / "99" / "total.py").write_text("total = the_secret")
    monkeypatch.setattr(catalogue, "bundled", lambda folder: tmp_path)


def unwritten(numbers):
    raise NotImplementedError


def test_a_right_answer_passes_every_case():
    assert repr(check("99.total", sum)) == "✓ Right. All 4 cases pass."


def test_a_wrong_answer_gets_the_smallest_failing_case_and_its_picture():
    verdict = check("99.total", len)
    assert not verdict
    assert verdict.message == "For `[1, 2]`, your function returns `2`. The right answer is `3`."
    assert verdict.shown == ("2",)


def test_an_answer_that_raises_is_shown_its_own_line():
    def first(numbers):
        return numbers[0]

    message = check("99.total", first).message
    assert "For `[]`" in message
    assert "`IndexError: list index out of range`, at `return numbers[0]`" in message


def test_an_answer_cannot_change_the_case_that_is_reported():
    assert "For `[1]`" in check("99.total", lambda numbers: numbers.clear() or 0).message


@pytest.mark.parametrize(
    "blank", [..., {"a": ...}, [1, ...], "\n  ...\n", lambda _: ..., unwritten]
)
def test_a_blank_is_not_attempted(blank):
    assert check("99.total", blank).outcome == "unattempted"


def test_hints_and_solution_are_folded_and_stay_out_of_the_text():
    verdict = check("99.total", ...)
    outside, *folds = verdict.html().split("<details")
    assert "<code>sum</code>" in folds[0]
    assert "the_secret" in folds[1]
    assert "the_secret" not in outside + repr(verdict)
    assert " open" not in verdict.html()


@pytest.mark.parametrize("answer", [..., len])
def test_a_strict_check_raises_and_keeps_the_solution_back(answer, monkeypatch):
    with pytest.raises(AssertionError, match=r"99\.total"):
        check("99.total", answer, strict=True)
    monkeypatch.setenv(STRICT, "1")
    with pytest.raises(AssertionError):
        check("99.total", answer)
    assert "the_secret" not in check("99.total", sum).html()


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ra.Error, match=r"has 99\.total"):
        check("99.sum", sum)


def test_a_quiz_folds_each_verdict_and_keeps_text_as_text():
    asked = quiz("99.tags")
    assert asked.text == "Quiz. Is <b> $bold$?\n  A. Yes\n  B. No"
    question, first, second = asked.html.split("<details")
    assert "&lt;b&gt; <span>$</span>bold" in question
    assert "No.</b> It is <code>&lt;text&gt;</code>" in first
    assert "Right." in second


def test_a_quiz_needs_one_right_option_and_a_reason_for_each():
    with pytest.raises(ValueError, match="one right"):
        Quiz("?", wrong("a", "b"), wrong("c", "d"))
    with pytest.raises(ValueError, match="say why"):
        Quiz("?", right("a", "b"), wrong("c", ""))


def test_source_is_the_real_definition():
    shown = show_source(round_up, Occupancy.waves)
    assert shown.text.startswith("amdgpu_ra/target/occupancy.py\ndef round_up(")
    assert "\ndef waves(self)" in shown.text
    assert '<span class="k">return</span>' in shown.html
    assert "(i &lt; n)" in show_kernel("saxpy").html
    with pytest.raises(ra.Error, match="no source"):
        show_source(len)
