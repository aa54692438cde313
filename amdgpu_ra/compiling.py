"""Compiles source and IR as far as the allocator's input, with clang and llc."""

import re
import warnings
from pathlib import Path
from typing import Literal

from amdgpu_ra import llvm
from amdgpu_ra.errors import Error, ToolError, UnlinkedWarning
from amdgpu_ra.ir import files, module
from amdgpu_ra.ir.function import Function, Origin
from amdgpu_ra.ir.reader import DEFAULT_GPU, named, parse_all
from amdgpu_ra.ir.rebudget import with_budget
from amdgpu_ra.target.budget import AGPR_ALLOC, NUM_SGPR, NUM_VGPR, WAVES, WORKGROUP
from amdgpu_ra.target.gpus import GPUS, gpu

Language = Literal["opencl", "hip"]


_BUDGET_ATTRIBUTES = (WORKGROUP, WAVES, NUM_VGPR, NUM_SGPR, AGPR_ALLOC)
_CLANG_FLAGS = (
    # Source lines for `explain`, and blocks named after the source. Neither changes the code.
    "-gline-tables-only",
    "-fdebug-compilation-dir=.",
    "-fno-discard-value-names",
    # Drop the callable twin that clang gives each OpenCL kernel.
    "-mllvm=-amdgpu-internalize-symbols",
)
_NEWER_IR = (
    f"If a compiler newer than LLVM {llvm.VERSION} made this, it may use syntax that llc "
    f"{llvm.VERSION} lacks. Compile the source again with clang {llvm.VERSION}, or with Triton "
    "3.7.1 or earlier."
)
_WHOLE_HIP = (
    "Only device code compiles here, with a small part of HIP's headers. For the rest, run "
    "`hipcc -O3 --cuda-device-only --offload-arch=GPU -S -emit-llvm` and load the .ll file."
)


def from_source(
    text: str,
    source: str,
    language: Language = "opencl",
    mcpu: str | None = None,
    mattr: str = "",
    directory: Path | None = None,
) -> list[Function]:
    """Compile OpenCL C or HIP at -O3. clang's messages call it `source`."""
    target = gpu(mcpu or DEFAULT_GPU, mattr)
    data = files.bundled("data")
    flags = [*_CLANG_FLAGS, f"-I{data / 'include'}", f"-I{data / 'kernels'}"]
    if "+wavefrontsize64" in mattr:
        flags.append("-mwavefrontsize64")
    label = re.sub(r'["\\\x00-\x1f]', "_", source)
    try:
        libraries = llvm.device_libraries(target.name) if language == "opencl" else None
        if libraries is None:
            flags += ["-include", "hip/hip_runtime.h" if language == "hip" else "work_items.h"]
        ir = llvm.clang(
            f'#line 1 "{label}"\n{text}',
            *flags,
            mcpu=target.name,
            language=language,
            directory=directory,
            libraries=libraries,
        ).stdout
    except ToolError as error:
        advice = _WHOLE_HIP if language == "hip" and "error:" in str(error) else ""
        raise _about(source, error, advice) from None
    return _compile(Origin(source, ir, text), target.name, mattr)


def from_bitcode(
    bitcode: bytes, source: str, mcpu: str | None = None, mattr: str = ""
) -> list[Function]:
    try:
        return from_ir(llvm.disassemble(bitcode), source, mcpu, mattr)
    except ToolError as error:
        advice = _NEWER_IR if "Producer:" in str(error) else ""
        raise _about(source, error, advice) from None


def from_ir(ir: str, source: str, mcpu: str | None = None, mattr: str = "") -> list[Function]:
    """Compile LLVM IR as it is. Only the back end runs, so it should be optimised already."""
    architecture = module.triple(ir).split("-")[0]
    if architecture != "amdgcn":
        raise Error(
            f"{source} is IR for {architecture}. Compile the kernel for an AMD GPU: with clang, "
            f"`--target={llvm.TRIPLE}`, and with Triton, `GPUTarget('hip', 'gfx942', 64)`."
        )
    own = next(iter(re.findall(r'"target-cpu"="(\w+)"', ir)), None)
    if own and mcpu and own != mcpu:
        raise Error(f"{source} was compiled for {own}, so it cannot be read as {mcpu}.")
    if not (mcpu := own or mcpu):
        raise Error(f"{source} names no GPU: give mcpu, one of {', '.join(GPUS)}.")
    return _compile(Origin(source, ir), gpu(mcpu, mattr).name, mattr)


def recompile(
    fn: Function,
    workgroup: int | None = None,
    waves: int | None = None,
    vgprs: int | None = None,
    sgprs: int | None = None,
    agprs: int | None = None,
) -> Function | None:
    """`fn` compiled again from its IR, so that the scheduler sees the new budget too.

    The options are those of `with_budget`. Gives None if `fn` came as MIR, or without LLVM.
    """
    if fn.origin is None or not llvm.available("llc"):
        return None
    wanted = with_budget(fn, vgprs, sgprs, agprs, workgroup, waves)
    own = module.definitions(fn.origin.ir)[fn.name].attributes
    attributes = {key: value for key, value in own.items() if key not in _BUDGET_ATTRIBUTES}
    attributes |= {
        key: value for key, value in wanted.attributes.items() if key in _BUDGET_ATTRIBUTES
    }
    ir = module.with_attributes(fn.origin.ir, {fn.name: attributes})
    mattr = fn.attributes.get("target-features", "") if "target-features" not in own else ""
    new = named(_through_llc(fn.origin._replace(ir=ir), fn.gpu.name, mattr), fn.name)
    # llc works out the LDS afresh, and raises a budget that is lower than the LDS makes useful.
    return new if new.budget == wanted.budget else with_budget(new, vgprs, sgprs, agprs)


def _compile(origin: Origin, mcpu: str, mattr: str) -> list[Function]:
    functions = _through_llc(origin, mcpu, mattr)
    if missing := module.undefined_functions(origin.ir):
        names = ", ".join(missing[:6]) + (", ..." if len(missing) > 6 else "")
        warnings.warn(
            f"{origin.name} calls {names}, which it does not define. Each stays a real call that "
            "overwrites registers, so pressure and spills will differ from a build that links "
            f"them. If they are built-in functions, install ROCm's device libraries for {mcpu} "
            f"(rocm-device-libs), or set {llvm.LIBRARY_VARIABLE} to their folder.",
            UnlinkedWarning,
            stacklevel=2,
        )
    return functions


def _through_llc(origin: Origin, mcpu: str, mattr: str) -> list[Function]:
    flags = ["-O3", "-stop-before=greedy", f"-mtriple={module.triple(origin.ir)}"]
    if mattr:
        flags.append(f"-mattr={mattr}")
    try:
        mir = llvm.llc(origin.ir, *flags, mcpu=mcpu, language="ir").stdout
    except ToolError as error:
        unread = origin.text is None and re.search(r"<stdin>:\d+:\d+: error", str(error))
        raise _about(origin.name, error, _NEWER_IR if unread else "") from None
    if "\nbody:" not in mir:
        raise Error(f"{origin.name} defines no kernel, so there is nothing to allocate.")
    functions = parse_all(mir, mcpu, source=f"{origin.name} as MIR")
    for fn in functions:
        fn.origin = origin if fn.name in module.definitions(origin.ir) else None
    return functions


def _about(source: str, error: ToolError, advice: str) -> ToolError:
    """A tool's error, with the name of the file that it read from stdin."""
    message = str(error).replace("<stdin>", source).removeprefix(f"{source}: ")
    return ToolError(f"{source}: {message}\n{advice}".rstrip())
