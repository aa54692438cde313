"""Data flows one way through the package, and importing it is cheap."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "amdgpu_ra"
LAYERS = (
    "errors",
    "collector",
    "target",
    "ir",
    "analysis",
    "trace",
    "regalloc",
    "passes",
    "verify",
    "result",
    "search",
    "pipeline",
    "llvm",
    "compiling",
    "loading",
    "explain",
    "views",
    "course",
    "lab",
    "cli",
    "__init__",
    "__main__",
)
HEAVY = {"pandas", "matplotlib", "numpy", "ipywidgets", "anywidget", "IPython"}


def imported_layers(node):
    """The layers that code imports when it runs. What is only for type checkers does not count."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return set()
    names = []
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        names = [f"{node.module}.{alias.name}" for alias in node.names]
    parts = [f"{name}.".split(".") for name in names]
    found = {p[1] if p[1] in LAYERS else "__init__" for p in parts if p[0] == "amdgpu_ra"}
    return found.union(*map(imported_layers, ast.iter_child_nodes(node)))


def imports_of(layer):
    paths = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    return {path: imported_layers(ast.parse(path.read_bytes())) for path in paths}


def modules_after(code):
    command = [sys.executable, "-c", f"import os, sys; {code}; print(*sys.modules)"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=PACKAGE.parent)
    return set(done.stdout.split())


def test_every_module_has_a_layer():
    found = {Path(path.relative_to(PACKAGE).parts[0]).stem for path in PACKAGE.rglob("*.py")}
    assert found <= set(LAYERS)


def test_a_layer_imports_only_from_those_above_it():
    faults = [
        f"{path.relative_to(PACKAGE)} imports {lower}"
        for at, layer in enumerate(LAYERS)
        for path, imported in imports_of(layer).items()
        for lower in imported & set(LAYERS[at + 1 :])
    ]
    assert faults == []


def test_the_checker_shares_nothing_with_the_allocator():
    assert not set().union(*imports_of("verify").values()) & {"regalloc", "passes"}


@pytest.mark.parametrize(
    ("code", "layers"),
    [
        ("from amdgpu_ra.views.plots import x", {"views"}),
        ("def f():\n    from amdgpu_ra import llvm", {"llvm"}),
        ("lazy from amdgpu_ra.views import lanes", {"views"}),
        ("import amdgpu_ra as ra", {"__init__"}),
        ("if TYPE_CHECKING:\n    import amdgpu_ra.cli", set()),
    ],
)
def test_imports_are_found_however_they_are_written(code, layers):
    assert imported_layers(ast.parse(code)) == layers


@pytest.mark.parametrize(
    "code",
    [
        "import amdgpu_ra",
        "from amdgpu_ra.cli import main; assert main(['pressure', 'saxpy', '-o', os.devnull]) == 0",
        "from amdgpu_ra.cli import main; assert main(['allocate', 'saxpy', '-o', os.devnull]) == 0",
    ],
)
def test_no_heavy_library_is_loaded(code):
    loaded = modules_after(code)
    assert "amdgpu_ra.pipeline" in loaded
    assert not loaded & HEAVY


def test_a_plain_allocation_loads_only_what_it_runs():
    code = "from amdgpu_ra.cli import main; main(['allocate', 'saxpy', '-o', os.devnull])"
    loaded = {name.removeprefix("amdgpu_ra.") for name in modules_after(code)}
    assert "regalloc.greedy" in loaded
    assert not loaded & {"views", "llvm", "verify", "explain.diagnosis", "search.best"}
    assert not loaded & {"passes.banks", "passes.clauses", "passes.scc_copies", "passes.waterfall"}
    assert "passes.nsa" not in loaded
