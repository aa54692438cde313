"""Starting llc and clang, and the data that they made."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from amdgpu_ra import llvm
from amdgpu_ra.errors import ToolError
from tools import regenerate_data
from tools.regenerate_data import DATA

RESOURCES = json.loads((DATA / "llvm" / "resources.json").read_bytes())


def read(path):
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode()


def mir(key):
    return read(DATA / "mir" / f"{key}.mir")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Empties PATH, and gives a function that puts a pretend tool on it."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv(llvm.DIRECTORY_VARIABLE, raising=False)

    def install(name, version=22, script=":"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        banner = f'[ "$1" = --version ] && echo "LLVM version {version}.1.0" && exit'
        path.write_text(f"#!/bin/sh\n{banner}\n{script}\n")
        path.chmod(0o755)
        return str(path)

    return install


def test_the_versioned_name_comes_before_the_plain_one(install):
    plain = install("llc")
    assert llvm.find("llc") == plain
    versioned = install("llc-22")
    assert llvm.find("llc") == versioned


def test_another_version_is_refused_with_a_way_to_install(install):
    install("llc", version=14)
    with pytest.raises(ToolError, match=r"llc is version 14\. Install it with"):
        llvm.find("llc")


def test_the_named_directory_replaces_path(install, tmp_path, monkeypatch):
    install("llc-22")
    install("clang-22")
    own = install("own/llc")
    monkeypatch.setenv(llvm.DIRECTORY_VARIABLE, str(tmp_path / "own"))
    assert llvm.find("llc") == own
    with pytest.raises(ToolError, match="own, which AMDGPU_RA_LLVM names"):
        llvm.find("clang")


def test_available_asks_for_both_tools_unless_told(install):
    install("llc")
    assert llvm.available("llc")
    assert not llvm.available()
    install("clang")
    assert llvm.available()


def test_a_tool_that_runs_too_long_is_stopped(install):
    install("llc", script="while :; do :; done")
    with pytest.raises(ToolError, match=r"llc was stopped after 0\.1 seconds"):
        llvm.llc("", time_limit=0.1)


@pytest.mark.llvm
def test_errors_carry_the_tools_own_message():
    with pytest.raises(ToolError, match="unknown machine instruction name 'S_FINISH'"):
        llvm.llc(mir("saxpy.gfx906").replace("S_ENDPGM", "S_FINISH"))
    with pytest.raises(ToolError, match="undeclared identifier 'y'"):
        llvm.clang("kernel void f(global int *x) { *x = y; }", mcpu="gfx906")


@pytest.mark.llvm
def test_a_verifier_error_leads_with_its_cause():
    broken = mir("saxpy.gfx906").replace("= COPY $vgpr0", "= COPY $vgpr9")
    with pytest.raises(ToolError, match=r":\n\*\*\* Bad machine code: Using an undefined") as error:
        llvm.llc(broken, "-run-pass=none")
    assert "Stack dump" not in str(error.value)


@pytest.mark.llvm
def test_llc_takes_the_gpu_from_the_text_and_reports_on_stderr():
    flags = ("-start-before=greedy", "-pass-remarks-analysis=kernel-resource-usage")
    assembly, report = llvm.llc(mir("saxpy.gfx90a"), *flags)
    assert "amdgcn-amd-amdhsa--gfx90a" in assembly
    assert "Occupancy [waves/SIMD]: 8" in report


@pytest.mark.llvm
def test_wave32_mir_is_refused_as_written_and_reads_back_the_same_once_mended():
    written = read(DATA / "llvm" / "nbody.gfx1030.mir.gz")
    with pytest.raises(ToolError, match="missing implicit register operand"):
        llvm.llc(written, "-run-pass=none")
    again = llvm.llc(llvm.readable_by_llc(written), "-run-pass=none").stdout
    assert again.partition("\nbody:")[2] == written.partition("\nbody:")[2]


def test_only_an_opcodes_own_vcc_is_widened():
    own = "%1 = V_ADDC_U32_e32 0, %0, implicit-def dead $vcc_lo, implicit killed $vcc_lo\n"
    others = (
        "$vcc_lo = S_AND_B32 $exec_lo, $vcc_lo, implicit-def $scc\n"
        'INLINEASM &"", 1, 12, implicit-def early-clobber $vcc_lo\n'
    )
    assert llvm.readable_by_llc(own + others) == own.replace("_lo", "") + others


def test_every_kernel_has_its_files_and_one_entry_function():
    assert {key.partition(".")[0] for key in RESOURCES} == set(regenerate_data.SOURCES)
    assert {path.stem for path in (DATA / "mir").glob("*.mir")} == set(RESOURCES)
    for key, functions in RESOURCES.items():
        answer = read(DATA / "llvm" / f"{key}.mir.gz")
        assert re.findall(r"^name: +(\w+)", answer, re.MULTILINE) == list(functions)
        assert len(re.findall(r"isEntryFunction: +true", mir(key))) == 1


@pytest.mark.parametrize(
    ("key", "pattern"),
    [
        ("attention.gfx90a", r":areg_128\w* = .*V_MFMA"),
        ("call.gfx906", r"SI_CALL .*@square,"),
        ("half_dot.gfx1100", r":vgpr_16 = "),
        ("image_filter.gfx1030", r"IMAGE_SAMPLE\w+_nsa"),
        ("inline_asm.gfx906", r"INLINEASM .*early-clobber"),
        ("inline_asm.gfx906", r"INLINEASM .*tied-def"),
        ("saxpy_debug.gfx906", r"DBG_VALUE"),
        ("wave_scan.gfx906", r"ENTER_STRICT_WWM"),
    ],
)
def test_a_kernel_holds_what_it_is_there_to_show(key, pattern):
    assert re.search(pattern, mir(key))


def test_the_kernels_that_teach_spilling_spill():
    assert RESOURCES["gemm_tile.gfx906"]["gemm_tile"]["vgpr_spills"] > 0
    assert RESOURCES["gemm_tile_bounded.gfx906"]["gemm_tile"]["vgpr_spills"] == 0
    assert RESOURCES["uniforms.gfx906"]["uniforms"]["sgpr_spills"] > 0


@pytest.mark.llvm
def test_regenerating_in_another_directory_gives_the_shipped_data(tmp_path):
    # Debug information and HIP's unit id are the two things that could depend on a path.
    shutil.copytree(DATA / "kernels", tmp_path / "data" / "kernels")
    (tmp_path / "tools").mkdir()
    script = shutil.copy(regenerate_data.__file__, tmp_path / "tools")
    subprocess.run([sys.executable, script, "saxpy_debug", "gemm_tile_bounded"], check=True)

    made = [path.relative_to(tmp_path / "data") for path in tmp_path.glob("data/*/*.gfx*")]
    assert len(made) == 20
    for path in made:
        assert read(tmp_path / "data" / path) == read(DATA / path), path
    resources = json.loads(Path(tmp_path, "data", "llvm", "resources.json").read_bytes())
    assert len(resources) == 8
    assert resources.items() <= RESOURCES.items()
