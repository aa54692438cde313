"""Lays the site's sources out as the repository is laid out, so that relative links hold."""

import inspect
import os
import re
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import unquote

import amdgpu_ra
from tools import prose
from tools.run_notebooks import read, write
from tools.site.chapters import dress, with_live_steppers
from tools.wayfinding import CONTENTS, GLOSSARY, REFERENCE, chapters, parts

ROOT = Path(__file__).resolve().parent.parent.parent
NOTEBOOKS = ROOT / "notebooks"

API = {
    "Policies": ("amdgpu_ra.regalloc.policies",),
    "Events": ("amdgpu_ra.trace", "amdgpu_ra.regalloc.events"),
    "Tables and pictures": tuple(
        f"amdgpu_ra.views.{name}" for name in ("listing", "tables", "plots", "pictures")
    ),
    "Steppers": ("amdgpu_ra.views.stepper",),
    "Simulation": ("amdgpu_ra.verify.simulator", "amdgpu_ra.verify.checker"),
    "Exercises and quizzes": (
        "amdgpu_ra.course",
        "amdgpu_ra.course.exercise",
        "amdgpu_ra.course.quizzes",
    ),
}
_ON_THE_SITE = (
    "*On this site, steppers and quizzes work as they stand. To run cells, check exercises and "
    "play the puzzles, [install the workbook](../README.md).*"
)


def manual() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "data/README.md"]


def gather(source: Path, cache: Path, run: Collection[str] | None) -> None:
    """`run` has the numbers of the chapters to run, or is None for all."""
    for path in manual():
        text = _relinked(path.read_text(encoding="utf-8"), path, source)
        _place(path, source).write_text(text, encoding="utf-8")
    for path in [*chapters(NOTEBOOKS), NOTEBOOKS / GLOSSARY, NOTEBOOKS / REFERENCE]:
        is_run = path.name[:2].isdecimal() and (run is None or path.name[:2] in run)
        notebook = with_live_steppers(path, cache) if is_run else read(path)
        dress(notebook)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = _relinked(cell.source, path, source)
            elif path.name == REFERENCE:
                cell.metadata["tags"] = ["remove-input"]
        write(notebook, _place(path, source))
    (source / "index.md").write_text(_front_page(source, _api_pages(source)), encoding="utf-8")


def _place(path: Path, source: Path) -> Path:
    place = source / ("index.md" if path == NOTEBOOKS / CONTENTS else path.relative_to(ROOT))
    place.parent.mkdir(parents=True, exist_ok=True)
    return place


def _relinked(text: str, path: Path, source: Path) -> str:
    """Give anchors the site's names, and bring along any picture or other file that is linked."""

    def relink(link: re.Match[str]) -> str:
        name, _, anchor = link[2].partition("#")
        target = (path.parent / unquote(name)).resolve() if name else path
        if not target.exists() or not target.is_relative_to(ROOT):
            return link[0]  # Another site's, or else broken, which Sphinx reports.
        if target.is_dir():
            return link[1]
        place = _place(target, source)
        if target.suffix != ".ipynb" and target not in manual():
            shutil.copyfile(target, place)
        address = Path(os.path.relpath(place, _place(path, source).parent)).as_posix()
        return f"[{link[1]}]({address}{f'#{prose.slug(unquote(anchor))}' if anchor else ''})"

    return prose.LINK.sub(relink, text)


def _api_pages(source: Path) -> list[str]:
    bodies = {"The top level": _top_level()}
    for title, modules in API.items():
        bodies[title] = [f"``{m}``\n{'-' * (len(m) + 4)}\n\n.. automodule:: {m}" for m in modules]
    (source / "api").mkdir()
    names = []
    for title, body in bodies.items():
        names.append(f"api/{prose.slug(title)}.rst")
        text = "\n\n".join([f"{title}\n{'=' * len(title)}", *body])
        (source / names[-1]).write_text(text, encoding="utf-8")
    return names


def _top_level() -> list[str]:
    """Functions first, then classes."""
    members = {name: getattr(amdgpu_ra, name) for name in amdgpu_ra.__all__}
    body = ["What ``import amdgpu_ra as ra`` gives.", ".. py:module:: amdgpu_ra"]
    for directive, is_kind in (
        ("autofunction", inspect.isfunction),
        ("autoclass", inspect.isclass),
    ):
        body += [f".. {directive}:: {name}" for name, each in members.items() if is_kind(each)]
    return body


def _front_page(source: Path, api: list[str]) -> str:
    """The contents notebook, with the trees that make the sidebar."""
    path = NOTEBOOKS / CONTENTS
    cells = [
        _ON_THE_SITE if "in-jupyter" in cell.metadata.get("tags", ()) else cell.source
        for cell in read(path).cells
    ]
    groups = parts(NOTEBOOKS) | {"Look it up": [NOTEBOOKS / GLOSSARY, NOTEBOOKS / REFERENCE]}
    trees = [
        _tree(caption, (each.relative_to(ROOT).as_posix() for each in paths))
        for caption, paths in (groups | {"Manual": manual()}).items()
    ]
    text = _relinked("\n\n".join(cells), path, source)
    return "\n\n".join([text, *trees, _tree("API reference", api)])


def _tree(caption: str, names: Iterable[str]) -> str:
    return "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *names, "```"])
