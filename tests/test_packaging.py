"""What is installed is what the checkout has, by either route."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml

from amdgpu_ra import llvm

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
ENVIRONMENT = yaml.safe_load((ROOT / "environment.yml").read_text())
CONDA = [each for each in ENVIRONMENT["dependencies"] if isinstance(each, str)]


def test_every_route_asks_for_the_same_python():
    version = PROJECT["requires-python"].removeprefix(">=")
    assert (ROOT / ".python-version").read_text().strip() == version
    assert f"python={version}" in CONDA
    for name in ("Makefile", "README.md"):
        assert f"Python {version} or later" in (ROOT / name).read_text()


def test_a_second_file_adds_llvm():
    second = yaml.safe_load((ROOT / "environment-llvm.yml").read_text())
    assert {f"clang={llvm.VERSION}", f"llvm-tools={llvm.VERSION}"} <= set(second["dependencies"])
    assert second["channels"] == ENVIRONMENT["channels"]


def test_conda_uses_conda_forge_alone():
    assert ENVIRONMENT["channels"] == ["conda-forge", "nodefaults"]


def test_repo2docker_can_use_the_environment():
    """It reads Python's version only from `python=X.Y`, and prefers a binder folder to the root."""
    assert any(re.fullmatch(r"python=3\.\d+", each) for each in CONDA)
    assert {"pip": ["-e ."]} in ENVIRONMENT["dependencies"]
    assert not any((ROOT / name).exists() for name in ("binder", ".binder", "Dockerfile"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A wheel, built by way of the source distribution and unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if not re.search(r"(^|/)(\.|__pycache__)", path.as_posix())}


def test_the_wheel_holds_the_package_the_chapters_and_the_data(installed):
    wanted = files_in(ROOT / "amdgpu_ra")
    for name in ("data", "notebooks"):
        wanted |= {name / path for path in files_in(ROOT / name)}
    assert files_in(installed / "amdgpu_ra") == wanted
    assert not list(installed.rglob(".ipynb_checkpoints"))
    assert {path.name for path in installed.iterdir() if path.suffix != ".dist-info"} == {
        "amdgpu_ra"
    }


def test_the_wheel_works_away_from_the_checkout(installed, tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, text=True, cwd=tmp_path, env=environment)

    where = python("-c", "from amdgpu_ra.ir.files import bundled; print(bundled('data'))")
    assert Path(where.strip()) == installed / "amdgpu_ra" / "data"
    assert "$vgpr0" in python("-m", "amdgpu_ra", "allocate", "saxpy")
    python("-m", "amdgpu_ra", "lab", "--copy-only")
    assert (tmp_path / "workbook" / "contents.ipynb").is_file()
    assert files_in(tmp_path / "workbook") == files_in(ROOT / "notebooks")
