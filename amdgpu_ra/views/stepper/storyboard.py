"""A storyboard: frames, each a sentence and some panes. Any pass can make one."""

import base64
import json
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from amdgpu_ra import collector
from amdgpu_ra.errors import Error
from amdgpu_ra.views.palette import COLOURS
from amdgpu_ra.views.stepper.panes import Json, Pane, Shown
from amdgpu_ra.views.words import count
lazy from amdgpu_ra.views.stepper.picture import picture

_STATIC = Path(__file__).parent / "static"
_MODULES = [
    "dom",
    "lifetimes",
    "listing",
    "table",
    "grid",
    "graph",
    "viewport",
    "chart",
    "ranges",
    "stage",
]
_PLAYERS = {"stepper": ("controls", "stepper"), "console": ("console",)}


class Frame(NamedTuple):
    sentence: str
    panes: Sequence[Shown]
    kind: str
    about: Sequence[str]


@dataclass(eq=False, repr=False)
class Storyboard:
    title: str
    jumps: dict[str, str] = field(default_factory=dict)
    """The kinds of frame that get a button and a mark on the slider, each with its style."""
    frames: list[Frame] = field(default_factory=list)
    parts: dict[str, int] = field(default_factory=dict)
    """The first frame of each tab."""
    parents: dict[str, str] = field(default_factory=dict)
    """What each register was made from. Following one follows its descendants too."""
    start: int = 0
    """The frame to open on."""
    poster: int | None = None
    """The frame for the still picture. By default, the last of the opening tab."""
    follow: str = ""

    @property
    def now(self) -> int:
        """The index that the next frame will have, for `since` and `until`."""
        return len(self.frames)

    def part(self, name: str) -> None:
        """Start a tab with the next frame."""
        self.parts[name] = self.now

    def add(
        self, sentence: str, *panes: Pane | Shown, kind: str = "", about: Sequence[str] = ()
    ) -> None:
        """`about` names the registers whose story this is part of, the main one first."""
        shown = [each if isinstance(each, Shown) else Shown(each, {}) for each in panes]
        self.frames.append(Frame(sentence, shown, kind, about))

    def spans(self) -> dict[str, range]:
        """The frames of each tab."""
        if not self.frames:
            raise Error(f"the storyboard {self.title!r} has no frames.")
        parts = self.parts if 0 in self.parts.values() else {"": 0} | self.parts
        stops = [*list(parts.values())[1:], self.now]
        spans = zip(parts.items(), stops, strict=True)
        return {name: range(first, stop) for (name, first), stop in spans if first < stop}

    def span_at(self, frame: int) -> range:
        return next(each for each in self.spans().values() if frame in each)

    def summary(self) -> str:
        """The same text for the same frames, which is what nbval compares."""
        lines = [self.title]
        for name, span in self.spans().items():
            kinds = Counter(self.frames[at].kind for at in span)
            tally = ", ".join(f"{number} {kind}" for kind, number in kinds.items() if kind)
            steps = count(len(span), "step") + f" ({tally})" * bool(tally)
            lines.append(f"  {name}: {steps}" if name else f"  {steps}")
        span = self.span_at(self.start)
        for at in dict.fromkeys((self.start, span[-1])):
            lines.append(f"Step {at - span.start + 1}: {self.frames[at].sentence}")
        return "\n".join(lines)

    @collector.paused(then_age=True)
    def png(self) -> bytes:
        """A still picture, for where scripts do not run."""
        now = self.span_at(self.start)[-1] if self.poster is None else self.poster
        span = self.span_at(now)
        where = f"step {now - span.start + 1} of {len(span)}; run this cell to step through them"
        return picture(self, now, where, self.frames[now].sentence)

    def data(self, only: int | None = None) -> Json:
        """All that the browser needs. With `only`, no other frame has its panes."""
        numbers: dict[Pane, int] = {}

        def numbered(panes: Sequence[Shown]) -> list[tuple[int, Json]]:
            return [(numbers.setdefault(pane, len(numbers)), cue) for pane, cue in panes]

        frames = [
            (sentence, kind, about, numbered(panes) if only in (None, at) else None)
            for at, (sentence, panes, kind, about) in enumerate(self.frames)
        ]
        return {
            "title": self.title,
            "jumps": self.jumps,
            "parts": [(name, span.start, span.stop) for name, span in self.spans().items()],
            "parents": self.parents,
            "panes": [each.data() if only is None else each.data_at(only) for each in numbers],
            "frames": frames,
        }

    @collector.paused(then_age=True)
    def packed(self, only: int | None = None) -> bytes:
        """The data, as deflated JSON."""
        text = json.dumps(
            self.data(only), separators=(",", ":"), check_circular=False, allow_nan=False
        )
        return zlib.compress(text.encode(), 1)

    def html(self) -> str:
        """A fragment that steps with no kernel and no network. A page may hold several."""
        packed = base64.b64encode(self.packed()).decode()
        follow = json.dumps(self.follow).replace("<", "\\u003c")
        # Module scripts run in document order, so each takes the first place still empty.
        return (
            f'<style>{stylesheet()}</style>\n<div class="ra-waiting"></div>\n'
            f'<script type="module">\n{script()}\n'
            f'embed(document.querySelector(".ra-waiting"), "{packed}", {self.start}, {follow});\n'
            "</script>\n"
        )

    def __repr__(self) -> str:
        return self.summary()


@cache
def script(player: str = "stepper") -> str:
    """The ES modules joined into one, since neither a widget nor a lone file can import any."""
    names = (*_MODULES, *_PLAYERS[player])
    text = "".join((_STATIC / f"{name}.js").read_text("utf-8") for name in names)
    text = re.sub(r"^import .*\n|^export (?!default)", "", text, flags=re.MULTILINE)
    # In ASCII it reads the same whatever encoding the page declares.
    return re.sub(r"[^\0-\x7f]", lambda found: f"\\u{ord(found[0]):04x}", text)


@cache
def stylesheet() -> str:
    colours = "".join(f"--ra-{name}:{colour};" for name, colour in COLOURS.items())
    return f".ra-stepper{{{colours}}}\n" + (_STATIC / "stepper.css").read_text("utf-8")
