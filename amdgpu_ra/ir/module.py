"""The LLVM IR at the top of a MIR file. Only function attributes matter here; the rest is kept."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

_DEFINE = re.compile(r'^[ \t]*define\b([^@\n]*)@("[^"\n]*"|[-\w.$]+)[ \t]*(\(.*)$', re.M)
_DECLARE = re.compile(r'^[ \t]*declare\b[^@\n]*@("[^"\n]*"|[-\w.$]+)', re.M)
_GROUP = re.compile(r"^[ \t]*attributes\s+#(\d{1,9})\s*=\s*\{(.*)\}", re.M)
_TRIPLE = re.compile(r'^[ \t]*target triple = "([^"]*)"', re.M)
_ATTRIBUTE = re.compile(r'(?<!section )(?<!gc )(?<!\S)"([^"]*)"(?:="([^"]*)")?')
_CONVENTION = re.compile(r"\b(amdgpu_\w+|spir_kernel|fastcc|coldcc)\b")
_TELLING_WORDS = ("optsize", "minsize", "naked")

DEFAULT_TRIPLE = "amdgcn-amd-amdhsa"


@dataclass(frozen=True, slots=True)
class Definition:
    """A function's `define` line."""

    convention: str
    attributes: dict[str, str]
    """Its quoted attributes, and those bare words that bear on registers, such as `optsize`."""
    words: str
    """Its group's other attributes, such as `nounwind`."""
    after_arguments: tuple[int, int]
    """Where the rest of the line starts and ends in the module's text."""


@lru_cache(maxsize=4)
def triple(module: str) -> str:
    match = _TRIPLE.search(module)
    return match[1] if match else DEFAULT_TRIPLE


@lru_cache(maxsize=4)
def definitions(module: str) -> dict[str, Definition]:
    groups = dict(_GROUP.findall(module))
    found = {}
    matches = list(_DEFINE.finditer(module))
    limits = [*(match.start() for match in matches), len(module)][1:]
    for match, limit in zip(matches, limits, strict=True):
        start = _closing_parenthesis(module, match.start(3), limit)
        rest = module[start:limit].partition("{")[0]
        numbers = dict.fromkeys(re.findall(r"#(\d+)", rest))
        group = " ".join(groups.get(number, "") for number in numbers)
        attributes = dict(_ATTRIBUTE.findall(f"{group} {rest}"))
        attributes |= {word: "" for word in _TELLING_WORDS if word in f"{group} {rest}".split()}
        convention = _CONVENTION.search(match[1])
        found[match[2].strip('"')] = Definition(
            convention[1] if convention else "ccc",
            attributes,
            " ".join(_ATTRIBUTE.sub("", group).split()),
            (start, start + len(rest)),
        )
    return found


def undefined_functions(module: str) -> list[str]:
    """Those that are declared and left for a linker, LLVM's own intrinsics aside."""
    declared = (name.strip('"') for name in _DECLARE.findall(module))
    return [name for name in declared if not name.startswith("llvm.")]


def _closing_parenthesis(text: str, start: int, limit: int) -> int:
    depth = 0
    for match in re.compile(r'"[^"\n]*"|[()]').finditer(text, start, limit):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth == 0:
            return match.end()
    return limit


def with_attributes(module: str, wanted: Mapping[str, Mapping[str, str]]) -> str:
    """Give each named function these attributes, in a new group so that no other is affected."""
    defined = definitions(module)
    number = max((int(each) for each, _ in _GROUP.findall(module)), default=-1)
    for name, definition in reversed(defined.items()):
        if name not in wanted or wanted[name] == definition.attributes:
            continue
        number += 1
        start, end = definition.after_arguments
        rest = _ATTRIBUTE.sub("", re.sub(r"#\d+", "", module[start:end]))
        before = re.match(r"(\s*((local_)?unnamed_addr|addrspace\(\d+\)))*", rest)
        cut = before.end() if before else 0
        line = " ".join([rest[:cut], f"#{number}", *rest[cut:].split()])
        group = f"{definition.words} {_quoted(wanted[name])}".strip()
        module = f"{module[:start]}{line} {module[end:]}\nattributes #{number} = {{ {group} }}\n"
    return module


def _quoted(attributes: Mapping[str, str]) -> str:
    return " ".join(
        f'"{key}"="{value}"' if value else f'"{key}"'
        for key, value in attributes.items()
        if key not in _TELLING_WORDS
    )


def stub_module(bodies: Mapping[str, str], convention: str) -> str:
    """IR for MIR that came without any: an empty function for each body, and what they name."""
    lines = [f'target triple = "{DEFAULT_TRIPLE}"']
    for name, body in bodies.items():
        labels = dict.fromkeys(re.findall(r"^[ \t]*bb\.\d+\.([-\w.$]+)", body, re.M))
        blocks = [f"{label}:\n  ret void" for label in labels] or ["  ret void"]
        lines += ["", f'define {convention} void @"{name}"() {{', *blocks, "}"]
    symbols = {symbol for body in bodies.values() for symbol in re.findall(r"@([-\w.$]+)", body)}
    lines += [f"declare void @{symbol}()" for symbol in sorted(symbols - set(bodies))]
    return "\n".join(lines) + "\n"


def only(module: str, names: set[str]) -> str:
    """Turn the other definitions into declarations: `llc` needs a body for each one it finds."""

    def declared(match: re.Match[str]) -> str:
        head = _DEFINE.match(match[0])
        if head is None or head[2].strip('"') in names:
            return match[0]
        kept = re.sub(
            r"\b(internal|private|(linkonce|weak)(_odr)?|available_externally) ", "", head[1]
        )
        end = _closing_parenthesis(match[0], head.start(3), len(match[0]))
        arguments = match[0][head.start(3) : end]
        return f"declare{kept}@{head[2]}{arguments} {' '.join(re.findall(r'#[0-9]+', head[3]))}"

    if set(definitions(module)) <= names:
        return module
    return re.sub(
        r"(?ms)^[ \t]*define\b[^\n]*?(?:\}[ \t]*$|\n.*?(?:^[ \t]*\}|\Z))", declared, module
    )
