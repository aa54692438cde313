"""Finds, reads and writes files: the learner's own, and those that come with the workbook."""

import gzip
import os
import zlib
from pathlib import Path
from typing import BinaryIO

from amdgpu_ra.errors import Error, MirError
from amdgpu_ra.ir.reader import DEFAULT_GPU, MAX_CHARACTERS

_PACKAGE = Path(__file__).parent.parent


def bundled(folder: str) -> Path:
    """`data` or `notebooks`: inside an installed package, and beside it in a checkout."""
    inside = _PACKAGE / folder
    return inside if inside.is_dir() else _PACKAGE.parent / folder


def shipped() -> dict[str, list[str]]:
    """The compiled kernels that `load` knows by name, each with the GPUs it was compiled for."""
    found: dict[str, list[str]] = {}
    for path in sorted((bundled("data") / "mir").glob("*.mir")):
        name, mcpu = path.stem.split(".")
        found.setdefault(name, []).append(mcpu)
    return found


def locate(name: str | Path, mcpu: str | None = None) -> tuple[Path, str]:
    """The file that a path or a shipped name stands for, and what messages should call it."""
    if os.path.exists(name) and not os.path.isdir(name):
        return Path(name), str(name)
    examples = {path.stem: path for path in (bundled("data") / "examples").glob("*.mir")}
    kernels = shipped()
    if stage := _stage(str(name), mcpu):
        return stage, stage.stem
    if str(name) in examples:
        return examples[str(name)], f"{name}.mir"
    if str(name) not in kernels:
        names = ", ".join(sorted([*kernels, *examples]))
        raise Error(f"{name}: no such file. These names also work: {names}.")
    gpus = kernels[str(name)]
    mcpu = mcpu or (DEFAULT_GPU if DEFAULT_GPU in gpus else gpus[0])
    if mcpu not in gpus:
        raise Error(f"{name} is not shipped for {mcpu}. Choose one of {', '.join(gpus)}.")
    file = f"{name}.{mcpu}.mir"
    return bundled("data") / "mir" / file, file


def _stage(name: str, mcpu: str | None) -> Path | None:
    """A shipped kernel as it was at an earlier pass, such as `stencil.ssa` or `saxpy.unclaused`."""
    kernel, _, stage = name.partition(".")
    paths = sorted((bundled("data") / "mir").glob("*.mir.gz"))
    parts = {path: path.name.split(".") for path in paths}
    by_gpu = {each[1]: path for path, each in parts.items() if each[0:3:2] == [kernel, stage]}
    if mcpu and by_gpu and mcpu not in by_gpu:
        raise Error(f"{name} is shipped for {', '.join(by_gpu)}.")
    return by_gpu.get(mcpu or next(iter(by_gpu), ""))


def content(path: Path, source: str) -> bytes:
    """What a file holds, unpacked if it ends in .gz. Messages call it `source`."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            return limited(stream, source)
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise Error(f"{source}: this is not a whole gzip file") from None
    except OSError as error:
        raise Error(f"{source}: {error.strerror}") from None


def limited(stream: BinaryIO | gzip.GzipFile, source: str) -> bytes:
    """All of a stream, unless that is too much."""
    data = stream.read(MAX_CHARACTERS + 1)
    if len(data) > MAX_CHARACTERS:
        raise MirError(source, 1, f"more than {MAX_CHARACTERS:,} bytes, which is the limit")
    return data


def decoded(data: bytes, source: str) -> str:
    if data.startswith((b"\x7fELF", b"__CLANG_OFFLOAD_BUNDLE__")):
        cause = "this is a compiled binary, with no virtual registers left; load its source or IR"
        raise MirError(source, 1, cause)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MirError(source, line, "this is not UTF-8 text; save the file as UTF-8") from None


def write_file(path: Path, data: bytes) -> None:
    """Write all of `data`, or leave what was there as it was."""
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        path.write_bytes(data)  # A device or a pipe, or else this raises the right error.
        return
    real = Path(os.path.realpath(path))
    draft = real.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if real.exists():
                draft.chmod(real.stat().st_mode)
            stream.write(data)
        draft.replace(real)
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()
