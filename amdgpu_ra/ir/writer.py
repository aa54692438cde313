"""Writes functions as a MIR file that `llc` reads."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from amdgpu_ra.ir import module
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.llc_quirks import for_llc, saving_for_callers

_PLAIN = re.compile(r"-?[\w.][\w.-]*")


def write(functions: Function | Sequence[Function]) -> str:
    """The file for one function, or for several that were read from one file."""
    if isinstance(functions, Function):
        functions = [functions]
    wanted = {each.name: each.attributes for each in functions}
    ir = module.only(module.with_attributes(functions[0].module, wanted), set(wanted))
    ir = saving_for_callers(ir)
    documents = "".join(f"---\n{_document(each)}...\n" for each in functions)
    return f"--- |\n{_indented(ir)}...\n{documents}"


def _indented(text: str) -> str:
    return "  " + text.rstrip("\n").replace("\n", "\n  ") + "\n"


def _document(fn: Function) -> str:
    fields = {key: value for key, value in fn.fields.items() if key != "body"}
    # The list numbers the registers. Named ones cannot be in it, and get their class in the body.
    numbered = [reg for reg in fn.classes if reg.name.isdecimal()]
    fields["registers"] = [
        {
            "id": reg.name,
            "class": fn.classes[reg].name,
            "preferred-register": _hint(fn.hints.get(reg)),
            "flags": ["WWM_REG"] if reg in fn.whole_wave else [],
        }
        for reg in sorted(numbered, key=lambda reg: int(reg.name))
    ]
    fn = for_llc(fn)
    return "".join(_mapping(fields, "")) + f"body:             |\n{_indented(fn.body())}"


def _hint(hint: object) -> str:
    return str(hint) if hint and re.fullmatch(r"\$\w+|%\d+", str(hint)) else ""


def _mapping(fields: dict[str, Any], indent: str) -> Iterator[str]:
    """YAML in the layout that `llc` uses."""
    for key, value in fields.items():
        if isinstance(value, dict) and value and not (indent and "reg" in value):
            yield f"{indent}{_flow(key)}:\n"
            yield from _mapping(value, indent + "  ")
        elif isinstance(value, list) and value:
            yield f"{indent}{_flow(key)}:\n"
            yield from (f"{indent}  - {_flow(item)}\n" for item in value)
        else:
            yield f"{indent}{_flow(key) + ':':<16} {_flow(value) if value != [] else '[]'}\n"


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key}: {_flow(each)}' for key, each in value.items())} }}"
    if isinstance(value, list):
        return f"[ {', '.join(map(_flow, value))} ]"
    text = str(value)
    return text if _PLAIN.fullmatch(text) else "'" + text.replace("'", "''") + "'"
