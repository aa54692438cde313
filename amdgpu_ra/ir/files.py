"""Finds and reads MIR files: the learner's own, and those that come with the workbook."""

from pathlib import Path

from amdgpu_ra.errors import Error, MirError
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import DEFAULT_GPU, MAX_CHARACTERS, parse, parse_all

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
    if Path(name).is_file():
        return Path(name), str(name)
    examples = {path.stem: path for path in (bundled("data") / "examples").glob("*.mir")}
    kernels = shipped()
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


def _text(path: Path, source: str) -> str:
    try:
        if path.stat().st_size > MAX_CHARACTERS:
            raise MirError(source, 1, f"more than {MAX_CHARACTERS:,} bytes, which is the limit")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise MirError(source, line, "this is not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise Error(f"{source}: {error.strerror}") from None


def load(
    name: str | Path, mcpu: str | None = None, function: str | None = None, mattr: str = ""
) -> Function:
    """Read a MIR file or a shipped kernel. Without `function`, gives the file's first kernel."""
    path, source = locate(name, mcpu)
    return parse(_text(path, source), mcpu, function, mattr, source)


def load_all(name: str | Path, mcpu: str | None = None, mattr: str = "") -> list[Function]:
    """Every function of a MIR file or a shipped kernel."""
    path, source = locate(name, mcpu)
    return parse_all(_text(path, source), mcpu, mattr, source)
