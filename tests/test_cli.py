import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm, pipeline
from amdgpu_ra.cli import main

BODY = """
%a:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
%b:vreg_64 = IMPLICIT_DEF
%c:sgpr_32 = S_MOV_B32 2
S_ENDPGM 0, implicit %a, implicit %b, implicit %c
"""


def document(name):
    body = "".join(f"    {line}\n" for line in BODY.strip().splitlines())
    return f"---\nname: '{name}'\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{body}...\n"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs in a folder that holds one.mir, a bare body, and two.mir, with two functions."""
    monkeypatch.chdir(tmp_path)
    Path("one.mir").write_text(BODY)
    Path("two.mir").write_text(document("first") + document("second"))

    def run(line):
        status = main(line.split())
        return status, *capsys.readouterr()

    return run


def test_pressure_as_csv(command):
    status, out, err = command("pressure two.mir --mcpu gfx906 --csv")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert status == 0
    assert [row["function"] for row in rows] == ["first"] * 4 + ["second"] * 4
    assert [row["vgpr"] + row["sgpr"] for row in rows[:4]] == ["10", "30", "31", "31"]
    assert rows[3]["instruction"] == BODY.splitlines()[-1]
    assert err.count("pressure peaks") == 2


def test_pressure_as_text_names_the_budget(command):
    _, out, err = command("pressure one.mir --vgprs 8")
    assert out.splitlines()[2].split()[:7] == ["bb.0", "16", "0", "1", "0", "1", "%a:vgpr_32"]
    assert "3 of 8 VGPRs" in err


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x"])
def test_a_csv_cell_is_never_a_formula(command, name):
    Path("odd.mir").write_text(document(name))
    _, out, _ = command("pressure odd.mir --mcpu gfx906 --csv")
    assert {row["function"] for row in csv.DictReader(io.StringIO(out))} == {f"'{name}"}


def test_allocate_writes_every_function_and_summarises_on_stderr(command):
    status, out, err = command("allocate two.mir --mcpu gfx1030")
    assert status == 0
    assert [(fn.name, fn.classes) for fn in ra.parse_all(out)] == [("first", {}), ("second", {})]
    assert "first for gfx1030" in err
    assert "second for gfx1030" in err


def test_function_picks_one(command):
    _, out, _ = command("allocate two.mir --mcpu gfx906 --function second")
    assert [fn.name for fn in ra.parse_all(out)] == ["second"]


def test_options_mean_what_they_do_in_python(command):
    _, out, _ = command("allocate uniforms --function uniforms --sgprs 30 --vgprs 24 --waves 4")
    assert out == ra.allocate(ra.load("uniforms"), sgprs=30, vgprs=24, waves=4).mir()
    _, out, _ = command("allocate one.mir --mcpu gfx90a --agprs 8 --workgroup 64")
    assert out == ra.allocate(ra.load("one.mir", "gfx90a"), agprs=8, workgroup=64).mir()
    _, out, _ = command("allocate one.mir --mcpu gfx1030 --mattr +wavefrontsize64")
    assert ra.parse(out).gpu.wave_size == 64


def test_run_takes_passes_by_name(command):
    _, out, _ = command("run greedy,virtregrewriter one.mir")
    assert out == ra.run("greedy,virtregrewriter", ra.load("one.mir")).mir()


def test_a_dash_reads_stdin(command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(BODY.encode())))
    assert command("allocate -")[1] == command("allocate one.mir")[1]


@pytest.mark.llvm
def test_llc_finishes_the_output(command):
    assert command("allocate call --mcpu gfx1030 -o out.mir")[:2] == (0, "")
    flags = ("-start-after=virtregrewriter,2", "-verify-machineinstrs")
    assert "s_endpgm" in llvm.llc(Path("out.mir").read_text(), *flags).stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("allocate missing.mir", "missing.mir: no such file"),
        ("allocate bad.mir", "bad.mir:2: "),
        ("allocate binary.mir", "binary.mir:2: this is not UTF-8"),
        ("allocate one.mir --mcpu gfx1", "unknown GPU"),
        ("allocate one.mir --vgprs 2", "VGPRs"),
        ("allocate one.mir --vgprs 0", "above 0"),
        ("pressure two.mir", "names no GPU"),
        ("pressure two.mir --mcpu gfx906 --function third", "It has: first, second."),
        ("run greed one.mir", "no pass 'greed'"),
        ("run virtregrewriter one.mir", "put greedy before it"),
    ],
)
def test_a_failure_says_why_and_leaves_the_output_alone(command, line, cause):
    Path("bad.mir").write_text("S_NOP 0\nV_NONSENSE 1\n")
    Path("binary.mir").write_bytes(b"\n\xff\xfe")
    Path("out.mir").write_text("earlier work")
    status, out, err = command(f"{line} -o out.mir")
    assert (status, out) == (1, "")
    assert err.startswith("amdgpu-ra: ")
    assert cause in err
    assert Path("out.mir").read_text() == "earlier work"


@pytest.mark.parametrize(
    ("output", "cause"),
    [("one.mir", "is the input"), ("no/out.mir", "no/out.mir: No such"), (".", "Is a directory")],
)
def test_a_bad_output_is_refused(command, output, cause):
    status, _, err = command(f"allocate one.mir -o {output}")
    assert status == 1
    assert cause in err
    assert Path("one.mir").read_text() == BODY


def test_a_failed_write_leaves_the_old_file_and_no_draft(command, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", full)
    before = Path("two.mir").read_text()
    assert command("allocate one.mir -o two.mir")[0] == 1
    assert Path("two.mir").read_text() == before
    assert sorted(os.listdir()) == ["one.mir", "two.mir"]


def test_an_output_keeps_its_link_and_permissions(command):
    Path("real.mir").touch(0o600)
    Path("link.mir").symlink_to("real.mir")
    command("allocate one.mir -o link.mir")
    assert "S_ENDPGM" in Path("real.mir").read_text()
    assert Path("real.mir").stat().st_mode & 0o777 == 0o600


def test_messages_hold_no_control_characters(command):
    assert "\\x1b[2J.mir: no such file" in command("allocate \x1b[2J.mir")[2]


def test_ctrl_c_is_quiet(command, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline, "allocate", interrupted)
    assert command("allocate one.mir") == (130, "", "")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "amdgpu_ra", "pressure", "saxpy"]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
