"""Reads the YAML around a function's body, and checks the parts of it that passes rely on."""

import re
from collections.abc import Callable
from typing import Any

import yaml

from amdgpu_ra.errors import MirError
from amdgpu_ra.ir.function import INFO
from amdgpu_ra.ir.reserved import PURPOSES
from amdgpu_ra.target.registers import find_register

Sections = dict[str, tuple[int, str]]
"""Each top-level key of a YAML document, with its line and the text after its colon."""

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_NESTING = 200
_COUNT, _POSITIVE = re.compile("[0-9]{1,12}"), re.compile("[1-9][0-9]{0,11}")
_NUMBERS = {
    **dict.fromkeys(("id", "size", "maxAlignment", "mask", "ldsSize", "occupancy"), _COUNT),
    **dict.fromkeys(("numWaveDispatchSGPRs", "numWaveDispatchVGPRs"), _COUNT),
    "numKernargPreloadSGPRs": _COUNT,
    "alignment": _POSITIVE,
    "offset": re.compile("-?[0-9]{1,12}"),
}


def read_fields(sections: Sections, source: str) -> dict[str, Any]:
    """The sections' values, all scalars as text. Blank lines keep errors on the file's lines."""
    first = min(line for line, _ in sections.values())
    text, at = "", first
    for key, (line, value) in sections.items():
        text += "\n" * (line - at) + f"{key}: {value.expandtabs()}"
        at = line + value.count("\n")
    try:
        _require_plain(text, first, source)
        fields: dict[str, Any] = yaml.load(text, _LOADER)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise MirError(source, first + (mark.line if mark else 0), f"bad YAML: {problem}") from None
    for key, check in _CHECKS.items():
        if fields.get(key) and not check(fields[key]):
            line = sections.get(key, (first,))[0]
            raise MirError(source, line, f"`{key}:` is not laid out as llc writes it")
    return fields


def _require_plain(text: str, first_line: int, source: str) -> None:
    """Deep nesting overflows the YAML loader's stack, and aliases can swell without bound."""
    if "*" not in text and sum(map(text.count, "[{-?:")) <= _MAX_NESTING:
        return  # Each level takes one of those signs, so most files need no closer look.
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_NESTING or isinstance(event, yaml.AliasEvent):
            line = first_line + (event.start_mark.line if event.start_mark else 0)
            raise MirError(source, line, "MIR's YAML has no aliases and no deep nesting")


def _is_record(value: Any, needed: str | None = None) -> bool:
    """Whether it is a mapping with the `needed` key, and numbers where there should be numbers."""
    return (
        isinstance(value, dict)
        and (needed is None or isinstance(value.get(needed), str))
        and all(_NUMBERS[key].fullmatch(str(value[key])) for key in value.keys() & _NUMBERS.keys())
    )


def _is_list(value: Any, needed: str) -> bool:
    return isinstance(value, list) and all(_is_record(each, needed) for each in value)


def _is_info(info: Any) -> bool:
    if not _is_record(info):
        return False
    arguments = info.get("argumentInfo") or {}
    reserved = (str(info[key]) for key in PURPOSES if info.get(key, "") != "")
    return (
        all(find_register(name.removeprefix("$")) for name in reserved)
        and info.get("stackPtrOffsetReg") != ""
        and isinstance(arguments, dict)
        and all(_is_record(each) for each in arguments.values())
        and all(isinstance(each.get("reg", ""), str) for each in arguments.values())
    )


_CHECKS: dict[str, Callable[[Any], bool]] = {
    "stack": lambda value: _is_list(value, "id"),
    "fixedStack": lambda value: _is_list(value, "id"),
    "liveins": lambda value: _is_list(value, "reg"),
    "frameInfo": _is_record,
    INFO: _is_info,
}
