"""How a split crosses one block, and the block split, which does no more than that.

`clash` is where interference with the piece's register first starts, on the way in, or last ends,
on the way out.
"""

from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.policies import Stage
from amdgpu_ra.regalloc.split.splitter import REMAINDER, Splitter
from amdgpu_ra.regalloc.split.uses import UseBlock, Uses


def try_block_split(uses: Uses) -> list[VirtReg]:
    """Give the uses in each block a piece of their own. The remainder is left to be spilled."""
    splitter = Splitter(uses, "block")
    for use in uses.blocks:
        if uses.worth_isolating(use):
            isolate(splitter, use)
    pieces = splitter.finish() if splitter.pieces else {}
    for reg, piece in pieces.items():
        if piece == REMAINDER and uses.allocation.stage(reg) is Stage.NEW:
            uses.allocation.set_stage(reg, Stage.SPILL)
    return list(pieces)


def isolate(splitter: Splitter, use: UseBlock) -> None:
    """A new piece covers this block's uses."""
    piece = splitter.open()
    start = splitter.enter_before(piece, min(use.first, splitter.last_split_point(use.block)))
    splitter.use(piece, start, _leave(splitter, piece, use))


def _leave(splitter: Splitter, piece: int, use: UseBlock) -> Slot:
    """Return to the remainder after the last use, or before the branches if that is among them."""
    limit = splitter.last_split_point(use.block)
    if not use.live_out or use.last < limit:
        return splitter.leave_after(use.last)
    end = splitter.leave_before(limit)
    splitter.overlap(piece, end, use.last)
    return end


def arrive_in(splitter: Splitter, use: UseBlock, piece: int, clash: Slot | None) -> None:
    """The value enters the block in `piece`, and leaves it in the remainder or not at all."""
    start = splitter.slots.start(use.block)
    if not use.live_out and (clash is None or clash >= use.last):
        splitter.use(piece, start, use.last)
    elif clash is None or clash > use.last.entry.dead:
        splitter.use(piece, start, _leave(splitter, piece, use))
    else:  # The register is lost before the last use, so a local piece takes over.
        local = splitter.open()
        end = _leave(splitter, local, use)
        at_branch = use.live_out and use.last >= splitter.last_split_point(use.block)
        change = splitter.enter_before(local, min(end, clash) if at_branch else clash)
        splitter.use(local, change, end)
        splitter.use(piece, start, change)


def depart_in(splitter: Splitter, use: UseBlock, piece: int, clash: Slot | None) -> None:
    """The value leaves the block in `piece`, having come in the remainder or not at all."""
    end = splitter.slots.end(use.block)
    if not use.live_in and (clash is None or clash <= use.first):
        splitter.use(piece, use.first, end)
    elif clash is None or clash < use.first.entry.base:
        first = min(use.first, splitter.last_split_point(use.block))
        splitter.use(piece, splitter.enter_before(piece, first), end)
    else:  # The register is not free until after the first use, so a local piece goes first.
        change = splitter.enter_after(piece, clash)
        splitter.use(piece, change, end)
        local = splitter.open()
        splitter.use(local, splitter.enter_before(local, min(change, use.first)), change)


def pass_through(
    splitter: Splitter,
    block: int,
    arrives: int,
    until: Slot | None,
    departs: int,
    since: Slot | None,
) -> None:
    """The value crosses the block. One register is free `until` a slot, the other `since` one."""
    start, end = splitter.slots.start(block), splitter.slots.end(block)
    if departs == REMAINDER:
        splitter.leave_at_top(arrives, block)
    elif arrives == REMAINDER:
        splitter.enter_at_end(departs, block)
    elif arrives == departs and until is None and since is None:
        splitter.use(arrives, start, end)
    elif (
        until is None
        or since is None
        or (arrives != departs and until.entry.base > since.entry.dead)
    ):
        # There is a moment when both registers are free, so one copy is enough.
        if until is not None and until < splitter.last_split_point(block):
            change = splitter.enter_before(departs, until)
            splitter.use(departs, change, end)
        else:
            change = splitter.enter_at_end(departs, block)
        splitter.use(arrives, start, change)
    else:
        splitter.use(departs, splitter.enter_after(departs, since), end)
        splitter.use(arrives, start, splitter.leave_before(until))
