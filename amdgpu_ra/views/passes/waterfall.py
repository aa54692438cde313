"""Frames for building waterfall loops, and for lowering SCC copies."""

from amdgpu_ra.passes.scc_copies import SccCopyLowered
from amdgpu_ra.passes.waterfall import CopiedToVgprs, LoopBuilt, LoopNeeded, SccChecked
from amdgpu_ra.trace import Inserted
from amdgpu_ra.views.passes.sentences import said
from amdgpu_ra.views.passes.work import Page, Work
from amdgpu_ra.views.stepper.storyboard import Storyboard
from amdgpu_ra.views.words import count


def add_loops(board: Storyboard, work: Work) -> None:
    before = Page("Code", work.before, classes=True)
    after = Page("Code after the pass", work.after, classes=True)
    built = {each.instruction: each for each in work.events.of(LoopBuilt)}
    groups: list[tuple[LoopNeeded, list[SccChecked | CopiedToVgprs], set[int]]] = []
    for event in work.events:
        if isinstance(event, LoopNeeded):
            groups.append((event, [], set()))
        elif isinstance(event, SccChecked | CopiedToVgprs):
            groups[-1][1].append(event)
        elif isinstance(event, Inserted):
            groups[-1][2].add(event.instruction.id)
    for needed, reasons, added in groups:
        code = [needed.instruction]
        board.add(said(needed), before.marked(conflict=code), kind="need")
        for reason in reasons:
            is_check = isinstance(reason, SccChecked)
            readers = [reason.reader] if isinstance(reason, SccChecked) and reason.reader else []
            page = before.marked(sgpr=readers, focus=code)
            board.add(said(reason), page, kind="scc" if is_check else "copy")
        _add_parts(board, work, after, built[needed.instruction.id], added)
    everything = [each.instruction for each in work.events.of(Inserted)]
    total = (
        f"The pass built {count(len(built), 'loop')}, "
        f"and added {count(len(everything), 'instruction')}."
    )
    board.add(total, after.marked(added=everything), kind="total")


def _add_parts(board: Storyboard, work: Work, page: Page, loop: LoopBuilt, added: set[int]) -> None:
    above, header, body, below = work.after.blocks[loop.header - 1 : loop.header + 3]
    saves = [each for each in above.instructions if each.id in added]
    restores = [each for each in below.instructions if each.id in added]
    serving = f"{body} serves those lanes and switches them off. It goes back while any are left."
    parts = {
        "save": (f"{above} saves what the loop will overwrite and is still needed.", saves),
        "header": (said(loop), header.instructions),
        "body": (serving, body.instructions),
        "restore": (f"EXEC is 0 when the loop ends. {below} puts back what was saved.", restores),
    }
    for kind, (words, instructions) in parts.items():
        board.add(words, page.marked(added=instructions), kind=kind)


def add_scc_copies(board: Storyboard, work: Work) -> None:
    before, after = Page("Before", work.before, 6), Page("After", work.after, 6)
    added = {each.instruction.id: each.instruction for each in work.events.of(Inserted)}
    lowered = work.events.of(SccCopyLowered)
    for event in lowered:
        new = [added[id] for id in event.instructions]
        panes = before.marked(focus=[event.copy]), after.marked(added=new)
        board.add(said(event), *panes, kind="lower")
    total = f"The pass lowered {count(len(lowered), 'copy', 'copies')}."
    board.add(total, before.pane, after.marked(added=added.values()), kind="total")
