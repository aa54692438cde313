"""Reads MIR: a whole file as `llc` writes it, or a bare body as people type it."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any

import yaml

from amdgpu_ra.errors import BudgetError, Error, MirError, TargetError
from amdgpu_ra.ir import module
from amdgpu_ra.ir.bare import BARE_NAME, complete_kernel, without_ir_references
from amdgpu_ra.ir.body_reader import BodyReader
from amdgpu_ra.ir.function import INFO, Function
from amdgpu_ra.ir.instruction_reader import GENERIC_CLASSES, LineError
from amdgpu_ra.ir.other_formats import refuse_other_formats
from amdgpu_ra.target.gpus import GPUS, gpu
from amdgpu_ra.target.registers import find_register

MAX_CHARACTERS = 100_000_000
DEFAULT_GPU = "gfx906"
"""For a bare body, which cannot name one."""

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MARKER = re.compile(r"\n(---|\.\.\.)(?=\s|$)([^\n]*)")
_KEY = re.compile(r"\n([A-Za-z_]\w*)[ \t]*:")
_ENVELOPE = re.compile(r"^([ \t]*)(?:---(?=\s|$)|(?:name|body)[ \t]*:)", re.M)
_ITEM = re.compile(r"\n[ \t]*- ")
_PAIR = re.compile(r"""(?<![\w-])([\w-]++):\s*+['"]?(\[[^][]*]|[^,'"\s}]*)""")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_MAX_NESTING = 20


def parse_all(
    text: str, mcpu: str | None = None, mattr: str = "", source: str = "<mir>"
) -> list[Function]:
    """Every function in `text`. `mcpu` and `mattr` are as for `llc`."""
    if len(text) > MAX_CHARACTERS:
        raise MirError(source, 1, f"more than {MAX_CHARACTERS:,} characters, which is the limit")
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if not text or text.isspace():
        raise MirError(source, 1, "this is empty; if a command was to write it, that one failed")
    try:
        return _functions(text, mcpu, mattr, source)
    except MirError:
        refuse_other_formats(text, source)
        raise


def _functions(text: str, mcpu: str | None, mattr: str, source: str) -> list[Function]:
    envelope = _ENVELOPE.search(text)
    if envelope is None:
        return [_bare_function(text, mcpu or DEFAULT_GPU, mattr, source)]
    if envelope[1]:
        text = re.sub(f"(?m)^{envelope[1]}", "", text)

    ir, documents = "", []
    for line, header, document in _documents(text):
        if header.strip().startswith("|"):
            ir = textwrap.dedent(re.sub(r"(?m)^#.*", "", document)).strip("\n") + "\n"
        elif sections := _sections(document, line, source):
            documents.append((line, sections))
    if not documents:
        raise MirError(source, 1, "there is no machine function here, with a `name:` and a `body:`")
    named = [(_name(sections, line, source), line, sections) for line, sections in documents]
    ir = ir or module.stub_module({name: each["body"][1] for name, _, each in named}, "ccc")
    return [_function(*each, ir, mcpu, mattr, source) for each in named]


def parse(
    text: str,
    mcpu: str | None = None,
    function: str | None = None,
    mattr: str = "",
    source: str = "<mir>",
) -> Function:
    """The function called `function`, or else the first kernel, or else the first function."""
    return chosen(parse_all(text, mcpu, mattr, source), function)


def chosen(functions: list[Function], name: str | None) -> Function:
    if name is None:
        return next((each for each in functions if each.is_entry), functions[0])
    return named(functions, name)


def named(functions: list[Function], name: str) -> Function:
    """The one of a file's functions that is called `name`."""
    for each in functions:
        if each.name == name:
            return each
    names = ", ".join(each.name for each in functions)
    raise Error(f"{functions[0].source} has no function {name!r}. It has: {names}.")


Sections = dict[str, tuple[int, str]]
"""Each top-level key of a YAML document, with its line and the text after its colon."""


def _documents(text: str) -> Iterator[tuple[int, str, str]]:
    """The line that each document's text starts on, what followed its `---`, and that text."""
    first, *rest = _MARKER.split(f"\n{text}")
    yield 0, "", first
    line = first.count("\n")
    for header, document in zip(rest[1::3], rest[2::3], strict=True):
        yield line + 1, header, document
        line += 1 + document.count("\n")


def _sections(document: str, line: int, source: str) -> Sections:
    before, *rest = _KEY.split(document)
    if stray := re.search(r"(?m)^[ \t]*[^#;\s].*", before):
        line += before.count("\n", 0, stray.start())
        raise MirError(
            source, line, f"expected a key such as `name:`, not `{stray[0].strip()[:60]}`"
        )
    line += before.count("\n")
    sections: Sections = {}
    for key, value in zip(rest[::2], rest[1::2], strict=True):
        if key in sections:
            raise MirError(source, line + 1, f"a second `{key}:`; is a `---` line missing above?")
        sections[key] = line + 1, value
        line += 1 + value.count("\n")
    return sections


def _name(sections: Sections, line: int, source: str) -> str:
    for key in ("name", "body"):
        if key not in sections:
            raise MirError(source, max(line, 1), f"this function has no `{key}:`")
    return str(_yaml({"name": sections["name"]}, source)["name"])


def _yaml(sections: Sections, source: str) -> dict[str, Any]:
    """The sections' values, all scalars as text. Blank lines keep errors on the file's lines."""
    first = min(line for line, _ in sections.values())
    text, at = "", first
    for key, (line, value) in sections.items():
        text += "\n" * (line - at) + f"{key}:{value}"
        at = line + value.count("\n")
    try:
        _require_plain(text := text.expandtabs(), first, source)
        fields: dict[str, Any] = yaml.load(text, _LOADER)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise MirError(source, first + (mark.line if mark else 0), f"bad YAML: {problem}") from None
    return fields


def _require_plain(text: str, first_line: int, source: str) -> None:
    """Deep nesting overflows the YAML loader's stack, and aliases can swell without bound."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_NESTING or isinstance(event, yaml.AliasEvent):
            line = first_line + (event.start_mark.line if event.start_mark else 0)
            raise MirError(source, line, "MIR's YAML has no aliases and no deep nesting")


def _function(
    name: str, line: int, sections: Sections, ir: str, mcpu: str | None, mattr: str, source: str
) -> Function:
    line = sections["name"][0]
    triple = module.triple(ir).split("-")
    if triple[0] != "amdgcn":
        raise MirError(source, line, f"this MIR is for {triple[0]}; only amdgcn is supported")
    definition = module.definitions(ir).get(name)
    if definition is None:
        raise MirError(source, line, f"the IR at the top of the file does not define @{name}")
    attributes = dict(definition.attributes)
    own = attributes.get("target-cpu")
    if own and mcpu and own != mcpu:
        raise MirError(
            source, line, f"{name} was compiled for {own}, so it cannot be read as {mcpu}"
        )
    if not (cpu := own or mcpu):
        raise MirError(source, line, f"{name} names no GPU: give mcpu, one of {', '.join(GPUS)}")
    attributes["target-cpu"] = cpu
    if mattr:
        features = attributes.get("target-features", "").split(",")
        if "wavefrontsize" in mattr:
            features = [each for each in features if "wavefrontsize" not in each]
        attributes["target-features"] = ",".join([*filter(None, features), mattr])

    body_line, body = sections["body"]
    bulky = {"registers": (sections.get("registers", (0,))[0], " []"), "body": (body_line, " ''")}
    fields = _yaml({key: bulky.get(key, each) for key, each in sections.items()}, source)
    _check_fields(fields, sections, source)
    try:
        target = gpu(cpu, attributes.get("target-features", ""))
        system = [*triple, "", ""][2]
        fn = Function(name, target, source, ir, definition.convention, system, attributes, fields)
        _ = fn.budget
    except (TargetError, BudgetError) as error:
        raise MirError(source, line, str(error)) from None
    reader = BodyReader(fn, re.sub(r"\A[ \t]*\|[-+]?", "", body), body_line)
    if "registers" in sections:
        _read_registers(fn, reader, *sections["registers"])
    reader.read()
    return fn


def _check_fields(fields: dict[str, Any], sections: Sections, source: str) -> None:
    """Check the shape of those parts of the YAML that passes rely on."""

    def is_list(value: object, key: str) -> bool:
        return isinstance(value, list) and all(
            isinstance(each, dict) and isinstance(each.get(key), str) for each in value
        )

    def is_info(info: object) -> bool:
        if not isinstance(info, dict):
            return False
        arguments = info.get("argumentInfo") or {}
        counts = (info.get(key, "0") for key in ("ldsSize", "numKernargPreloadSGPRs"))
        return (
            all(str(count).isdecimal() for count in counts)
            and isinstance(arguments, dict)
            and all(isinstance(each, dict) for each in arguments.values())
            and all(isinstance(each.get("reg", ""), str) for each in arguments.values())
        )

    def is_stack(stack: Any) -> bool:
        numbers = ("id", "size", "alignment")
        return is_list(stack, "id") and all(
            str(each.get(key, "0")).isdecimal() for each in stack for key in numbers
        )

    checks = {
        "stack": is_stack,
        "liveins": lambda value: is_list(value, "reg"),
        "frameInfo": lambda value: isinstance(value, dict),
        INFO: is_info,
    }
    for key, check in checks.items():
        if fields.get(key) and not check(fields[key]):
            raise MirError(source, sections[key][0], f"`{key}:` is not laid out as llc writes it")


def _read_registers(fn: Function, reader: BodyReader, line: int, text: str) -> None:
    """Read the `registers:` list. It is most of the YAML, and far too slow through PyYAML."""
    before, *items = _ITEM.split(re.sub(r"#.*", "", text))
    entries = [dict(_PAIR.findall(item)) for item in items]
    reader.declare(
        {each["id"]: each["class"] for each in entries if "id" in each and "class" in each}
    )
    line += before.count("\n") + 1
    whole_wave = set()
    try:
        for item, entry in zip(items, entries, strict=True):
            if "id" not in entry or "class" not in entry:
                raise LineError("an entry of `registers:` needs an id and a class")
            if entry["class"] in GENERIC_CLASSES:  # GlobalISel leaves unused ones behind.
                line += 1 + item.count("\n")
                continue
            reg, _ = reader.virtual(entry["id"])
            if hint := entry.get("preferred-register"):
                found = reader.virtual(hint[1:])[0] if hint[0] == "%" else find_register(hint[1:])
                if found is None:
                    raise LineError(f"unknown preferred-register {hint}")
                fn.hints[reg] = found
            if "WWM_REG" in entry.get("flags", ""):
                whole_wave.add(reg)
            line += 1 + item.count("\n")
    except LineError as error:
        raise MirError(fn.source, line, str(error)) from None
    fn.whole_wave = frozenset(whole_wave)


def _bare_function(text: str, mcpu: str, mattr: str, source: str) -> Function:
    text = without_ir_references(text)
    attributes = {"target-cpu": mcpu} | ({"target-features": mattr} if mattr else {})
    ir = module.stub_module({BARE_NAME: text}, "amdgpu_kernel")
    fn = Function(
        BARE_NAME, gpu(mcpu, mattr), source, ir, "amdgpu_kernel", "amdhsa", attributes, {}
    )
    BodyReader(fn, text, 1).read()
    complete_kernel(fn)
    return fn
