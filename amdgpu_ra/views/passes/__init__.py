"""Steppers for the passes around greedy: clauses, NSA, banks, waterfall loops and SCC copies."""

from collections.abc import Callable

from amdgpu_ra.errors import Error
from amdgpu_ra.result import Result
from amdgpu_ra.trace import PassStarted
from amdgpu_ra.views.passes import banks, clauses, nsa, sentences, waterfall
from amdgpu_ra.views.passes.work import Work, work_of
from amdgpu_ra.views.stepper.storyboard import Storyboard

__all__ = ["TABS", "sentences", "shows", "storyboard"]

TABS: dict[str, tuple[str, Callable[[Storyboard, Work], None]]] = {
    "waterfall": ("Waterfall", waterfall.add_loops),
    "scc-copies": ("SCC copies", waterfall.add_scc_copies),
    "si-form-memory-clauses": ("Clauses", clauses.add_frames),
    "amdgpu-nsa-reassign": ("NSA", nsa.add_frames),
    "amdgpu-regbanks-reassign": ("Banks", banks.add_frames),
    "si-shrink-instructions": ("Shrink", nsa.add_shrinking),
}
"""For each pass, the name of its tab and what fills it."""

_JUMPS = {"refuse": "conflict", "clause": "copy", "move": "chosen", "undo": "conflict"}


def shows(result: Result, run: str | None) -> bool:
    """Whether `step` should show these passes: one is named, or they ran and greedy did not."""
    if run is not None or result.runs:
        return run in TABS
    return any(each.name in TABS for each in result.trace.of(PassStarted))


def storyboard(
    result: Result, run: str | None = None, start: int | str | None = None, follow: object = None
) -> Storyboard:
    """A tab for each of these passes that ran. It opens on `run`, or else on the longest."""
    board = Storyboard(f"{result.before.name} for {result.before.gpu}")
    spans = []
    works = list(work_of(result, TABS))
    last = {work.name: work for work in works}
    for work in works:
        title, add_frames = TABS[work.name]
        first = board.now
        add_frames(board, work)
        if board.now == first + 1 and work is not last[work.name]:
            board.frames.pop()  # It had nothing to do, and runs again later.
            continue
        board.parts[f"{title} {len(board.parts) + 1}" if title in board.parts else title] = first
        if run in (None, work.name):
            spans.append(range(first, board.now))
    if not spans:
        raise Error(
            f"{run or 'each such pass'} did not run on {board.title}. It was not asked for, "
            "or has nothing to do in this function or on this GPU."
        )
    kinds = {each.kind for each in board.frames}
    board.jumps = {kind: style for kind, style in _JUMPS.items() if kind in kinds}
    board.follow = str(follow or "")
    board.start = _opening(board, max(spans, key=len), start)
    board.poster = None if start is None else board.start
    return board


def _opening(board: Storyboard, span: range, start: int | str | None) -> int:
    if start is None or start == "end":
        return span[0 if start is None else -1]
    if isinstance(start, int):
        if not 1 <= start <= len(span):
            raise Error(f"there is no step {start}: this pass has steps 1 to {len(span)}.")
        return span[start - 1]
    firsts = {board.frames[at].kind: at for at in reversed(span)}
    if start not in firsts:
        raise Error(f"no step here is a {start!r}. Choose from {', '.join(sorted(firsts))} or end.")
    return firsts[start]
