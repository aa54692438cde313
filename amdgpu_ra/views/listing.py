"""A function's code, with each register tinted by its file."""

import html
import re
from collections.abc import Iterable, Iterator

from amdgpu_ra.ir.function import CERTAIN, Block, Function
from amdgpu_ra.ir.instruction import FLAG_WORDS
from amdgpu_ra.result import Result, overhead_kind
from amdgpu_ra.target.registers import find_register
from amdgpu_ra.views.markup import Markup, code_block, tint
from amdgpu_ra.views.rows import FILES, Rows, Window, brief
from amdgpu_ra.views.words import count

MAX_ROWS = 200
"""Without a window, a listing stops here."""

_TOKEN = re.compile(
    r"(?P<register>[%$]\w+(?:\.\w+)?)"
    rf"|(?P<faint>:: .*|:\w+|\b(?:implicit-def|implicit|{'|'.join(FLAG_WORDS)})\b)"
    r"|(?P<opcode>\b[A-Z][A-Z0-9]*[A-Z_]\w+)"
)


def listing(
    subject: Function | Result,
    window: Window | None = None,
    *,
    blocks: Iterable[int] | None = None,
    slots: bool = False,
    mark: Iterable[int | str] | int | str = (),
    full: bool = False,
) -> Markup:
    """The code, or for a result the allocated code, with row numbers or else slot indexes.

    `mark` picks out rows: by number, by a register that they name (`"%sum"`), by part of their
    opcode (`"LOAD"`), or `"spills"` for spill code. A last line reports any other string that
    picks out no row of the function. `full` keeps all that `llc` prints.
    """
    rows = Rows(subject)
    wanted = {block.index for block in rows.fn.blocks} if blocks is None else set(blocks)
    shown = [row for row in rows.within(window) if rows.entries[row].block in wanted]
    left_out = 0 if window else max(len(shown) - MAX_ROWS, 0)
    marks = [mark] if isinstance(mark, int | str) else list(mark)
    lines = list(_lines(rows, shown[: len(shown) - left_out], slots, marks, full))
    if left_out:
        lines.append(("", f"; {count(left_out, 'more row')}: pass window=(first, stop)", False))
    every = range(len(rows.entries))
    for each in marks:
        is_name = isinstance(each, str) and each != "spills"
        if is_name and not any(_matches(rows, row, each) for row in every):
            lines.append(("", f"; nothing is marked for {each!r}: no row has it", False))

    files = {str(reg): rows.file_of(reg) for reg in rows.fn.classes}
    width = max((len(label) for label, _, _ in lines), default=0)
    texts, htmls = [], []
    for label, code, is_marked in lines:
        gutter = f"{'>' if is_marked else ' '}{label:>{width}}  "
        texts.append(gutter + code)
        line = _faint(html.escape(gutter)) + highlighted(code, files)
        htmls.append(f'<span style="{tint("focus", 0.35)}">{line}</span>' if is_marked else line)
    return Markup("\n".join(texts), code_block("\n".join(htmls)))


def _lines(
    rows: Rows, shown: list[int], slots: bool, marks: list[int | str], full: bool
) -> Iterator[tuple[str, str, bool]]:
    """Each line's label, its code, and whether it is marked."""
    fn, block = rows.fn, None
    for row in shown:
        entry = rows.entries[row]
        if entry.block != block:
            block = entry.block
            start = str(rows.liveness.slots.start(block)) if slots else ""
            for at, line in enumerate(_header(fn.blocks[block], full)):
                yield start if at == 0 else "", line, False
        text = entry.code.text(fn.classes) if full else brief(entry.code, fn)
        label = str(entry.base if slots else row)
        is_marked = any(_matches(rows, row, each) for each in marks)
        for at, line in enumerate(text.split("\n")):
            yield label if at == 0 else "", f"  {line}", is_marked
        for note in entry.notes if full else ():
            yield "", f"  {note}", False


def _header(block: Block, full: bool) -> list[str]:
    if not full:
        targets = ", ".join(
            f"bb.{to}" + (f" ({odds / CERTAIN:.0%})" if len(block.successors) > 1 else "")
            for to, odds in block.successors.items()
        )
        return [f"{block}:" + (f"  ; then {targets}" if targets else "")]
    lists = {
        "successors": [f"%bb.{to}({odds:#010x})" for to, odds in block.successors.items()],
        "liveins": [str(reg) for reg, _ in block.live_ins],
    }
    lines = (f"  {key}: {', '.join(items)}" for key, items in lists.items() if items)
    return [f"{block}{block.label}:", *lines]


def _matches(rows: Rows, row: int, mark: int | str) -> bool:
    code = rows.entries[row].code
    if not isinstance(mark, str):
        return row == mark
    if mark == "spills":
        return overhead_kind(code) not in (None, "copies")
    if mark.startswith(("%", "$")):
        return any(str(operand.reg) == mark for operand in code.regs)
    return any(mark in part.opcode.name for part in code.parts)


def highlighted(line: str, files: dict[str, str]) -> str:
    """One line of MIR as HTML. `files` gives the file of each virtual register, by name."""
    if line.startswith(("bb.", ";")):
        header, sign, comment = line.partition(";")
        return f"<b>{html.escape(header)}</b>{_faint(html.escape(sign + comment))}"
    pieces, done = [], 0
    for match in _TOKEN.finditer(line):
        pieces.append(html.escape(line[done : match.start()]))
        done, text = match.end(), html.escape(match[0])
        if match["faint"]:
            text = _faint(text)
        elif match["opcode"]:
            text = f"<b>{text}</b>"
        elif colour := _colour(match[0].split(".")[0], files):
            text = f'<span style="{tint(colour)}">{text}</span>'
        pieces.append(text)
    return "".join(pieces) + html.escape(line[done:])


def _colour(name: str, files: dict[str, str]) -> str | None:
    if reg := name.startswith("$") and find_register(name[1:]):
        return reg.file if reg.file in FILES else "fixed"
    return files.get(name)


def _faint(text: str) -> str:
    return f'<span style="opacity:0.65">{text}</span>' if text.strip() else text
