import json
import subprocess
import sys

import pytest

import amdgpu_ra as ra
from amdgpu_ra.cli import main
from tests.explain.small import crowd, explained, words

MARKUP = "<img src=x onerror=alert(1)></script>$x^$"


def marked_up():
    fn = ra.load("saxpy_debug")
    fn.module = fn.module.replace("./saxpy.cl", "<u>.cl").replace('name: "i"', 'name: "<u>"')
    fn.name = MARKUP
    return ra.explain(ra.allocate(fn), llc=False)


def test_explain_is_callable_whatever_is_imported():
    code = (
        "from amdgpu_ra.explain.difference import first_difference\n"
        "import amdgpu_ra.explain.advice, amdgpu_ra as ra\n"
        "assert callable(ra.explain)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_names_stay_text():
    found = marked_up()
    page = found.html()
    assert "<img src=x" not in page
    assert "<u>" not in page
    assert "&lt;u&gt;.cl:7" in page
    assert MARKUP in ra.sweep(found.facts.result, waves=4).plot().figure.axes[0].get_title("left")


@pytest.mark.browser
def test_the_page_steps_with_no_network(tmp_path):
    from tests.jupyter import chromium

    marked_up().save(tmp_path / "report.html")
    with chromium() as browser:
        page, trouble = browser.new_context(offline=True).new_page(), []
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r))
        page.goto((tmp_path / "report.html").as_uri())
        stepper = page.locator(".ra-stepper")
        stepper.press("Home")
        first = stepper.inner_text()
        stepper.press("ArrowRight")
        page.wait_for_timeout(200)
        assert stepper.inner_text() != first
        assert page.locator("h1").inner_text() == f"{MARKUP} for gfx906"
        assert not trouble


def test_the_command_writes_json_and_a_page_even_for_a_failure(tmp_path, capfd):
    source, page = tmp_path / "k.mir", tmp_path / "k.html"
    source.write_text(ra.write(crowd(4)))
    flags = ["--vgprs=2", "--no-llc", "--json", f"--html={page}"]
    assert main(["explain", str(source), *flags]) == 0
    (data,) = json.loads(capfd.readouterr().out)
    assert data["figures"] is None
    assert "no VGPRs left" in data["failure"]
    assert data["trials"][-1]["figures"]["vector_spills"] == 0
    assert "no VGPRs left" in page.read_text()


def test_a_failed_command_spoils_neither_page_nor_input(tmp_path):
    source, page = tmp_path / "k.mir", tmp_path / "k.html"
    source.write_text(text := ra.write(crowd(4)))
    page.write_text("mine")
    assert main(["explain", str(source), "--no-llc", "--why=%none", f"--html={page}"]) == 1
    assert main(["explain", str(source), f"--html={source}"]) == 1
    assert (page.read_text(), source.read_text()) == ("mine", text)


def test_what_cannot_be_explained_is_refused():
    with pytest.raises(ra.Error, match="not str"):
        ra.explain("gemm_tile")
    with pytest.raises(ra.Error, match="not fully allocated"):
        ra.explain(ra.run("greedy", crowd(2)))


def test_a_function_with_no_values_is_explained():
    assert "does not spill" in explained(ra.parse("S_ENDPGM 0")).html()


@pytest.mark.llvm
def test_a_difference_from_llc_is_reported():
    last_fit = ra.Policies(choose=lambda _, free: next(reversed(list(free)), None))
    result = ra.allocate(crowd(4), vgprs=12, policies=last_fit)
    assert "llc differs" in words(ra.explain(result))
    assert "First difference in the code" in words(ra.compare(result))
