"""Loading IR, bitcode and source, and compiling them again."""

import io
import subprocess

import pytest

import amdgpu_ra as ra
from amdgpu_ra import compiling, llvm, loading
from amdgpu_ra.cli import main
from amdgpu_ra.errors import ToolError, UnlinkedWarning
from amdgpu_ra.ir.files import locate
from amdgpu_ra.verify.checker import find_faults
from amdgpu_ra.views.magics import read_cell

# As from Triton: no GPU is named, and no request for waves is spelt "0, 0".
IR = """\
; ModuleID = 'double'
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @double(ptr addrspace(1) inreg %p) #0 {
  %x = load volatile i32, ptr addrspace(1) %p
  %y = shl i32 %x, 1
  store i32 %y, ptr addrspace(1) %p
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="1,1024" "amdgpu-waves-per-eu"="0, 0" }
"""
OPENCL = """\
kernel void turn(global float *y, local float *t) {
  t[get_local_id(0)] = y[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  y[get_global_id(0)] = t[3];
}
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    """Writes a file in an empty working folder, where there are no device libraries."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(llvm.LIBRARY_VARIABLE, str(tmp_path))

    def file(name, text):
        (tmp_path / name).write_text(text)
        return name

    return file


def calls(fn):
    return sum(each.has("call") for each in fn.instructions())


def test_mir_starts_no_tool(monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("a tool was started"))
    fn = ra.load(locate("saxpy")[0])
    assert fn.origin is None
    assert compiling.recompile(fn, workgroup=64) is None


@pytest.mark.parametrize(("name", "text"), [("k.ll", IR), ("k.cl", OPENCL)])
def test_without_llvm_the_message_says_how_to_install_it(file, monkeypatch, name, text):
    monkeypatch.setenv(llvm.DIRECTORY_VARIABLE, ".")
    with pytest.raises(ToolError, match=rf"^{name}: \w+ 22 is not .* Install it with"):
        ra.load(file(name, text), "gfx906")


@pytest.mark.parametrize(
    ("text", "mcpu", "cause"),
    [
        (IR, None, "names no GPU"),
        (IR.replace("amdgcn-amd-amdhsa", "nvptx64-nvidia-cuda"), None, "is IR for nvptx64"),
        (IR.replace('{ "', '{ "target-cpu"="gfx90a" "'), "gfx906", "compiled for gfx90a"),
    ],
)
def test_ir_for_the_wrong_machine_is_refused(file, text, mcpu, cause):
    with pytest.raises(ra.Error, match=cause):
        ra.load(file("k.llir", text), mcpu)


@pytest.mark.llvm
def test_tritons_ir_takes_its_gpu_from_the_assembly_beside_it(file):
    file("k.amdgcn", '\t.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n')
    fn = ra.load(file("k.llir", IR))
    assert (fn.name, fn.gpu.name) == ("double", "gfx942")
    assert not find_faults(fn, ra.allocate(fn).after)


@pytest.mark.llvm
def test_bitcode_and_ir_are_known_by_their_content():
    bitcode = subprocess.check_output([llvm.find("llvm-as"), "-o", "-"], input=IR.encode())
    (one,), (other,) = (
        loading.read_all(io.BytesIO(each), "<stdin>", "gfx906") for each in (bitcode, IR.encode())
    )
    assert one.body() == other.body()


@pytest.mark.llvm
def test_ir_that_llc_cannot_read_gives_its_line_and_a_way_out(file):
    with pytest.raises(ToolError, match=r"(?s)k\.ll:5:\d+: error.*newer than LLVM 22"):
        ra.load(file("k.ll", IR.replace("shl", "shl novel")), "gfx906")


@pytest.mark.llvm
def test_recompiling_gives_llc_the_new_budget(file, monkeypatch):
    fn = ra.load(file("k.ll", IR), "gfx906")
    roomy = compiling.recompile(fn, workgroup=256)
    assert (fn.budget.vgprs, roomy.budget.vgprs) == (64, 256)
    tight = compiling.recompile(roomy, vgprs=100)
    assert tight.budget.vgprs == 100
    assert '"amdgpu-num-vgpr"="100"' in tight.origin.ir
    monkeypatch.setenv(llvm.DIRECTORY_VARIABLE, ".")
    assert compiling.recompile(fn, workgroup=256) is None


@pytest.mark.llvm
def test_opencl_needs_no_libraries_for_its_work_item_functions(file):
    (fn,) = ra.load_all(file("k.cl", OPENCL), "gfx1100", "+wavefrontsize64")
    assert (fn.name, fn.gpu.wave_size, calls(fn)) == ("turn", 64, 0)
    assert 'filename: "k.cl"' in fn.module


@pytest.mark.llvm
def test_a_function_that_is_left_unlinked_is_named(file):
    with pytest.warns(UnlinkedWarning, match="calls _Z6tgammaf.*device libraries"):
        fn = ra.load(file("k.cl", OPENCL.replace("t[3]", "tgamma(t[3])")))
    assert calls(fn) == 1


def test_device_libraries_must_know_the_gpu(file, tmp_path):
    file("oclc_isa_version_90a.bc", "")
    assert llvm.device_libraries("gfx90a") == tmp_path
    assert llvm.device_libraries("gfx942") is None


@pytest.mark.llvm
def test_a_command_compiles_hip_with_its_includes_and_launch_bounds(file, capsys):
    file("bounds.h", "#define BOUNDS __launch_bounds__(256, 2)\n")
    source = """#include <hip/hip_runtime.h>
    #include "bounds.h"
    __global__ void BOUNDS k(int *y) { y[blockIdx.x * blockDim.x + threadIdx.x] = gridDim.y; }"""
    assert main(["pressure", file("k.hip", source)]) == 0
    assert "of 128 VGPRs" in capsys.readouterr().err


@pytest.mark.llvm
def test_an_opencl_cell_reports_errors_on_its_own_lines(file):
    name, fn = read_cell("mine --mcpu gfx90a", OPENCL, "opencl")
    assert (name, fn.gpu.name) == ("mine", "gfx90a")
    with pytest.raises(ToolError, match=r"mine:5:\d+: error: use of undeclared identifier 'u'"):
        read_cell("mine", OPENCL.replace("t[3]", "u"), "opencl")
