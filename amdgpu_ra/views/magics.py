"""Cell magics that read a cell into a variable. `%%opencl` and `%%hip` need LLVM.

%%mir NAME [--mcpu GPU] [--mattr FEATURES] [--function FUNCTION]
"""

import keyword
import re
import sys
from typing import Any, Literal

lazy from IPython.core.error import UsageError

from amdgpu_ra.compiling import Language, from_source
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import chosen, parse_all

Magic = Literal["mir"] | Language

_MAGICS: tuple[Magic, ...] = ("mir", "opencl", "hip")
_ARGUMENTS = "NAME [--mcpu GPU] [--mattr FEATURES] [--function FUNCTION]"
_OPTION = re.compile(r"--?(mcpu|mattr|function)[= ]\s*(\S+)")


def read_cell(line: str, cell: str, magic: Magic = "mir") -> tuple[str, Function]:
    """The variable that the first line names, and the function."""
    name, options = _OPTION.sub("", line).strip(), dict(_OPTION.findall(line))
    if not name.isidentifier() or keyword.iskeyword(name):
        raise Error(f"the first line must name a Python variable: %%{magic} {_ARGUMENTS}")
    # With a line in place of the magic's own, errors give the cell's line numbers.
    text, mcpu, mattr = "\n" + cell, options.get("mcpu"), options.get("mattr", "")
    if magic == "mir":
        functions = parse_all(text, mcpu, mattr, name)
    else:
        functions = from_source(text, name, magic, mcpu, mattr)
    return name, chosen(functions, options.get("function"))


def register() -> None:
    """Add the magics to the running IPython, if there is one."""
    ipython = sys.modules.get("IPython")
    if shell := ipython.get_ipython() if ipython else None:
        for magic in _MAGICS:
            _register(shell, magic)


def _register(shell: Any, magic: Magic) -> None:
    def run(line: str, cell: str) -> Function:
        try:
            name, fn = read_cell(line, cell, magic)
        except Error as error:
            raise UsageError(str(error)) from None  # Shown without a traceback.
        shell.user_ns[name] = fn
        return fn

    run.__doc__ = f"Read the cell into a variable: %%{magic} {_ARGUMENTS}"
    shell.register_magic_function(run, "cell", magic)
