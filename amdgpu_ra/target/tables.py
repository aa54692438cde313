"""The tables that tools/generate_tables.py draws from LLVM 22, unpacked when first needed."""

import gzip
import json
from functools import cache
from pathlib import Path
from typing import Any


def _unpack(file: str) -> str:
    return gzip.decompress((Path(__file__).parent / file).read_bytes()).decode()


@cache
def register_table() -> dict[str, Any]:
    table: dict[str, Any] = json.loads(_unpack("registers.json.gz"))
    return table


@cache
def opcode_table() -> tuple[list[str], list[str]]:
    """Sorted `NAME shape-number` lines, and the shapes that they point at."""
    names, shapes = _unpack("opcodes.txt.gz").split("\n\n")
    return names.split("\n"), shapes.split("\n")
