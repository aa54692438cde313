"""Where a stepper opens: which run, which step, and which register it follows."""

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.views.stepper.storyboard import Storyboard

TABS = {
    "sgpr": "SGPR run",
    "lanes": "SGPR lanes",
    "pre-wwm": "WWM values",
    "wwm": "WWM run",
    "vgpr": "VGPR run",
    "all": "All classes",
}
# A split opens on its candidates, if it weighed any.
_ALIASES = {
    "split": ("plan", "split"),
    "lanes": ("write", "read", "scratch"),
    "eviction": ("evict",),
}
_INTEREST = {"failure": 1 << 30, "spill": 4, "split": 4, "evict": 1}


def open_at(
    board: Storyboard, fn: Function, run: str | None, start: int | str | None, follow: object
) -> None:
    spans = _by_interest(board, run)
    if follow is not None:
        board.follow = _followed(board, fn, follow)
        family = _family(board, board.follow)
        story = {at for at, frame in enumerate(board.frames) if not family.isdisjoint(frame.about)}
        spans.sort(key=story.isdisjoint)
    span = spans[0]
    if start is None:
        failed = board.frames[span[-1]].kind == "failure"
        board.start = span[-1] if failed else span.start
        if follow is not None:
            board.start = next((at for at in span if at in story), board.start)
        return
    if start == "end":
        board.start = span[-1]
    elif isinstance(start, int):
        if not 1 <= start <= len(span):
            raise Error(f"there is no step {start}: this run has steps 1 to {len(span)}.")
        board.start = span[start - 1]
    else:
        kinds = _ALIASES.get(start, (start,))
        found = [at for each in spans for at in each if board.frames[at].kind in kinds]
        if not found:
            present = dict.fromkeys(board.frames[at].kind for each in spans for at in each)
            choices = ", ".join([*filter(None, present), "end"])
            raise Error(f"no step here is a {start!r}. Start at a number, or one of {choices}.")
        board.start = next((at for at in found if follow is None or at in story), found[0])
    board.poster = board.start


def _by_interest(board: Storyboard, run: str | None) -> list[range]:
    """The tabs that may open, the most eventful first. Ties go to the later one."""
    spans = board.spans()
    if run is not None:
        if (name := TABS.get(run.lower(), run)) not in spans:
            choices = ", ".join(key for key, title in TABS.items() if title in spans) or "none"
            raise Error(f"this result has no {run!r} run. It has: {choices}.")
        return [spans[name]]

    def interest(span: range) -> tuple[int, int]:
        return sum(_INTEREST.get(board.frames[at].kind, 0) for at in span), span.start

    return sorted(spans.values(), key=interest, reverse=True)


def _followed(board: Storyboard, fn: Function, follow: object) -> str:
    name = getattr(follow, "short", str(follow))
    known = {each for frame in board.frames for each in frame.about} | {*map(str, fn.classes)}
    for spelling in (name, f"%{name}"):
        if spelling in known:
            return spelling
    raise Error(f"{fn.name} has no register {name} to follow.")


def _family(board: Storyboard, name: str) -> set[str]:
    family = {name}
    for child, parent in board.parents.items():  # Parents come before their children.
        if parent in family:
            family.add(child)
    return family
