"""The `%%mir` cell magic, which reads a cell as MIR.

%%mir NAME [--mcpu GPU] [--mattr FEATURES] [--function FUNCTION]
"""

import keyword
import re
import sys
from typing import Any

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import parse

USAGE = "%%mir NAME [--mcpu GPU] [--mattr FEATURES] [--function FUNCTION]"
_OPTION = re.compile(r"--?(mcpu|mattr|function)[= ]\s*(\S+)")


def read_cell(line: str, cell: str) -> tuple[str, Function]:
    """The variable that the first line names, and the function."""
    name, options = _OPTION.sub("", line).strip(), dict(_OPTION.findall(line))
    if not name.isidentifier() or keyword.iskeyword(name):
        raise Error(f"the first line must name a Python variable: {USAGE}")
    # With a line in place of the magic's own, errors give the cell's line numbers.
    return name, parse("\n" + cell, source=name, **options)


def register() -> None:
    """Add the magic to the running IPython, if there is one."""
    ipython = sys.modules.get("IPython")
    shell: Any = ipython.get_ipython() if ipython else None
    if shell is None:
        return
    from IPython.core.error import UsageError

    def mir(line: str, cell: str) -> Function:
        try:
            name, fn = read_cell(line, cell)
        except Error as error:
            raise UsageError(str(error)) from None  # Shown without a traceback.
        shell.user_ns[name] = fn
        return fn

    mir.__doc__ = f"Read the cell as MIR into a variable: {USAGE}"
    shell.register_magic_function(mir, "cell")
