"""The panes that frames are made of. They hold data only, and the browser draws them.

A pane is sent once, however many frames show it. There are two ways to make it change:
`pane.marked(...)` points things out for one frame, and an item with `since` and `until` is there
only in those frames. So no frame holds a copy of anything, and a jump costs no more than a step.

A *style* is a colour of the palette (`sgpr`, `vgpr`, `agpr`, `copy`, `spill`, `conflict`, `focus`,
`fixed`), or `chosen`, `added`, `removed` or `muted`. Each has a sign or a pattern too.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

FOREVER = 1 << 30

Json = dict[str, Any]


@dataclass(eq=False)
class Pane:
    title: str
    width: int = field(default=6, kw_only=True)
    """In twelfths of the stepper. Panes fill rows from the left."""

    def data(self) -> Json:
        return {"type": type(self).__name__.lower(), **vars(self)}

    def data_at(self, now: int) -> Json:
        """As much of the data as one frame needs."""
        return self.data()


class Shown(NamedTuple):
    """A pane, with what one frame points out in it."""

    pane: Pane
    cue: Json


class Line(NamedTuple):
    text: str
    key: int
    """What marks call it, and its position along a `Ranges` pane in the same frame."""
    label: str = ""
    since: int = 0
    until: int = FOREVER
    change: str = ""
    """`added` or `changed`, to flag it in frame `since`."""
    removed: bool = False
    """It shows once more, struck out, in frame `until`."""


@dataclass(eq=False)
class Listing(Pane):
    """Highlighted code. Plain strings are keyed by their index."""

    lines: Sequence[str | Line]
    tags: Mapping[str, Sequence[tuple[int, int, str]]] = field(default_factory=dict)
    """Small print beside a register's name: since, until and text."""
    height: int = 12
    """The lines in sight."""

    def marked(self, marks: Mapping[int, str], at: int | None = None) -> Shown:
        """Style lines by key, and scroll to `at` or else the first of them."""
        return Shown(
            self, {"marks": dict(marks), "at": min(marks, default=0) if at is None else at}
        )

    def data(self) -> Json:
        lines = [
            Line(each, at) if isinstance(each, str) else each for at, each in enumerate(self.lines)
        ]
        return super().data() | {"lines": lines}

    def data_at(self, now: int) -> Json:
        data = self.data()
        return data | {"lines": [each for each in data["lines"] if each.since <= now <= each.until]}


class Row(NamedTuple):
    cells: Sequence[str]
    style: str = ""
    since: int = 0
    until: int = FOREVER
    amount: float | None = None
    """Drawn as a bar, against the largest in the table."""


@dataclass(eq=False, slots=True)
class LaterRows(Sequence[Row]):
    """Rows that are worked out each time that they are read, so the first frame need not wait."""

    make: Callable[[], list[Row]]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.make())

    def __len__(self) -> int:
        return len(self.make())

    def __getitem__(self, at: Any) -> Any:
        return self.make()[at]


@dataclass(eq=False)
class Table(Pane):
    header: Sequence[str]
    rows: Sequence[Row | Sequence[object]]
    limit: int = FOREVER
    """The most rows to draw. The rest are counted."""
    counted: bool = True
    """Whether a table with a header says how many rows it has."""

    def marked(self, marks: Mapping[int, str]) -> Shown:
        """Style rows by index."""
        return Shown(self, {"marks": dict(marks)})

    def data(self) -> Json:
        rows = [each if isinstance(each, Row) else Row([*map(str, each)]) for each in self.rows]
        return super().data() | {"rows": rows}


class Cell(NamedTuple):
    row: int
    column: int
    text: str
    style: str = ""
    since: int = 0
    until: int = FOREVER


@dataclass(eq=False)
class Grid(Pane):
    """Labelled rows of cells, such as the lanes of some registers."""

    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Cell]
    wrap: int = 32
    """Columns to a line."""
    width: int = field(default=12, kw_only=True)

    @staticmethod
    def of(title: str, rows: Mapping[str, Sequence[object]], wrap: int = 32) -> Grid:
        """From each row's values, with numbered columns."""
        cells = [
            Cell(row, column, str(value))
            for row, values in enumerate(rows.values())
            for column, value in enumerate(values)
        ]
        columns = range(max(map(len, rows.values()), default=0))
        return Grid(title, list(rows), [*map(str, columns)], cells, wrap)

    def marked(self, marks: Mapping[tuple[int, int], str]) -> Shown:
        """Style cells by row and column."""
        return Shown(self, {"marks": {f"{r},{c}": style for (r, c), style in marks.items()}})


Box = tuple[float, float, float, float]
"""Start, end, rows below its bar's first, and height in rows. Line n spans n to n + 1."""


class Bar(NamedTuple):
    name: str
    row: float | None
    """With None it is not drawn, but counts towards pressure."""
    boxes: Sequence[Box]
    style: str = "vgpr"
    since: int = 0
    until: int = FOREVER
    note: str = ""


class Track(NamedTuple):
    """A row of a `Ranges` pane. One with a style is shaded, and shows its note."""

    label: str
    style: str = ""
    note: str = ""


class Section(NamedTuple):
    """A stretch of the code, such as a block."""

    label: str
    start: float
    end: float
    depth: int = 0
    """Of loops around it."""


@dataclass(eq=False)
class Ranges(Pane):
    """Live ranges laid over registers, with the code running from left to right."""

    tracks: Sequence[Track]
    length: int
    bars: Sequence[Bar]
    sections: Sequence[Section] = ()
    limit: tuple[int, str] | None = None
    """With a budget and its label, pressure is drawn underneath."""
    shelves: int = 0
    """Room above the registers, for ranges that are in none."""
    width: int = field(default=12, kw_only=True)

    def data_at(self, now: int) -> Json:
        return self.data() | {"bars": [bar for bar in self.bars if bar.since <= now < bar.until]}

    def marked(
        self,
        marks: Mapping[str, Sequence[str]] | None = None,
        shelves: Sequence[tuple[str, Sequence[Bar]]] = (),
        outlines: Sequence[Bar] = (),
        ticks: Sequence[float] = (),
    ) -> Shown:
        """Point things out. The view follows the first shelf, or else the bars in `focus`.

        `marks` has the names of the bars for each style. `shelves` are labelled, `outlines` are
        drawn over the registers, and `ticks` go on the first shelf. A bar's row is its line there.
        """
        joined = {style: "\n".join(names) for style, names in (marks or {}).items()}
        cue = {"marks": joined, "shelves": shelves, "outlines": outlines, "ticks": ticks}
        return Shown(self, {key: value for key, value in cue.items() if value})


class Node(NamedTuple):
    """A box in a `Graph`, by its centre in pixels."""

    key: str
    x: float
    y: float
    label: str
    note: str = ""


class Edge(NamedTuple):
    key: str
    """Edges may share one, and are then marked together."""
    points: Sequence[tuple[float, float]]


class Badge(NamedTuple):
    """A style and a few words for the node or the edges with this key."""

    key: str
    style: str
    text: str
    since: int = 0
    until: int = FOREVER


@dataclass(eq=False)
class Graph(Pane):
    nodes: Sequence[Node]
    edges: Sequence[Edge]
    badges: Sequence[Badge] = ()
    node_size: tuple[float, float] = (96, 34)
    legend: Sequence[tuple[str, str]] = ()
    """What each style of edge means."""

    def marked(self, key: str) -> Shown:
        """Ring a node or some edges, and scroll there."""
        return Shown(self, {"at": key})
