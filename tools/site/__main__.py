"""Gathers the chapters and the manual in one folder, and has Sphinx make a site of them."""

import argparse
import shutil
import sys
from pathlib import Path

from nbclient.exceptions import CellExecutionError, CellTimeoutError
from sphinx.cmd.build import build_main

from tools.site import pages
from tools.site.pages import ROOT
from tools.wayfinding import chapters

_MARK = ".amdgpu-ra-site"
"""Tells a folder that this tool made, and may therefore clear, from anyone else's."""


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.site", description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "build/site", help="default: build/site")
    parser.add_argument(
        "--run",
        nargs="*",
        metavar="NN",
        choices=[path.name[:2] for path in chapters(ROOT / "notebooks")],
        help="run only these chapters; the others show pictures of their steppers",
    )
    options = parser.parse_args(arguments)
    out: Path = options.out
    if out.exists() and not (out / _MARK).exists() and (out.is_file() or any(out.iterdir())):
        parser.error(f"{out} holds something else. Name a new or empty folder.")
    for name in ("source", "html", "doctrees"):
        shutil.rmtree(out / name, ignore_errors=True)
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()
    try:
        pages.gather(out / "source", out / "cache", options.run)
    except (CellExecutionError, CellTimeoutError) as error:
        print(f"That chapter failed, so no site was built:\n{error}", file=sys.stderr)
        return 1
    folders = ["--conf-dir", Path(__file__).parent, "--doctree-dir", out / "doctrees"]
    folders += [out / "source", out / "html"]
    status = build_main(["--quiet", "--fail-on-warning", *map(str, folders)])
    if status == 0:
        print(f"Open {out / 'html/index.html'}")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
