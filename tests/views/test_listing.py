import html
import re
import subprocess
import sys

import pytest

import amdgpu_ra as ra
from amdgpu_ra.views.listing import MAX_ROWS, listing
from amdgpu_ra.views.magics import read_cell


def marked(shown):
    return [line for line in shown.text.splitlines() if line.startswith(">")]


def test_a_window_with_slots_and_marks():
    assert listing(ra.load("saxpy"), (10, 12), slots=True, mark="LOAD").text.splitlines() == [
        "   0B  bb.0:  ; then bb.1 (50%), bb.2 (50%)",
        " 176B    S_BRANCH %bb.1",
        " 192B  bb.1:  ; then bb.2",
        ">208B    %12:sgpr_128 = S_LOAD_DWORDX4_IMM %5, 0, 0",
    ]


def test_marks_by_register_row_and_spill_code():
    assert len(marked(listing(ra.load("saxpy"), mark=["%3", 0]))) == 3
    result = ra.allocate(ra.load("gemm_tile"))
    assert len(marked(listing(result, (0, 1000), mark="spills"))) == result.spills


def test_a_mark_that_matches_no_row_is_reported():
    fn = ra.load("saxpy")
    for mark in ("%typo", "spill"):
        assert f"nothing is marked for {mark!r}" in listing(fn, mark=mark).text
    assert "nothing" not in listing(fn, (0, 2), mark=["FMAC", "spills"]).text


def test_a_long_function_is_cut_short_unless_asked_for():
    fn = ra.load("gemm_tile")
    assert f"{len(ra.pressure(fn)) - MAX_ROWS} more rows" in listing(fn).text
    with pytest.raises(ra.Error, match="is empty"):
        listing(fn, (900, 910))


def test_the_html_says_exactly_what_the_text_does():
    fn = ra.parse('INLINEASM &"<script>&lt;</script>", 1\nS_ENDPGM 0')
    for shown in (listing(fn), listing(ra.load("saxpy_debug"), full=True, mark=3)):
        assert "<script>" not in shown.html
        assert html.unescape(re.sub("<[^>]*>", "", shown.html)) == shown.text


def test_a_mir_cell_takes_options_and_counts_lines_as_the_cell_does():
    name, fn = read_cell("f --mcpu gfx1030 --mattr=+wavefrontsize64", "S_ENDPGM 0")
    assert (name, fn.gpu.name, fn.gpu.wave_size) == ("f", "gfx1030", 64)
    with pytest.raises(ra.MirError, match="f:3: "):
        read_cell("f", "S_NOP 0\nS_NOPE 0")
    with pytest.raises(ra.Error, match="must name a Python variable"):
        read_cell("--gpu gfx906", "S_ENDPGM 0")


def test_importing_the_package_in_ipython_adds_the_magic(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    code = "import amdgpu_ra; get_ipython().run_cell_magic('mir', 'f', 'S_ENDPGM 0'); print(f)"
    command = [sys.executable, "-m", "IPython", "-c", code]
    assert "for gfx906: 1 instruction" in subprocess.check_output(command, text=True)
