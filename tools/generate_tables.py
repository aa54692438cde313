"""Regenerate the register and opcode tables in amdgpu_ra/target/ from LLVM 22's own library.

Needs a C++ compiler and LLVM's headers (Debian: g++ and llvm-22-dev).
"""

import gzip
import json
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

TOOLS = Path(__file__).parent
TARGET = TOOLS.parent / "amdgpu_ra" / "target"
NUMBERED = re.compile(r"(sgpr|vgpr|agpr|ttmp)(\d+)((?:_\1\d+)*)")
Facts = dict[str, list[list[str]]]


def can_run() -> bool:
    if not (shutil.which("g++") and shutil.which("llvm-config-22")):
        return False
    headers = subprocess.check_output(["llvm-config-22", "--includedir"], text=True).strip()
    return (Path(headers) / "llvm" / "CodeGen").is_dir()


def dump() -> Facts:
    """Build and run dump_target.cpp, and sort its lines by kind."""
    config = ["llvm-config-22", "--cxxflags", "--ldflags", "--libs"]
    flags = subprocess.check_output(config, text=True).split()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "dump_target"
        subprocess.check_call(["g++", TOOLS / "dump_target.cpp", "-o", program, *flags])
        text = subprocess.check_output([program], text=True)
    facts: Facts = defaultdict(list)
    for line in text.splitlines():
        kind, *fields = line.split("\t")
        facts[kind].append(fields)
    return facts


def exists(name: str) -> bool:
    """LLVM also names VGPRs above 255, which none of our GPUs has."""
    return all(int(number) < 256 for number in re.findall(r"vgpr(\d+)", name))


def runs(names: list[str]) -> str:
    """Shorten evenly spaced registers to `file:width:first:stop:step`, keeping their order."""
    groups: list[list[str]] = []
    for name in filter(exists, names):
        match = NUMBERED.fullmatch(name)
        if not match:
            groups.append([name])
            continue
        kind, first = [match[1], str(name.count("_") + 1)], int(match[2])
        last = groups[-1] if groups else []
        if last[:2] == kind and first >= int(last[3]):
            gap = first - int(last[3]) + 1
            if int(last[3]) - int(last[2]) == 1 or gap == int(last[4]):
                last[3:] = [str(first + 1), str(gap)]
                continue
        groups.append([*kind, str(first), str(first + 1), "1"])
    return " ".join(":".join(group) for group in groups)


def register_table(facts: Facts) -> str:
    names = ["", *(name for (name,) in facts["register"])]

    def named(numbers: str) -> list[str]:
        return [names[int(number)] for number in numbers.split()]

    def dwords(numbers: str) -> list[str]:
        lows = [name.removesuffix("_lo16") for name in named(numbers) if name.endswith("_lo16")]
        return list(filter(NUMBERED.fullmatch, lows))

    whole = [name for name in names[1:] if not re.search(r"(lo|hi)16|_(ci|vi|gfx\w+)$", name)]
    table = {
        "registers": runs(whole),
        "subregs": {name: int(lanes) for name, lanes in facts["subreg"]},
        "masks": {name: runs(dwords(kept)) for name, kept in facts["mask"]},
        "classes": {
            name: [*map(int, numbers), runs(named(members)), subclasses]
            for name, *numbers, members, subclasses in facts["class"]
        },
    }
    return json.dumps(table, separators=(",", ":"))


def opcode_table(facts: Facts) -> str:
    """Sorted `NAME shape-number` lines, a blank line, then the shapes, which opcodes share."""
    shapes: dict[str, int] = {}
    lines = []
    for name, *fields in sorted(facts["opcode"]):
        shape = re.sub(r"(?<![\w,])([\w-]+),\1,\1,\1,", r"\1,", "\t".join(fields))
        lines.append(f"{name} {shapes.setdefault(shape, len(shapes))}")
    return "\n".join(lines) + "\n\n" + "\n".join(shapes)


def tables() -> dict[str, str]:
    facts = dump()
    return {"registers.json.gz": register_table(facts), "opcodes.txt.gz": opcode_table(facts)}


if __name__ == "__main__":
    for file, table in tables().items():
        (TARGET / file).write_bytes(gzip.compress(table.encode(), mtime=0))
