"""Gives a learner their own copy of the chapters, and opens it in JupyterLab."""

import hashlib
import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.files import bundled, write_file

RECORD = ".amdgpu-ra.json"
"""The digest of each file as it was handed out. That is how an edit is told from an upgrade."""

_JUPYTER_FLAGS = ("--no-browser", "--allow-root", "--debug", "--collaborative", "--autoreload")


@dataclass(slots=True)
class Copied:
    """What became of the bundled files, by their names within the workbook."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    """Untouched since they were handed out, so the new version took their place."""
    outdated: list[str] = field(default_factory=list)
    """The learner's own, and kept, although there is a newer version."""


def copy_workbook(source: Path, directory: Path) -> Copied:
    """Bring `directory` up to date with `source`, leaving alone whatever the learner changed."""
    handed_out = _read_record(directory / RECORD)
    copied = Copied()
    for path in _files(source):
        name = path.relative_to(source).as_posix()
        target, content = directory / name, path.read_bytes()
        newest = _digest(content)
        present = _digest(target.read_bytes()) if target.is_file() else None
        if not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            write_file(target, content)
            copied.added.append(name)
        elif newest not in (present, handed_out.get(name)):
            if present is None or present != handed_out.get(name) or target.is_symlink():
                copied.outdated.append(name)
                continue
            write_file(target, content)
            copied.updated.append(name)
        handed_out[name] = newest
    write_file(directory / RECORD, json.dumps(handed_out, indent=1).encode())
    return copied


def _files(source: Path) -> list[Path]:
    def is_litter(path: Path) -> bool:
        return any(part.startswith((".", "__pycache__")) for part in path.relative_to(source).parts)

    return [path for path in sorted(source.rglob("*")) if path.is_file() and not is_litter(path)]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_record(path: Path) -> dict[str, str]:
    """Without a record, every file that differs counts as the learner's."""
    try:
        record = json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def prepare_workbook(directory: Path) -> str:
    """Copy the bundled chapters into `directory`, and say what happened."""
    source = bundled("notebooks")
    if not any(source.glob("*.ipynb")):
        raise Error(f"there are no chapters in {source}. Install the package again.")
    if directory.exists() and not directory.is_dir():
        raise Error(f"{directory} is a file. Name a folder for the workbook.")
    if directory.resolve() == source.resolve():
        return f"{directory} holds the original chapters, so nothing was copied."
    if source.resolve() in directory.resolve().parents:
        raise Error(f"{directory} is among the original chapters. Name a folder elsewhere.")
    copied = copy_workbook(source, directory)
    lines = [f"Your workbook is in {directory}."]
    for label, names in (("Added", copied.added), ("Updated", copied.updated)):
        if names:
            which = ", ".join(names) if len(names) < 6 else f"{len(names)} files"
            lines.append(f"{label} {which}.")
    if copied.outdated:
        lines.append("You changed these, so they are kept, but each has a newer version:")
        lines += [f"  {name}" for name in copied.outdated]
        lines.append("To get one, rename your copy and run this command again.")
    return "\n".join(lines)


def joined_options(words: Sequence[str]) -> list[str]:
    """Write `--port 8890` as `--port=8890`, so that no option's value is taken for the folder."""
    joined: list[str] = []
    for word in words:
        last = joined[-1] if joined else ""
        is_open = last.startswith("--") and "=" not in last
        if is_open and last not in (*_JUPYTER_FLAGS, "--copy-only") and not word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def jupyter_command(directory: Path, options: Sequence[str] = ()) -> list[str]:
    """Start this environment's JupyterLab. Jupyter refuses an option given twice, so yours win."""
    defaults = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.root_dir": str(directory.resolve()),
        # Otherwise any user of a shared machine can subscribe to a kernel's output.
        "MappingKernelManager.transport_encryption": "auto",
    }
    pages = [*directory.glob("contents.ipynb"), *sorted(directory.glob("00*.ipynb"))]
    if pages:
        defaults["LabApp.default_url"] = f"/lab/tree/{quote(pages[0].name)}"
    given = {option.partition("=")[0].lstrip("-").rpartition(".")[2] for option in options}
    if "notebook-dir" in given:
        given.add("root_dir")
    ours = [f"--{key}={value}" for key, value in defaults.items() if key.split(".")[1] not in given]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and not given & {"allow-root", "allow_root"}:
        ours.append("--allow-root")  # A container often has no other user.
    # -P keeps files in the current folder from standing in for Jupyter's own modules.
    return [sys.executable, "-P", "-m", "jupyterlab", *ours, *options]


def start_jupyter(directory: Path, options: Sequence[str] = ()) -> int:
    """Become JupyterLab, so that Ctrl-C and other signals reach it directly."""
    if find_spec("jupyterlab") is None:
        raise Error(f"JupyterLab is missing. Run `{sys.executable} -m pip install jupyterlab`.")
    command = jupyter_command(directory, options)
    environment = os.environ | {
        # The kernel, the widgets and `!amdgpu-ra` come from here, whatever else is installed.
        "JUPYTER_PREFER_ENV_PATH": "1",
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
    }
    if os.name == "posix":
        os.execve(sys.executable, command, environment)
    return subprocess.call(command, env=environment)
