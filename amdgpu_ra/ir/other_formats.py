"""Recognises what people mistake for MIR, and says how to make the right file."""

import re

from amdgpu_ra.errors import MirError

RIGHT_FILE = "`llc-22 -stop-before=greedy kernel.ll -o kernel.mir`"

_SIGNS = {
    r"^# Machine code for function": "a debug dump, which LLVM cannot read back either. In place "
    f"of `-print-before`, use {RIGHT_FILE}",
    r"^[ \t]*(\.(text|amdgcn_target)|s_endpgm|s_waitcnt)\b": "assembly, which has no virtual "
    f"registers left. Load the source or its IR, or make MIR with {RIGHT_FILE}",
    r"^(define|declare) ": f"LLVM IR. Load it as a .ll file, or make MIR with {RIGHT_FILE}",
    r'^[ \t]*((__)?kernel\s+void|(extern "C" )?__global__)\b': "a kernel's source. Load it as a "
    ".cl or .hip file, or put OpenCL in an `%%opencl` cell",
    r"^[ \t]*(tt\.func|llvm\.func|@triton\.jit)\b": "an earlier stage of Triton. Load the .llir "
    "file from Triton's cache, which is also `kernel.asm['llir']`",
}


def refuse_other_formats(text: str, source: str) -> None:
    """For text that could not be read as MIR: raise a better error, if there is one."""
    for pattern, what in _SIGNS.items():
        if match := re.search(pattern, text, re.M):
            line = text.count("\n", 0, match.start()) + 1
            raise MirError(source, line, f"this is {what}") from None
