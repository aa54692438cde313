"""Several pieces may copy one value back into the remainder. One copy above them all will do."""

from collections import defaultdict

from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.analysis.slots import Entry, Slot
lazy from amdgpu_ra.regalloc.split.splitter import Splitter


def merge_back_copies(splitter: Splitter) -> None:
    copies_of: dict[Slot, list[Entry]] = defaultdict(list)
    for entry in splitter.back_copies:
        value = splitter.parent.main.value_at(entry.reg)
        if value is not None and value not in splitter.recomputed:
            copies_of[value].append(entry)
    needless = []
    for value, copies in sorted(copies_of.items()):
        if splitter.piece_at(value) == 0:  # The remainder has had the value from the start.
            needless += copies
        elif len(copies) > 1:
            needless += _merge(splitter, value, copies)
    for entry in needless:
        splitter.editor.remove(entry)


def _merge(splitter: Splitter, value: Slot, copies: list[Entry]) -> list[Entry]:
    """Find or make one copy that dominates the rest, and give those that are then needless."""
    editor, cfg = splitter.editor, splitter.editor.cfg
    block, cost = copies[0].block, 0
    for entry in copies[1:]:
        if entry.block != block:
            block = cfg.common_dominator(block, entry.block)
            cost += editor.frequencies[entry.block]
    if not any(entry.block == block for entry in copies):
        block = _outside_loops(cfg, block, value.entry.block)
        branch = editor.slots.first_terminator(block)
        # An instruction split wants few copies. The others want them where they run least.
        worthwhile = splitter.kind == "instruction" or editor.frequencies[block] <= cost
        if worthwhile and branch.base > value:
            splitter.copy_into(0, branch.base, branch, value)
            return copies

    def dominates(one: Entry, other: Entry) -> bool:
        return (
            one.base < other.base
            if one.block == other.block
            else cfg.dominates(one.block, other.block)
        )

    if splitter.kind == "instruction" and not any(entry.block == block for entry in copies):
        return []
    needless: list[Entry] = []
    kept: list[Entry] = []
    for entry in sorted(copies, key=lambda each: (cfg.rank.get(each.block, 0), each.number)):
        if any(dominates(one, entry) for one in kept):
            needless.append(entry)
        else:
            kept.append(entry)
    return needless


def _outside_loops(cfg: ControlFlow, block: int, defining: int) -> int:
    """The dominator of `block` that is in the fewest loops and still comes after the definition."""
    best = block
    while block != defining:
        loop = cfg.loop_of.get(block)
        if loop is None or loop is cfg.loop_of.get(defining):
            break
        best = min(best, block, key=cfg.loop_depth)
        block = cfg.dominator[loop.header]
        if block == loop.header or not cfg.dominates(defining, block):
            return best
    return block
