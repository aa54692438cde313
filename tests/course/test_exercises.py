"""Every solution passes its check, and every plausible wrong answer fails it."""

import runpy
from pathlib import Path

import pytest

from amdgpu_ra.course import catalogue, check
from amdgpu_ra.course.exercise import Exercise

WRONG = Path(__file__).parent / "wrong"
EXERCISES = {
    name: found
    for chapter in catalogue.chapters()
    for name, found in catalogue.of_chapter(chapter, Exercise).items()
}


def verdict_on(name, path):
    verdict = check(name, runpy.run_path(str(path))[name[3:]], strict=False)
    for shown in verdict.shown:
        assert not hasattr(shown, "png") or shown.png().startswith(b"\x89PNG")
    return verdict


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes(name):
    verdict = verdict_on(name, catalogue.solution_path(name))
    assert verdict.outcome == "right", verdict


@pytest.mark.parametrize("name", EXERCISES)
def test_plausible_wrong_answers_fail_for_a_reason(name):
    folder, stem = WRONG / name[:2], name[3:]
    paths = [*folder.glob(f"{stem}.py"), *folder.glob(f"{stem}-*.py")]
    assert paths, f"write one in {folder / stem}.py"
    for path in paths:
        verdict = verdict_on(name, path)
        assert verdict.outcome == "wrong", path
        assert not verdict.message.startswith("Trying your answer gave"), verdict


@pytest.mark.parametrize("name", EXERCISES)
def test_has_hints_and_passes_no_empty_answer(name):
    assert EXERCISES[name].hints
    for answer in (None, "", [], {}, lambda *arguments: None):
        assert check(name, answer, strict=False).outcome == "wrong"
