"""The controls of a game: the range in hand, the rows of a planned split, and the keys."""

from collections.abc import Callable
from functools import partial

from amdgpu_ra.course.game import rules
from amdgpu_ra.course.game.board import board_of, offered
from amdgpu_ra.course.game.game import Game
from amdgpu_ra.course.game.rules import IllegalMoveError
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.views.rows import one_line
from amdgpu_ra.views.stepper.console import Button, Console, Group, Menu, Screen

HELP = (
    "Click a range, then a register's row or button · ← → choose a range · 0 to 9 assign · "
    "e evict · s split · p spill · f first fit · u undo · Tab reaches every control"
)


class Desk:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.hand: VirtReg | None = None
        self._stretch: tuple[int, int] | None = None
        self._refusal = ""
        self._state: object = None
        self.widget = Console(self.press)
        game.watchers.append(self._moved)
        self._moved()

    def press(self, name: str, value: str = "") -> None:
        """Act on a control's name, a key, or `pick` with what was clicked."""
        game, hand = self.game, self.hand
        actions: dict[str, Callable[[], None]] = {
            "pick": partial(self._pick, value),
            "ArrowRight": partial(self._take_next, 1),
            "ArrowLeft": partial(self._take_next, -1),
            "first": partial(self._plan, value, is_first=True),
            "last": partial(self._plan, value, is_first=False),
            "fill": game.fill,
            "undo": game.undo,
            "restart": game.restart,
            "solve": game.solve,
        }
        if hand:
            actions["evict"] = partial(game.evict, hand)
            actions["spill"] = partial(game.spill, hand)
            actions["split"] = partial(game.split, hand, *self._rows())
        self._refusal = ""
        try:
            if name.isdecimal():
                self._pick(f"{game.file[0]}{name}")
            elif name in actions:
                actions[name]()
            else:
                self._pick(name)
        except IllegalMoveError as error:
            self._refusal = str(error)
        self._draw()

    def _pick(self, name: str) -> None:
        """A range goes into the hand. A register is given to the range that is there."""
        ranges = {str(reg): reg for reg in self.game.position.ranges}
        if name in ranges:
            self.hand, self._stretch = ranges[name], None
        elif self.hand is None:
            raise IllegalMoveError("Choose a range first.")
        elif not name.startswith("%"):
            self.game.assign(self.hand, name)

    def _take_next(self, direction: int) -> None:
        if ranges := self.game.position.ranges:
            at = ranges.index(self.hand) + direction if self.hand else min(direction, 0)
            self._pick(str(ranges[at % len(ranges)]))

    def _rows(self) -> tuple[int, int]:
        """Until some are chosen, the rows where the range in hand starts."""
        if self._stretch or self.hand is None:
            return self._stretch or (0, 0)
        position = self.game.position
        interval = position.allocation.intervals[self.hand]
        row = rules.row_at(position.rows, interval.start) if interval.main else 0
        return row, row

    def _plan(self, value: str, is_first: bool) -> None:
        (first, last), row = self._rows(), int(value)
        self._stretch = (row, max(row, last)) if is_first else (min(row, first), row)

    def _moved(self) -> None:
        """After a move, the hand keeps a range that waits, or else takes the first that does."""
        position = self.game.position
        state = position, len(position.log)
        if state != self._state:
            self._state, self._stretch, self._refusal = state, None, ""
            if self.hand not in position.waiting:
                self.hand = next(iter(position.waiting), None)
            self._draw()

    def _draw(self) -> None:
        game = self.game
        board = board_of(game, self.hand, self._stretch)
        task, words = game.brief.task, board.frames[-1].sentence
        if self._refusal:
            kind, style, words = "illegal", "conflict", self._refusal
        elif game.verdict:
            kind, style, words = "done", "chosen" if game.score else "conflict", game.verdict
        elif game.moves:
            kind, style = f"move {len(game.moves)}", ""
        else:
            kind, style, words = "start", "", "Choose a range, and then what to do with it."
        board.frames[-1] = board.frames[-1]._replace(sentence=words, kind=kind)
        board.jumps[kind] = style
        solution = [Button("solve", "Play a solution", "Start again and play a solution")]
        folded = Group(game.brief.hint, solution) if game.brief.solution else None
        self.widget.show(Screen(board, task, self._controls(), folded, HELP))

    def _controls(self) -> list[Group]:
        position, hand = self.game.position, self.hand
        placed = position.allocation.register_map
        ranges = [
            Button(
                str(reg),
                f"{reg} {placed[reg].short}" if reg in placed else str(reg),
                f"Choose {reg}, which "
                + (f"is in {placed[reg].short}" if reg in placed else "waits"),
                style="muted" if reg in placed else "",
                pressed=reg is hand,
            )
            for reg in position.ranges
        ]
        rows = [f"{row}  {one_line(e.code, 44)}" for row, e in enumerate(position.rows)]
        first, last = self._rows()
        moved = bool(self.game.moves)
        moves: list[Button | Menu] = [
            Button("evict", "Evict", "Evict the range in hand", "e", enabled=hand in placed),
            Button("spill", "Spill", "Spill the range in hand", "p", enabled=bool(hand)),
            Button("split", "Split", "Split off the chosen rows", "s", enabled=bool(hand)),
            Menu("first", "from row", rows, first),
            Menu("last", "to row", rows, last),
            Button("fill", "First fit", "Give waiting ranges their first free registers", "f"),
            Button("undo", "Undo", "Undo the last move", "u", enabled=moved),
            Button("restart", "Restart", "Start again", enabled=moved),
        ]
        registers = [self._register(hand, each) for each in offered(position, hand)] if hand else []
        return [Group("Range", ranges), Group("Assign", registers), Group("Or", moves)]

    def _register(self, hand: VirtReg, register: PhysReg) -> Button:
        """A taken one can be pressed too, to hear what is in the way."""
        allocation, name = self.game.position.allocation, register.short
        if rules.blocker_of(allocation, hand, register):
            return Button(name, f"✗ {name}", f"Assign to {name}, which is taken", style="conflict")
        hint = " hint" * (register in allocation.order(hand).hints)
        return Button(
            name, f"{name}{hint}", f"Assign to {name}, a free{hint or ' register'}", style="chosen"
        )
