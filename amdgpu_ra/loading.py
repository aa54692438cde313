"""Takes whatever a learner brings, and compiles it as far as the allocator's input.

OpenCL and HIP go through clang, IR and bitcode through llc, and MIR through no tool at all.
"""

import re
from pathlib import Path, PurePath
from typing import BinaryIO

from amdgpu_ra.ir import files
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import chosen, parse_all
lazy from amdgpu_ra import compiling
lazy from amdgpu_ra.compiling import Language

SOURCE_SUFFIXES: dict[str, Language] = {".cl": "opencl", ".hip": "hip"}
IR_SUFFIXES = (".ll", ".llir")
SUFFIXES = (".mir", *IR_SUFFIXES, ".bc", *SOURCE_SUFFIXES)

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_IR_STARTS = ("; ModuleID", "source_filename", "target ", "define ", "declare ")


def load(
    name: str | Path, mcpu: str | None = None, function: str | None = None, mattr: str = ""
) -> Function:
    """Read a file or a shipped kernel. Without `function`, gives the file's first kernel.

    MIR needs no LLVM. With LLVM 22, a file may also be .ll, .llir, .bc, .cl or .hip.
    """
    return chosen(load_all(name, mcpu, mattr), function)


def load_all(name: str | Path, mcpu: str | None = None, mattr: str = "") -> list[Function]:
    """Every function of a file or a shipped kernel."""
    path, source = files.locate(name, mcpu)
    if path.suffix == ".llir":
        mcpu = mcpu or _triton_gpu(path)
    return from_bytes(files.content(path, source), source, mcpu, mattr, path.parent)


def read_all(
    stream: BinaryIO, source: str, mcpu: str | None = None, mattr: str = ""
) -> list[Function]:
    """Every function in an open file, which messages call `source`."""
    return from_bytes(files.limited(stream, source), source, mcpu, mattr)


def from_bytes(
    content: bytes,
    source: str,
    mcpu: str | None = None,
    mattr: str = "",
    directory: Path | None = None,
) -> list[Function]:
    """Every function in the content of a file called `source`, whose includes `directory` has."""
    is_bitcode = content.startswith(_BITCODE)
    text = "" if is_bitcode else files.decoded(content, source)
    suffix = PurePath(source.lower().removesuffix(".gz")).suffix
    is_ir = suffix in IR_SUFFIXES or text[:200].lstrip().startswith(_IR_STARTS)
    if not (is_bitcode or is_ir or suffix in SOURCE_SUFFIXES):
        return parse_all(text, mcpu, mattr, source)

    if is_bitcode:
        return compiling.from_bitcode(content, source, mcpu, mattr)
    if language := SOURCE_SUFFIXES.get(suffix):
        return compiling.from_source(text, source, language, mcpu, mattr, directory)
    return compiling.from_ir(text, source, mcpu, mattr)


def _triton_gpu(path: Path) -> str | None:
    """Triton's IR names no GPU, but the assembly that its cache keeps beside it does."""
    assembly = path.with_suffix(".amdgcn")
    if not assembly.is_file():
        return None
    match = re.search(rb'\.amdgcn_target "[\w-]*-(gfx\w+)', files.content(assembly, str(assembly)))
    return match[1].decode() if match else None
