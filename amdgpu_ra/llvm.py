"""The only place that starts llc or clang.

Nothing that reads or allocates MIR needs them. They compile kernels, finish our MIR into
assembly, and give the answers that ours are compared with.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from amdgpu_ra.errors import ToolError

VERSION = 22
TRIPLE = "amdgcn-amd-amdhsa"
DIRECTORY_VARIABLE = "AMDGPU_RA_LLVM"
LIBRARY_VARIABLE = "AMDGPU_RA_DEVICE_LIBS"
TIME_LIMIT = 120.0
"""Seconds that a tool may run."""

_MESSAGE_LINES = 20
_LIBRARY_FOLDERS = ("", "lib/", "lib/*-linux-gnu/", "lib/llvm-*/lib/clang/*/")
_LANGUAGE_FLAGS = {
    "opencl": ("-x", "cl", "-cl-std=CL2.0", f"--target={TRIPLE}"),
    "hip": ("-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-cuid=0"),
}


class Output(NamedTuple):
    """What a tool printed. llc puts MIR and assembly on stdout, and its reports on stderr."""

    stdout: str
    stderr: str


def find(tool: str) -> str:
    """The path of LLVM 22's `tool`: in $AMDGPU_RA_LLVM if that is set, otherwise on PATH."""
    directory = os.environ.get(DIRECTORY_VARIABLE) or None
    rejected = ""
    for name in (f"{tool}-{VERSION}", tool):
        path = shutil.which(name, path=directory)
        if path is None:
            continue
        version = _major_version(path)
        if version == VERSION:
            return os.path.abspath(path)
        rejected += f" {path} is version {version}." if version else f" {path} gives no version."
    where = f"in {directory}, which {DIRECTORY_VARIABLE} names" if directory else "on PATH"
    raise ToolError(
        f"{tool} {VERSION} is not {where}.{rejected} Install it with "
        f"`conda install -c conda-forge llvm-tools={VERSION} clang={VERSION}` or "
        f"`apt install llvm-{VERSION} clang-{VERSION}`, "
        f"or set {DIRECTORY_VARIABLE} to the directory that holds it."
    )


def available(*tools: str) -> bool:
    """Whether all of `tools` can be run. With none named, that means llc and clang."""
    try:
        for tool in tools or ("llc", "clang"):
            find(tool)
    except ToolError:
        return False
    return True


def llc(
    text: str,
    *flags: str,
    mcpu: str | None = None,
    language: Literal["mir", "ir"] = "mir",
    time_limit: float = TIME_LIMIT,
) -> Output:
    """Run llc on MIR or LLVM IR, exactly as given. Without `mcpu`, the text must name its GPU."""
    command = [find("llc"), f"-mtriple={TRIPLE}", "-x", language, *flags, "-o", "-"]
    # Functions follow their own attribute, but the file as a whole (wave size, kernel
    # descriptors) follows -mcpu alone.
    named = re.search(r'"target-cpu"="(\w+)"', text)
    mcpu = mcpu or (named[1] if named else None)
    if mcpu:
        command.append(f"-mcpu={mcpu}")
    return _run(command, text, time_limit)


def clang(
    text: str,
    *flags: str,
    mcpu: str,
    language: Literal["opencl", "hip"] = "opencl",
    directory: Path | None = None,
    libraries: Path | None = None,
    time_limit: float = TIME_LIMIT,
) -> Output:
    """Compile a kernel's source to LLVM IR. Includes are found in `directory`.

    `libraries` is the folder of ROCm's device libraries. Without it, nothing is linked.
    """
    gpu = f"--offload-arch={mcpu}" if language == "hip" else f"-mcpu={mcpu}"
    linking = [f"--rocm-device-lib-path={libraries}"] if libraries else ["-nogpulib"]
    if libraries and not (libraries / "oclc_abi_version_600.bc").exists():
        linking.append("-mcode-object-version=5")
    command = [find("clang"), *_LANGUAGE_FLAGS[language], gpu, *linking, "-O3", "-S"]
    return _run([*command, "-emit-llvm", *flags, "-o", "-", "-"], text, time_limit, directory)


def disassemble(bitcode: bytes) -> str:
    """Bitcode as the text of its IR."""
    return _run([find("llvm-dis"), "-o", "-"], bitcode, TIME_LIMIT).stdout


def device_libraries(mcpu: str) -> Path | None:
    """A folder of ROCm's device libraries that knows this GPU. A setting replaces the search."""
    if named := os.environ.get(LIBRARY_VARIABLE):
        folders = [Path(named).absolute()]
    else:
        roots = os.environ.get("ROCM_PATH"), sys.prefix, "/opt/rocm", "/usr"
        folders = [
            folder.absolute()
            for root in filter(None, roots)
            for pattern in _LIBRARY_FOLDERS
            for folder in sorted(Path(root).glob(f"{pattern}amdgcn/bitcode"), reverse=True)
        ]
    needed = f"oclc_isa_version_{mcpu.removeprefix('gfx')}.bc"
    return next((folder for folder in folders if (folder / needed).is_file()), None)


# These have no VCC operand of their own, or really do name its low half.
_KEEPS_VCC_LO = re.compile(
    r"\b(INLINEASM|BUNDLE|COPY|KILL|IMPLICIT_DEF|SI_SPILL_\w+|SI_RESTORE_\w+|V_DUAL_\w+)\b"
)
_IMPLICIT_VCC_LO = re.compile(r"(\bimplicit(?:-def)? (?:[a-z-]+ ){0,8}\$vcc)_lo\b")


def readable_by_llc(mir: str) -> str:
    """Make MIR that llc wrote acceptable to llc.

    On wave32, llc prints an opcode's implicit VCC operand as `$vcc_lo`. Its parser insists on
    `$vcc`, and narrows that again once the function is read.
    """
    return "".join(
        line if _KEEPS_VCC_LO.search(line) else _IMPLICIT_VCC_LO.sub(r"\1", line)
        for line in mir.splitlines(keepends=True)
    )


@functools.cache
def _major_version(path: str) -> int | None:
    try:
        banner = _run([path, "--version"], "", TIME_LIMIT).stdout
    except ToolError:
        return None
    match = re.search(r"(?:LLVM|clang) version (\d+)", banner)
    return int(match[1]) if match else None


def _run(
    command: Sequence[str], text: str | bytes, time_limit: float, directory: Path | None = None
) -> Output:
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            input=text.encode(errors="replace") if isinstance(text, str) else text,
            capture_output=True,
            timeout=time_limit,
            cwd=directory,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"{name} was stopped after {time_limit:g} seconds.") from None
    except OSError as error:
        raise ToolError(f"{name} could not be started: {error}") from None
    output = Output(done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))
    if done.returncode != 0:
        raise ToolError(f"{name} failed with status {done.returncode}:\n{_cause(output.stderr)}")
    return output


def _cause(stderr: str) -> str:
    """A tool's message, less the listing that the verifier puts first and any stack trace."""
    message = stderr.partition("PLEASE submit a bug report")[0]
    start = max(message.find("*** Bad machine code"), 0)
    lines = message[start:].strip().splitlines()
    if len(lines) > _MESSAGE_LINES:
        lines[_MESSAGE_LINES:] = [f"... and {len(lines) - _MESSAGE_LINES} more lines"]
    return "\n".join(lines)
