"""The frames of SGPRs entering and leaving the lanes of their carriers."""

from amdgpu_ra.passes.sgpr_lanes import Lane, LanesGiven, SpillLowered
from amdgpu_ra.result import Result
from amdgpu_ra.trace import Inserted
from amdgpu_ra.views.sentences import lane_move, lanes, sentence
from amdgpu_ra.views.stepper.greedy.beats import Beat
from amdgpu_ra.views.stepper.greedy.code import Code
from amdgpu_ra.views.stepper.panes import FOREVER, Cell, Grid, Row, Table
from amdgpu_ra.views.stepper.storyboard import Storyboard
from amdgpu_ra.views.words import count


class Lanes:
    """The pass goes down the code in order, so a cell shows the last SGPR written above."""

    def __init__(self, board: Storyboard, code: Code, result: Result) -> None:
        self._board, self._code = board, code
        given = [lane for event in result.trace.of(LanesGiven) for lane in event.lanes]
        carriers = list(dict.fromkeys(carrier for carrier, _ in given))
        self._rows = {carrier: row for row, carrier in enumerate(carriers)}
        self._cells: list[Cell] = []
        self._latest: dict[Lane, int] = {}
        self._given: dict[int, tuple[Lane, ...]] = {}
        self._slots: list[Row] = []
        names = [getattr(each, "short", str(each)) for each in carriers]
        columns = [str(lane) for lane in range(result.before.gpu.wave_size)]
        self._grid = Grid("Lanes of the carrier VGPRs", names, columns, self._cells)
        self._table = Table("Spill slots", ("slot", "lives in"), self._slots, width=5)

    def show(self, beat: Beat) -> None:
        now = self._board.now
        for given in beat.all(LanesGiven):
            self._given[given.slot] = given.lanes
            where = lanes(given.lanes) or "scratch"
            self._slots.append(Row((f"%stack.{given.slot}", where), since=now))
        if move := beat.last(SpillLowered):
            self._show_move(move)
        elif refused := beat.last(LanesGiven):
            slots = self._table.marked({len(self._slots) - 1: "conflict"})
            words = sentence(refused) or ""
            self._board.add(words, self._grid, self._code.pane, slots, kind="scratch")
        elif added := beat.all(Inserted):
            at = self._code.by_id[added[0].instruction.id]
            words = (
                f"The spilled SGPRs take {count(len(self._latest), 'lane')} of "
                f"{count(len(self._rows), 'carrier')}. "
                "An IMPLICIT_DEF starts each carrier's live range."
            )
            self._board.add(words, self._grid, self._code.pane.marked({}, at), self._table)

    def _show_move(self, move: SpillLowered) -> None:
        now, given = self._board.now, self._given[move.slot]
        for lane, dword in zip(given, move.register.dwords(), strict=False):
            if move.is_store or lane not in self._latest:
                if (old := self._latest.get(lane)) is not None:
                    self._cells[old] = self._cells[old]._replace(until=now)
                self._latest[lane] = len(self._cells)
                cell = Cell(self._rows[lane[0]], lane[1], dword.short, "sgpr", now, FOREVER)
                self._cells.append(cell)
        style = "added" if move.is_store else "focus"
        carriers = [self._grid.rows[self._rows[carrier]] for carrier, _ in given]
        self._board.add(
            lane_move(move, given),
            self._grid.marked(
                {(self._rows[c], lane): style for c, lane in given[: move.register.width]}
            ),
            self._code.pane.marked({self._code.by_id[id]: style for id in move.instructions}),
            self._table.marked({list(self._given).index(move.slot): "focus"}),
            kind="write" if move.is_store else "read",
            about=list(dict.fromkeys([move.register.short, *carriers, f"%stack.{move.slot}"])),
        )

    def finish(self) -> None:
        """Nothing is left open: a cell lasts until it is overwritten."""
