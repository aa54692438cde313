"""Writes functions as a MIR file that `llc` reads."""

import re
from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

from amdgpu_ra.ir import module
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import VirtReg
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
    fields["registers"] = [
        {
            "id": reg.name,
            "class": fn.classes[reg].name,
            "preferred-register": _hint(fn.hints.get(reg)),
            "flags": ["WWM_REG"] if reg in fn.whole_wave else [],
        }
        for reg in _listed(fn)
    ]
    fn = for_llc(fn)
    return "".join(_mapping(fields, "")) + f"body:             |\n{_indented(fn.body())}"


def _listed(fn: Function) -> list[VirtReg]:
    """Who is in `registers:`. `llc` numbers registers by first mention, and that breaks ties.

    Named registers cannot be listed, so those that come after one get their class in the body.
    """
    numbered = [reg for reg in fn.classes if reg.name.isdecimal()]
    if fn.hints or fn.whole_wave:  # Only the list can say these. This is the order that llc writes.
        return sorted(numbered, key=lambda reg: int(reg.name))
    first_named = min((reg.number for reg in fn.classes if not reg.name.isdecimal()), default=inf)
    parts = (part for each in fn.instructions() for part in each.parts if first_named < inf)
    results = {op.reg for part in parts for op in part.regs[: part.opcode.result_count]}
    return [reg for reg in numbered if reg.number < first_named or reg not in results]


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
