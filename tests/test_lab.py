import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest

from amdgpu_ra import lab
from amdgpu_ra.cli import main


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A small stand-in for the bundled chapters."""
    folder = tmp_path / "bundled"
    for name in ("00_a.ipynb", "01_b.ipynb", "solutions/01.py", ".ipynb_checkpoints/00_a.ipynb"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("first edition")
    monkeypatch.setattr(lab, "bundled", lambda name: folder)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def workbook(source, tmp_path):
    assert main(["lab", "--copy-only"]) == 0
    return tmp_path / "workbook"


def test_the_first_run_copies_all_but_litter(source, tmp_path):
    copied = lab.copy_workbook(source, tmp_path / "a" / "b")
    assert copied == lab.Copied(added=["00_a.ipynb", "01_b.ipynb", "solutions/01.py"])
    assert (tmp_path / "a/b/solutions/01.py").read_text() == "first edition"


def test_an_edit_is_kept_without_remark(source, workbook):
    (workbook / "00_a.ipynb").write_text("my answers")
    assert lab.copy_workbook(source, workbook) == lab.Copied()
    assert (workbook / "00_a.ipynb").read_text() == "my answers"


def test_an_upgrade_adds_and_updates_but_keeps_edits(source, workbook, capsys):
    (workbook / "00_a.ipynb").write_text("my answers")
    for name in ("00_a.ipynb", "01_b.ipynb", "02_c.ipynb"):
        (source / name).write_text("second edition")
    assert main(["lab", "--copy-only"]) == 0
    said = capsys.readouterr().err
    assert "Added 02_c.ipynb." in said
    assert "Updated 01_b.ipynb." in said
    assert "newer version:\n  00_a.ipynb\n" in said
    assert (workbook / "00_a.ipynb").read_text() == "my answers"
    assert (workbook / "01_b.ipynb").read_text() == "second edition"
    assert lab.copy_workbook(source, workbook) == lab.Copied(outdated=["00_a.ipynb"])

    (workbook / "00_a.ipynb").rename(workbook / "mine.ipynb")
    assert lab.copy_workbook(source, workbook) == lab.Copied(added=["00_a.ipynb"])


@pytest.mark.parametrize("record", ["", "[1]", "{}"])
def test_without_a_record_every_different_file_is_the_learners(source, workbook, record):
    (workbook / lab.RECORD).write_text(record)
    (source / "00_a.ipynb").write_text("second edition")
    assert lab.copy_workbook(source, workbook) == lab.Copied(outdated=["00_a.ipynb"])
    assert (workbook / "00_a.ipynb").read_text() == "first edition"


def test_nothing_is_written_through_a_link(source, workbook, tmp_path):
    (workbook / "00_a.ipynb").rename(tmp_path / "elsewhere")
    (workbook / "00_a.ipynb").symlink_to(tmp_path / "elsewhere")
    (workbook / "02_c.ipynb").symlink_to(tmp_path / "missing")
    for name in ("00_a.ipynb", "02_c.ipynb"):
        (source / name).write_text("second edition")
    assert lab.copy_workbook(source, workbook).outdated == ["00_a.ipynb", "02_c.ipynb"]
    assert (tmp_path / "elsewhere").read_text() == "first edition"
    assert not (tmp_path / "missing").exists()


@pytest.mark.parametrize(
    ("folder", "cause"), [("bundled/00_a.ipynb", "is a file"), ("bundled/mine", "original")]
)
def test_a_bad_folder_is_refused(source, capsys, folder, cause):
    assert main(["lab", folder, "--copy-only"]) == 1
    assert cause in capsys.readouterr().err


def test_the_contents_open_first_or_else_chapter_00(workbook):
    assert "--LabApp.default_url=/lab/tree/00_a.ipynb" in lab.jupyter_command(workbook)
    (workbook / "contents.ipynb").touch()
    assert "--LabApp.default_url=/lab/tree/contents.ipynb" in lab.jupyter_command(workbook)


def test_an_option_replaces_our_default(workbook):
    command = lab.jupyter_command(workbook, ["--ip=localhost"])
    assert [word for word in command if "ip=" in word] == ["--ip=localhost"]


@pytest.mark.parametrize(
    ("words", "folder", "options"),
    [
        ("--port 8890", "workbook", ["--port=8890"]),
        ("--no-browser mine --port=8890", "mine", ["--no-browser", "--port=8890"]),
        ("mine --port 8890 -y", "mine", ["--port=8890", "-y"]),
    ],
)
def test_other_options_go_to_jupyter(source, monkeypatch, words, folder, options):
    started = []
    monkeypatch.setattr(lab, "start_jupyter", lambda *arguments: started.append(arguments))
    assert main(["lab", *words.split()]) == 0
    assert [(str(path), rest) for path, rest in started] == [(folder, options)]


def server_details(runtime, server):
    """What Jupyter writes down about itself once it listens."""
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        for path in runtime.glob("jpserver-*.json"):
            if path.read_text().endswith("}"):
                return json.loads(path.read_text())
        time.sleep(0.1)
    pytest.fail("JupyterLab did not start")


def test_the_server_is_local_wants_its_token_and_encrypts_its_kernels(tmp_path):
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("RUNTIME", "CONFIG")}
    command = [sys.executable, "-m", "amdgpu_ra", "lab", tmp_path / "my book", "--no-browser"]
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with subprocess.Popen([*command, "--port", "0"], env=os.environ | folders) as server:
        try:
            details = server_details(tmp_path / "RUNTIME", server)
            assert details["hostname"] == "127.0.0.1"
            url = f"http://127.0.0.1:{details['port']}/api/contents"
            with fetch(f"{url}?token={details['token']}", timeout=60) as answer:
                names = [each["name"] for each in json.load(answer)["content"]]
            assert "contents.ipynb" in names
            with pytest.raises(urllib.error.HTTPError, match="403") as refusal:
                fetch(url, timeout=60)
            refusal.value.close()
            kernels = url.replace("contents", f"kernels?token={details['token']}")
            fetch(kernels, data=b"{}", timeout=60).close()
            (connection,) = (tmp_path / "RUNTIME").glob("kernel-*.json")
            assert json.loads(connection.read_text())["curve_publickey"]
        finally:
            server.send_signal(signal.SIGTERM)
