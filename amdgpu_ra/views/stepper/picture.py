"""A still of one frame, for where scripts do not run. It is drawn by Pillow, which starts fast."""

import textwrap
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from itertools import islice
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from amdgpu_ra.views.palette import COLOURS
from amdgpu_ra.views.stepper.panes import Bar, Graph, Grid, Json, Listing, Ranges, Table
from amdgpu_ra.views.stepper.storyboard import Storyboard

WIDTH, MARGIN, LINE, LINES, LABELS = 880, 12, 16, 10, 64
INK, FAINT, RULE = "#1c1c1c", "#666666", "#d8d8d8"
_STYLES = COLOURS | {"chosen": COLOURS["vgpr"], "added": COLOURS["vgpr"], "call": INK}
_SIGNS = {"chosen": "✓", "conflict": "✗", "focus": "▶", "added": "+", "changed": "~"}


def picture(board: Storyboard, now: int, where: str, words: str) -> bytes:
    frame, sheet = board.frames[now], _Sheet(now)
    sheet.write(f"{board.title}: {where}", FAINT)
    for line in textwrap.wrap(words, 104)[:4]:
        sheet.write(line, size=13)
    for pane, cue in frame.panes[:6]:
        if isinstance(pane, Table) and not any(map(sheet.is_there, pane.rows)):
            continue
        sheet.y += 6
        sheet.write(pane.title.upper(), FAINT, size=10)
        if isinstance(pane, Ranges):
            sheet.ranges(pane, cue)
        elif isinstance(pane, Grid):
            sheet.grid(pane, cue)
        elif isinstance(pane, Graph):
            sheet.graph(pane, cue)
        elif isinstance(pane, Listing):
            sheet.lines(sheet.code(pane, cue))
        elif isinstance(pane, Table):
            sheet.lines(islice(sheet.rows(pane, cue), 4 if pane.width < 4 else LINES))
    file = BytesIO()
    image = sheet.image.crop((0, 0, WIDTH, min(sheet.y + MARGIN, sheet.image.height)))
    image.quantize(32, Image.Quantize.FASTOCTREE).save(file, "png")
    return file.getvalue()


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """The one that comes with matplotlib, found without the time that importing it takes."""
    spec = find_spec("matplotlib")
    folder = Path(spec.origin or "").parent if spec else Path()
    return ImageFont.truetype(folder / "mpl-data/fonts/ttf/DejaVuSansMono.ttf", size)


class _Sheet:
    def __init__(self, now: int) -> None:
        self.image = Image.new("RGB", (WIDTH, 1400), "white")
        self.pen, self.now, self.y = ImageDraw.Draw(self.image), now, MARGIN

    def is_there(self, item: object) -> bool:
        return bool(getattr(item, "since", 0) <= self.now < getattr(item, "until", self.now + 1))

    def text(self, x: float, y: float, text: str, ink: str = INK, size: int = 10) -> None:
        self.pen.text((x, y), " ".join(text.splitlines()), ink, _font(size), "lm")

    def write(self, text: str, ink: str = INK, size: int = 12) -> None:
        self.text(MARGIN, self.y + LINE / 2, text, ink, size)
        self.y += LINE + (size > 12) * 2

    def lines(self, lines: Iterator[tuple[str, str]]) -> None:
        for style, text in lines:
            self.write(f"{_SIGNS.get(style, ' ')} {text[:118]}")

    def code(self, pane: Listing, cue: Json) -> Iterator[tuple[str, str]]:
        lines = [each for each in pane.data()["lines"] if each.since <= self.now < each.until]
        above = sum(each.key < cue.get("at", 0) for each in lines)
        height = LINES if pane.height == Listing.height else pane.height
        first = max(0, min(above - 3, len(lines) - height))
        for line in lines[first : first + height]:
            change = line.change if line.since == self.now else ""
            yield cue.get("marks", {}).get(line.key, change), line.text

    def rows(self, pane: Table, cue: Json) -> Iterator[tuple[str, str]]:
        if pane.header:
            yield "", "".join(f"{each:<13} " for each in pane.header)
        for at, row in enumerate(pane.data()["rows"]):
            if self.is_there(row):
                style = cue.get("marks", {}).get(at, row.style)
                yield style, "".join(f"{each:<13} " for each in row.cells)

    def ranges(self, pane: Ranges, cue: Json) -> None:
        left = MARGIN + LABELS
        scale = (WIDTH - MARGIN - left) / max(pane.length, 1)
        height = min(20, 280 / max(len(pane.tracks), 1))

        def draw(bar: Bar, top: float, height: float, style: str) -> None:
            for start, end, below, size in bar.boxes:
                x, y = left + start * scale, top + below * height
                wide, tall = max((end - start) * scale - 1, 0), max(size * height - 2, 0)
                self.pen.rectangle((x, y, x + wide, y + tall), _STYLES.get(style, RULE))
                if wide > 7 * len(bar.name) and tall > 9:
                    self.text(x + 2, y + tall / 2, bar.name, "white" if style == "sgpr" else INK)

        for label, bars in cue.get("shelves", ()):
            self.text(MARGIN, self.y + 9, label[:10], FAINT)
            for bar in bars:
                draw(bar, self.y, 18 / max((b[2] + b[3] for b in bar.boxes), default=1), bar.style)
            self.y += 20
        for row, track in enumerate(pane.tracks):
            y = self.y + row * height
            if row % -int(-11 // height) == 0:
                self.text(MARGIN, y + height / 2, track.label, FAINT)
            if track.style:
                self.pen.rectangle((left, y, WIDTH - MARGIN, y + height), "#eeeeee")
                self.text(left + 4, y + height / 2, track.note if height > 9 else "", FAINT)
        focus = cue.get("marks", {}).get("focus", "").splitlines()
        for bar in pane.bars:
            if bar.row is not None and bar.since <= self.now < bar.until:
                style = "focus" if bar.name in focus else bar.style
                draw(bar, self.y + bar.row * height, height, style)
        for bar in cue.get("outlines", ()):
            for start, end, below, size in bar.boxes:
                top = self.y + (bar.row + below) * height
                box = left + start * scale, top, left + end * scale, top + size * height
                self.pen.rectangle(box, outline=_STYLES.get(bar.style, INK), width=2)
        self.y += round(len(pane.tracks) * height)

    def grid(self, pane: Grid, cue: Json) -> None:
        cells = {(each.row, each.column): each for each in pane.cells if self.is_there(each)}
        left, wrap = MARGIN + LABELS, max(min(pane.wrap, len(pane.columns)), 1)
        wide = min((WIDTH - MARGIN - left) / wrap, 90)
        for row, label in enumerate(pane.rows[:8]):
            self.text(MARGIN, self.y + 9, label[:10])
            for column in range(len(pane.columns)):
                x, cell = left + column % wrap * wide, cells.get((row, column))
                style = cue.get("marks", {}).get(f"{row},{column}", "")
                box = x, self.y, x + wide - 2, self.y + 17
                self.pen.rectangle(box, _STYLES.get(style), INK if style else RULE)
                self.text(x + 2, self.y + 9, cell.text[: int(wide // 6)] if cell else "", size=9)
                self.y += 20 * (column % wrap == wrap - 1 or column == len(pane.columns) - 1)

    def graph(self, pane: Graph, cue: Json) -> None:
        badges = {each.key: each for each in pane.badges if self.is_there(each)}
        spots = [edge.points[0][1] for edge in pane.edges if edge.key == cue.get("at")]
        spots += [node.y for node in pane.nodes if node.key == cue.get("at")]
        tall = int(min(max((node.y for node in pane.nodes), default=0) + 30, 380))
        top = max(0, min(spots, default=0) - tall + 90)
        inset = _Sheet(self.now)
        for edge in pane.edges:
            style = badges[edge.key].style if edge.key in badges else ""
            points = [(x, y - top) for x, y in edge.points]
            inset.pen.line(points, _STYLES.get(style, FAINT), 4 if style == "chosen" else 1)
            if edge.key in badges:
                inset.text(
                    points[0][0] + 6, points[0][1] + 8, f"{edge.key} {badges[edge.key].text}"
                )
        half_x, half_y = (each / 2 for each in pane.node_size)
        for key, x, y, label, note in pane.nodes:
            if -half_y < (y := y - top) < tall + half_y:
                inset.pen.rectangle((x - half_x, y - half_y, x + half_x, y + half_y), "white", INK)
                inset.text(x - half_x + 4, y - 7, f"{label} {note}")
                inset.text(x - half_x + 4, y + 7, badges[key].text if key in badges else "", FAINT)
        self.image.paste(inset.image.crop((0, 0, WIDTH, tall)), (MARGIN, self.y))
        self.y += tall
