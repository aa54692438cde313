import threading

import pytest

import amdgpu_ra as ra
from amdgpu_ra.ir.files import bundled
from amdgpu_ra.views import budget_explorer
from tests.explain.small import crowd, explained, words


def test_advice_is_what_allocating_with_it_gives():
    fn = ra.with_budget(crowd(8), vgprs=8)
    (trial,) = explained(fn, advise=True).facts.trials
    again = ra.allocate(fn, **trial.setting)
    assert (trial.figures.spills, trial.figures.vgprs) == (again.spills, again.vgprs) == (0, 11)


def test_a_sweep_has_every_combination_and_keeps_refusals():
    swept = ra.sweep(crowd(70), workgroup=[1024, 256], vgprs=[32, 128])
    assert swept.table().spills.astype(bool).to_dict() == {
        "workgroup=1024, vgprs=32": True,
        "workgroup=256, vgprs=32": True,
        "workgroup=256, vgprs=128": False,
    }
    assert "workgroup=1024, vgprs=128: LLVM cannot express" in repr(swept)
    assert "workgroup=256, vgprs=128: 3 waves, 0 spills" in swept.plot().summary


def test_an_interrupt_keeps_the_rows_that_are_done():
    said = []

    def progress(text):
        said.append(text)
        if "3 of" in text:
            raise KeyboardInterrupt

    swept = ra.sweep(crowd(4), vgprs=[8, 12, 16, 20], progress=progress)
    assert list(swept.table().budget) == [8, 12]
    assert repr(swept).endswith("Interrupted after 2 of 4 allocations.")
    assert said[-1] == ""


def test_recompiling_mir_is_refused():
    with pytest.raises(ra.Error, match="from source or IR"):
        ra.sweep(crowd(4), vgprs=8, recompile=True)


@pytest.mark.llvm
def test_advice_on_source_is_recompiled_too():
    source = bundled("data") / "kernels/gemm_tile.hip"
    line = source.read_text().partition("sum[i][j] +=")[0].count("\n") + 1
    found = ra.explain(ra.load(source))
    assert found.facts.trials[-1].label == "workgroup=512, recompiled"
    assert found.facts.trials[-1].figures.spills == 0 < found.facts.figures.spills
    assert f"gemm_tile.hip:{line} V_FMAC_F32_e32 carried" in words(found)


def test_a_slider_never_queues_stale_work(monkeypatch):
    explorer = budget_explorer.BudgetExplorer(crowd(12))
    begun, go, seen, real = threading.Event(), threading.Event(), [], budget_explorer.attempt

    def slow(fn, setting):
        seen.append(setting["vgprs"])
        begun.set()
        go.wait(30)
        return real(fn, setting)

    monkeypatch.setattr(budget_explorer, "attempt", slow)
    for count in (32, 24, 16, 12, 8):
        explorer.controls["vgprs"].value = count
        begun.wait(30)
    go.set()
    explorer.wait()
    assert seen == [32, 8]
    assert "with 8 VGPRs" in explorer.sentence()
