"""Adds an assignment to an nbgrader course: chapters' exercises, tracing tasks, or both."""

import argparse
import json
import re
import sys
from pathlib import Path

from amdgpu_ra.course.assignments.notebooks import Notebook, from_chapter, from_tracing
from amdgpu_ra.course.assignments.tracing import KINDS
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.files import bundled, write_file

CONFIG = """\
c = get_config()

# Each answer cell already has a blank to fill in.
c.ClearSolutions.code_stub = {"python": ""}
# Some checks allocate whole kernels.
c.Execute.timeout = 300
"""


def add_assignment(course: Path, name: str, parts: list[str]) -> list[Path]:
    """Write its notebooks, and nbgrader's settings if there are none. Nothing is overwritten."""
    if not re.fullmatch(r"\w[\w-]*", name, re.ASCII):
        raise Error(f"{name!r} cannot name an assignment. Use letters, digits, - and _.")
    chapters = {path.name[:2]: path for path in bundled("notebooks").glob("[0-9][0-9]_*.ipynb")}
    folder = course / "source" / name
    notebooks: dict[Path, Notebook] = {}
    for part in parts:
        if path := chapters.get(part.zfill(2)):
            notebook = notebooks[folder / path.name] = from_chapter(path)
            if not any("nbgrader" in cell.metadata for cell in notebook.cells):
                raise Error(f"chapter {part} has no exercises to mark.")
        elif part not in KINDS:
            known = ", ".join([*sorted(chapters), *KINDS])
            raise Error(f"{part!r} is neither a chapter nor a tracing task. Choose from {known}.")
    if kinds := [part for part in dict.fromkeys(parts) if part in KINDS]:
        notebooks[folder / "tracing.ipynb"] = from_tracing(name, kinds)
    if taken := [path for path in notebooks if path.exists()]:
        raise Error(f"{taken[0]} is there already. Remove it, or choose another name.")
    files = {path: json.dumps(each, indent=1) + "\n" for path, each in notebooks.items()}
    if not (config := course / "nbgrader_config.py").exists():
        files[config] = CONFIG
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        write_file(path, text.encode())
    return list(files)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("python -m amdgpu_ra.course.assignments", description=__doc__)
    parser.add_argument("name", help="the assignment's name, such as week2")
    parser.add_argument(
        "parts", nargs="+", metavar="PART", help=f"a chapter's number, or {', '.join(KINDS)}"
    )
    parser.add_argument("--course", type=Path, default=Path(), help="default: this folder")
    options = parser.parse_args(arguments)
    try:
        written = add_assignment(options.course, options.name, options.parts)
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(*(f"Wrote {path}" for path in written), sep="\n")
    print(f"Next, in the course's folder: nbgrader generate_assignment {options.name}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
