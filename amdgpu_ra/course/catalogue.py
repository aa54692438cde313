"""Finds exercises and quizzes by name. `"03.peak"` is `peak` in `exercises/ch03.py`."""

import pkgutil
from importlib import import_module
from pathlib import Path

from amdgpu_ra.course import exercises
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.files import bundled


def chapters() -> list[str]:
    """The numbers of the chapters that have a module, such as `"03"`."""
    return sorted(each.name.removeprefix("ch") for each in pkgutil.iter_modules(exercises.__path__))


def of_chapter[T](chapter: str, kind: type[T]) -> dict[str, T]:
    if chapter not in chapters():
        return {}
    members = vars(import_module(f"{exercises.__name__}.ch{chapter}"))
    return {f"{chapter}.{name}": each for name, each in members.items() if isinstance(each, kind)}


def find[T](name: str, kind: type[T]) -> T:
    found = of_chapter(str(name).partition(".")[0], kind)
    if name not in found:
        advice = f"That chapter has {', '.join(found)}" if found else 'A name looks like "03.peak"'
        raise Error(f"there is no {kind.__name__.lower()} {name!r}. {advice}.")
    return found[name]


def solution_path(name: str) -> Path:
    chapter, _, exercise = name.partition(".")
    return bundled("notebooks") / "solutions" / chapter / f"{exercise}.py"
