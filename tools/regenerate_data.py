"""Rebuild data/mir/ and data/llvm/ from data/kernels/, with clang and llc 22.

python tools/regenerate_data.py              every kernel
python tools/regenerate_data.py saxpy call   only these
"""

import argparse
import gzip
import io
import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import yaml

from amdgpu_ra import llvm
from amdgpu_ra.errors import ToolError

DATA = Path(__file__).resolve().parent.parent / "data"
SOURCES = {
    path.stem: path
    for path in sorted((DATA / "kernels").iterdir())
    if path.suffix in (".cl", ".hip")
}

MAIN_GPUS = ("gfx906", "gfx90a", "gfx1030", "gfx1100")
ALL_GPUS = (*MAIN_GPUS, "gfx803", "gfx908", "gfx942", "gfx950", "gfx1010", "gfx1201")
CLAUSE_GPUS = ("gfx906", "gfx90a")
GPUS = {
    "attention": ("gfx908", "gfx90a", "gfx942", "gfx950"),
    "gemm_tile": ALL_GPUS,
    "image_filter": (*MAIN_GPUS, "gfx1010"),
    "saxpy": ALL_GPUS,
}

# Chapter 05 watches these on their way to the allocator, on the first of the main GPUs.
STAGES = {
    "ssa": ("-stop-before=phi-node-elimination",),
    "copies": ("-stop-before=register-coalescer",),
    "coalesced": ("-stop-before=machine-scheduler",),
    "ilp": ("-stop-before=greedy", "-amdgpu-sched-strategy=max-ilp"),
    "minreg": ("-stop-before=greedy", "-amdgpu-sched-strategy=iterative-minreg"),
}
STAGED_KERNELS = ("gemm_tile", "nbody", "stencil")
# These are typed as MIR, and go through only the passes that are named.
_LEAVE_SSA = "livevars,phi-node-elimination,twoaddressinstruction"
TYPED_STAGES = {
    "recurrence": {
        "ssa": "none",
        "no_phis": "livevars,phi-node-elimination",
        "copies": _LEAVE_SSA,
        "coalesced": f"{_LEAVE_SSA},register-coalescer",
    },
    "three_sums": {"ssa": "none", "scheduled": "machine-scheduler"},
}

CLANG_FLAGS = (
    "-Wall",
    "-Werror",
    # Leave out the compiler's version, and name blocks after the source, as in bb.2.for.body.
    "-fno-ident",
    "-fno-discard-value-names",
    # Drop the callable twin that clang gives each OpenCL kernel.
    "-mllvm=-amdgpu-internalize-symbols",
)
EXTRA_CLANG_FLAGS = {"saxpy_debug": ("-g", "-fdebug-compilation-dir=.")}

Resources = dict[str, dict[str, int | None]]
"""For each function of a file, its counts by name. None where the assembly states none."""

COUNT_COMMENTS = {
    "vgprs": "NumVgprs",
    "agprs": "NumAgprs",
    "sgprs": "TotalNumSgprs",
    "scratch_bytes": "ScratchSize",
    "occupancy": "Occupancy",
}
SPILL_METADATA = {"vgpr_spills": ".vgpr_spill_count", "sgpr_spills": ".sgpr_spill_count"}


def compile_to_ir(name: str, gpu: str) -> str:
    source = SOURCES[name]
    return llvm.clang(
        source.read_text(encoding="utf-8"),
        *CLANG_FLAGS,
        *EXTRA_CLANG_FLAGS.get(name, ()),
        mcpu=gpu,
        language="hip" if source.suffix == ".hip" else "opencl",
        directory=source.parent,
    ).stdout


def read_resources(assembly: str) -> Resources:
    """The counts in the comment after each function, and the kernels' spills from the metadata."""
    code, _, metadata = assembly.partition(".amdgpu_metadata")
    document = yaml.safe_load(metadata.partition("\t.end_amdgpu_metadata")[0])
    kernels = {kernel[".name"]: kernel for kernel in document["amdhsa.kernels"]}
    resources: Resources = {}
    for text in code.split("; -- Begin function ")[1:]:
        function = text.split(maxsplit=1)[0]
        comments = dict(re.findall(r"^; (\w+): (.+)$", text, re.MULTILINE))
        comments.setdefault("NumAgprs", "0")
        counts = {
            key: int(comments[comment]) if comment in comments else None
            for key, comment in COUNT_COMMENTS.items()
        }
        spills = {key: kernels.get(function, {}).get(name) for key, name in SPILL_METADATA.items()}
        resources[function] = counts | spills
    return resources


def build(name: str, gpu: str) -> tuple[dict[str, str], Resources]:
    """The text of one kernel's files for one GPU, by path under data/, and its resources."""
    ir = compile_to_ir(name, gpu)
    mir = llvm.llc(ir, "-O3", "-stop-before=greedy", language="ir").stdout

    # A compile straight from IR allocates differently, so the answers resume from the MIR.
    resume = (llvm.readable_by_llc(mir), "-O3", "-start-before=greedy", "-verify-machineinstrs")
    files = {
        f"mir/{name}.{gpu}.mir": mir,
        f"llvm/{name}.{gpu}.mir.gz": llvm.llc(*resume, "-stop-after=virtregrewriter,2").stdout,
    }
    if gpu in CLAUSE_GPUS:
        unclaused = llvm.llc(ir, "-O3", "-stop-before=si-form-memory-clauses", language="ir")
        files[f"mir/{name}.{gpu}.unclaused.mir.gz"] = unclaused.stdout
    if name in STAGED_KERNELS and gpu == MAIN_GPUS[0]:
        for stage, flags in STAGES.items():
            staged = llvm.llc(ir, "-O3", *flags, language="ir")
            files[f"mir/{name}.{gpu}.{stage}.mir.gz"] = staged.stdout
    return files, read_resources(llvm.llc(*resume).stdout)


def build_typed(name: str) -> dict[str, str]:
    text, gpu = (DATA / "kernels" / f"{name}.mir").read_text(encoding="utf-8"), MAIN_GPUS[0]
    return {
        f"mir/{name}.{gpu}.{stage}.mir.gz": llvm.llc(
            text, f"-run-pass={passes}", "-verify-machineinstrs", mcpu=gpu
        ).stdout
        for stage, passes in TYPED_STAGES[name].items()
    }


def write(path: Path, text: str) -> None:
    content = text.encode()
    if path.suffix == ".gz":
        # Unlike gzip.compress, GzipFile writes the same header on every system.
        packed = io.BytesIO()
        with gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as file:
            file.write(content)
        content = packed.getvalue()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def regenerate(names: Iterable[str], out: Path = DATA) -> None:
    """Write the files of these kernels under `out`, and their entries of resources.json."""
    table = out / "llvm" / "resources.json"
    resources = json.loads(table.read_bytes()) if table.exists() else {}
    for name in names:
        if name in TYPED_STAGES:
            for path, text in build_typed(name).items():
                write(out / path, text)
            continue
        for gpu in GPUS.get(name, MAIN_GPUS):
            files, resources[f"{name}.{gpu}"] = build(name, gpu)
            for path, text in files.items():
                write(out / path, text)
    current = [f"{name}.{gpu}" for name in SOURCES for gpu in GPUS.get(name, MAIN_GPUS)]
    rows = [f'  "{key}": {json.dumps(resources[key])}' for key in current if key in resources]
    write(table, "{\n" + ",\n".join(rows) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kernels", nargs="*", metavar="KERNEL")
    known = [*SOURCES, *TYPED_STAGES]
    names = parser.parse_args().kernels or known
    for name in names:
        if name not in known:
            parser.error(f"there is no kernel {name!r}. Choose from: {', '.join(known)}")
    try:
        regenerate(names)
    except ToolError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
