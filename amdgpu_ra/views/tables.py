"""Functions, results and GPUs as pandas tables."""

import gzip
import json
from collections import Counter
from collections.abc import Mapping

from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.analysis.frequency import block_frequencies
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.files import bundled, locate, shipped
from amdgpu_ra.ir.function import CERTAIN, Function
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc.events import Weighed
from amdgpu_ra.result import Result, overhead_kind
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.views.rows import FILES, Rows, lanes_name, one_line, original
from amdgpu_ra.views.steps import steps
from amdgpu_ra.views.table import Table

__all__ = [
    "Table",
    "before_and_after",
    "beside_llvm",
    "compare",
    "frequencies",
    "intervals",
    "live",
    "occupancy_steps",
    "pressure",
    "weights",
]


def _table(rows: list[list[object]], *columns: str) -> Table:
    """The first column becomes the index."""
    return Table(Table(rows, columns=list(columns)).set_index(columns[0]))


def pressure(subject: Function | Result) -> Table:
    """The registers of each file that each instruction needs, debug instructions aside.

    For a function these are live virtual registers, in dwords, as `amdgpu-print-rp` counts them.
    Where AGPRs are in use, its `vgpr` is the fuller vector file, and `arch_vgpr` is VGPRs alone.
    For a result they are the physical registers that hold a value in the allocated code, and the
    column `overhead` names its spill code and copies.
    """
    rows = Rows(subject)
    depth = rows.liveness.cfg.loop_depth
    table = _table(
        [
            [row, entry.number, entry.block, depth(entry.block), *counts, one_line(entry.code)]
            for row, (entry, counts) in enumerate(zip(rows.entries, rows.pressures, strict=True))
        ],
        *("row", "slot", "block", "loop_depth", *FILES, "instruction"),
    )
    if rows.counts_physical:
        table.insert(6, "overhead", [overhead_kind(entry.code) or "" for entry in rows.entries])
    elif any(each.agpr for each in rows.pressures):
        table.insert(table.columns.size - 1, "arch_vgpr", [each.vgpr for each in rows.pressures])
        table["vgpr"] = [each.vector for each in rows.pressures]
    return table


def before_and_after(subject: Result, baseline: Result | None = None) -> Table:
    """The pressure at each instruction on either side of some passes, or beside another result.

    The rows are those of the output. A blank means that the instruction was not there before.
    """
    if not isinstance(subject, Result):
        raise Error(f"expected what ra.run or ra.allocate gives, not a {type(subject).__name__}.")
    old, new = Rows(baseline or subject.before), Rows(subject.after)
    earlier = {e.code.id: counts for e, counts in zip(old.entries, old.pressures, strict=True)}
    used = [
        at for at in range(len(FILES)) if any(each[at] for each in old.pressures + new.pressures)
    ]
    found: list[list[object]] = []
    for row, (entry, counts) in enumerate(zip(new.entries, new.pressures, strict=True)):
        # A new bundle stands for the instructions that went into it.
        was = [earlier[each.id] for each in (entry.code, *entry.code.parts) if each.id in earlier]
        pairs = [(max(each[at] for each in was) if was else "", counts[at]) for at in used]
        found.append([row, *(count for pair in pairs for count in pair), one_line(entry.code, 80)])
    columns = [f"{FILES[at]}_{when}" for at in used for when in ("before", "after")]
    return _table(found, "row", *columns, "instruction")


def intervals(subject: Function | Result, subranges: bool = False) -> Table:
    """Each virtual register's live interval. `size` is in slot units, 16 to an instruction."""
    rows = Rows(original(subject))
    found: list[list[object]] = []
    for reg, interval in rows.liveness.intervals.items():
        reg_class = rows.fn.classes[reg].name
        found.append([str(reg), reg_class, reg.width, interval.size, str(interval.main)])
        for lanes, part in sorted(interval.subranges.items()) if subranges else ():
            size = sum(end.number - start.number for start, end, _ in part)
            width = (lanes.bit_count() + 1) // 2
            found.append([f"{reg}.{lanes_name(lanes)}", "", width, size, str(part)])
    return _table(found, "register", "class", "dwords", "size", "segments")


def live(subject: Function | Result, row: int | None = None, file: str = "vgpr") -> Table:
    """The registers that make up the pressure at a row: the peak, unless another is given."""
    rows = Rows(original(subject))
    row = rows.peak(file) if row is None else row
    found: list[list[object]] = []
    for reg, width in rows.live(row, file).items():
        writers = rows.writers(reg)
        writer = max((each for each in writers if each <= row), default=writers[0])
        opcode = rows.entries[writer].code.opcode.name
        readers = rows.readers(reg)
        last = readers[-1] if readers else None
        found.append([str(reg), rows.fn.classes[reg].name, width, writers[0], last, opcode])
    columns = "register", "class", "dwords", "first_write", "last_read", "written_by"
    return _table(found, *columns)


def weights(subject: Function | Result) -> Table:
    """Each of the input's registers: its first spill weight, what went into it, where it ended."""
    result = subject if isinstance(subject, Result) else allocate(subject)
    first = {event.usage.reg: event for event in reversed(result.trace.of(Weighed))}
    found: list[list[object]] = []
    for reg, reg_class in result.before.classes.items():
        if event := first.get(reg):
            register = result.assignment.get(reg)
            outcome = register.short if register else "split or spilled"
            found.append([str(reg), reg_class.name, *event.usage[1:], event.weight, outcome])
    inputs = "accesses", "size", "has_hint", "rematerializable"
    return _table(found, "register", "class", *inputs, "weight", "assigned")


def frequencies(subject: Function | Result) -> Table:
    """How often each block is estimated to run, for one run of the entry."""
    fn = original(subject)
    cfg = ControlFlow(fn)
    counts = block_frequencies(fn, cfg)
    found: list[list[object]] = []
    for block, count in zip(fn.blocks, counts, strict=True):
        size = sum(not each.opcode.is_debug for each in block.instructions)
        edges = (f"bb.{to} ({odds / CERTAIN:.1%})" for to, odds in block.successors.items())
        depth = cfg.loop_depth(block.index)
        found.append([str(block), size, depth, count / counts[0], ", ".join(edges)])
    return _table(found, "block", "instructions", "loop_depth", "frequency", "successors")


def occupancy_steps(subject: str | Gpu | Function, file: str = "vgpr") -> Table:
    """The register counts that give each occupancy. A function's own LDS and work-group count."""
    found: list[list[object]] = [list(step) for step in steps(subject, file)]
    return _table(found, "waves", "fewest", "most")


def compare(results: Mapping[str, Result]) -> Table:
    """Results side by side, each in a column under its label."""
    return Table({label: _counts(result) for label, result in results.items()})


def _counts(result: Result) -> dict[str, int]:
    counts = {"VGPRs": result.vgprs, "AGPRs": result.agprs, "SGPRs": result.sgprs}
    counts |= {"scratch bytes": result.scratch_bytes, "waves per SIMD": result.occupancy.waves}
    return counts | _overhead(result.after)


def _overhead(fn: Function) -> dict[str, int]:
    kinds = Counter(map(overhead_kind, fn.instructions()))
    names = "stores", "reloads", "sgpr stores", "sgpr reloads", "copies"
    return {name.replace("sgpr", "SGPR"): kinds[name] for name in names}


def beside_llvm(name: str, mcpu: str | None = None) -> Table:
    """Our allocation of a shipped kernel beside the one recorded from LLVM 22."""
    if name not in shipped():
        raise Error(f"no answer of LLVM's is recorded for {name!r}. Try {', '.join(shipped())}.")
    key = locate(name, mcpu)[0].stem
    ours, folder = allocate(load(name, mcpu)), bundled("data") / "llvm"
    text = gzip.decompress((folder / f"{key}.mir.gz").read_bytes()).decode()
    theirs = parse(text, function=ours.after.name)
    counts = json.loads((folder / "resources.json").read_text(encoding="utf-8"))[key][theirs.name]
    keys = {"VGPRs": "vgprs", "AGPRs": "agprs", "SGPRs": "sgprs"}
    keys |= {"scratch bytes": "scratch_bytes", "waves per SIMD": "occupancy"}
    recorded = {label: counts[each] for label, each in keys.items()} | _overhead(theirs)

    mine, llvms = _registers_named(ours.after), _registers_named(theirs)
    label = "instructions that the other lacks"
    return Table(
        {
            "ours": _counts(ours) | {label: (mine - llvms).total()},
            "LLVM 22": recorded | {label: (llvms - mine).total()},
        }
    )


def _registers_named(fn: Function) -> Counter[tuple[object, ...]]:
    """Each instruction as its block, opcode and registers."""
    return Counter(
        (block.index, each.opcode.name, *(operand.reg for operand in each.regs))
        for block in fn.blocks
        for each in block.instructions
        if not each.opcode.is_debug
    )
