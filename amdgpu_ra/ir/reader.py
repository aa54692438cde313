"""Reads MIR: a whole file as `llc` writes it, or a bare body as people type it."""

import re
import textwrap
from collections.abc import Iterator

from amdgpu_ra import collector
from amdgpu_ra.errors import BudgetError, Error, MirError, TargetError
from amdgpu_ra.ir import module
from amdgpu_ra.ir.bare import BARE_NAME, complete_kernel, without_ir_references
from amdgpu_ra.ir.body_reader import BodyReader, require_within_limits
from amdgpu_ra.ir.fields import Sections, read_fields
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction_reader import GENERIC_CLASSES, LineError
from amdgpu_ra.ir.other_formats import refuse_other_formats
from amdgpu_ra.target.gpus import GPUS, gpu
from amdgpu_ra.target.registers import find_register

MAX_CHARACTERS = 100_000_000
DEFAULT_GPU = "gfx906"
"""For a bare body, which cannot name one."""

_MARKER = re.compile(r"\n(---|\.\.\.)(?=\s|$)([^\n]*)")
_KEY = re.compile(r"\n([A-Za-z_]\w*)[ \t]*:")
_ENVELOPE = re.compile(r"^([ \t]*)(?:---(?=\s|$)|(?:name|body)[ \t]*:)", re.M)
_ITEM = re.compile(r"\n[ \t]*- ")
_PAIR = re.compile(r"""(?<![\w-])([\w-]++):\s*+['"]?(\[[^][]*]|[^,'"\s}]*)""")
_PREAMBLE = 1_000_000
"""How far into a text its first sign of YAML, or of another format, is looked for."""
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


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
        with collector.paused():
            return _functions(text, mcpu, mattr, source)
    except MirError:
        refuse_other_formats(text[:_PREAMBLE], source)
        raise


def _functions(text: str, mcpu: str | None, mattr: str, source: str) -> list[Function]:
    envelope = _ENVELOPE.search(text, 0, _PREAMBLE)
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
    found = [(_name(sections, line, source), sections) for line, sections in documents]
    ir = ir or module.stub_module({name: each["body"][1] for name, each in found}, "ccc")
    return [_function(name, each, ir, mcpu, mattr, source) for name, each in found]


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
    require_within_limits(sections["body"][1], source, sections["body"][0])
    return str(read_fields({"name": sections["name"]}, source)["name"])


def _function(
    name: str, sections: Sections, ir: str, mcpu: str | None, mattr: str, source: str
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
    fields = read_fields({key: bulky.get(key, each) for key, each in sections.items()}, source)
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
    require_within_limits(text, source, 1)
    text = without_ir_references(text)
    attributes = {"target-cpu": mcpu} | ({"target-features": mattr} if mattr else {})
    ir = module.stub_module({BARE_NAME: text}, "amdgpu_kernel")
    fn = Function(
        BARE_NAME, gpu(mcpu, mattr), source, ir, "amdgpu_kernel", "amdhsa", attributes, {}
    )
    BodyReader(fn, text, 1).read()
    complete_kernel(fn)
    return fn
