"""A game: the moves so far, undo, and the verdict once every range has a register."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from amdgpu_ra.course.game.position import Position
from amdgpu_ra.course.game.rules import IllegalMoveError
from amdgpu_ra.course.game.score import Score
from amdgpu_ra.errors import Error, OutOfRegistersError
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.rebudget import with_budget
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc.spill.events import StoresHoisted
from amdgpu_ra.result import Result
from amdgpu_ra.verify.checker import find_faults
from amdgpu_ra.views.words import count, listed
lazy from amdgpu_ra.course.game.desk import Desk

MOST_ROWS = 200


class Brief(NamedTuple):
    """What makes a function a puzzle. Moves are written as for `Game.play`."""

    title: str
    task: str = "Give every range a register, at as little cost as you can."
    hint: str = ""
    solution: str = ""
    opening: str = ""
    """Moves that have been made already, and cannot be undone."""


class Game:
    """Shows as a widget in a notebook. The methods make the same moves as its controls."""

    def __init__(self, fn: Function, file: str, brief: Brief) -> None:
        self.fn, self.file, self.brief = fn, file, brief
        self.moves: list[str] = []
        self.watchers: list[Callable[[], None]] = []
        self.result: Result | None = None
        """The allocated function, once no range is waiting."""
        self.score: Score | None = None
        """Given only if the checker finds no fault."""
        self.verdict = ""
        self.position = self._replayed([])
        self._settle()

    def assign(self, reg: object, register: object) -> None:
        """Put a range in a register, such as `"v2"` or `"v[2:3]"`, or move it there."""
        self.play(f"assign {reg} {register}")

    def evict(self, reg: object) -> None:
        """Take a range out of its register."""
        self.play(f"evict {reg}")

    def split(self, reg: object, first: int, last: int) -> None:
        """Give the rows from `first` to `last`, as they are numbered now, a piece of their own."""
        self.play(f"split {reg} {first} {last}")

    def spill(self, reg: object) -> None:
        """Hand a range to the spiller, which recomputes it or else stores and reloads it."""
        self.play(f"spill {reg}")

    def fill(self) -> None:
        """Give each waiting range its first free register, in program order."""
        self.play("fill")

    def play(self, moves: str) -> None:
        """Such as `"spill %a; assign %b v0; fill"`. It stops at the first that is illegal."""
        try:
            for move in _separate(moves):
                self.position.play(move)
                self.moves.append(move)
        finally:
            self._settle()

    def undo(self) -> None:
        if not self.moves:
            raise IllegalMoveError("There is no move to undo.")
        self.moves.pop()
        self.position = self._replayed(self.moves)
        self._settle()

    def restart(self) -> None:
        self.moves.clear()
        self.position = self._replayed(self.moves)
        self._settle()

    def solve(self) -> None:
        """Start again and play the puzzle's own solution. Undo then walks back through it."""
        if not self.brief.solution:
            raise Error(f"{self.brief.title} is not a puzzle, so it has no solution to show.")
        self.restart()
        self.play(self.brief.solution)

    @cached_property
    def greedy(self) -> Score | None:
        """Greedy's score for the same function, unless it runs out of registers."""
        with suppress(OutOfRegistersError):
            return Score.of(allocate(self.fn), self.file)
        return None

    @cached_property
    def par(self) -> Score | None:
        """The score of the puzzle's own solution."""
        if not self.brief.solution:
            return None
        return Score.of(self._replayed(_separate(self.brief.solution)).finish(), self.file)

    def _replayed(self, moves: Sequence[str]) -> Position:
        """The allocator cannot take an edit back, so an earlier position is played afresh."""
        position = Position(self.fn, self.file)
        for move in (*_separate(self.brief.opening), *moves):
            position.play(move)
        return position

    def _settle(self) -> None:
        self.result, self.score, self.verdict = None, None, ""
        if not self.position.waiting:
            self.verdict = self._judge()
        for watcher in self.watchers:
            watcher()

    def _judge(self) -> str:
        try:
            self.result = result = self._replayed(self.moves).finish()
        except OutOfRegistersError as error:
            return f"A later run fails: {error}"
        if faults := find_faults(result.before, result.after):
            return f"The checker rejects this allocation. {faults[0]}"
        self.score = Score.of(result, self.file)
        words = ["The checker accepts it."]
        if result.trace.of(StoresHoisted):
            words.append("Stores were merged or hoisted afterwards, as greedy's are.")
        if self.greedy is None or self.score < self.greedy:
            words.append("You beat greedy!")
        else:
            words.append(
                "You match greedy." if self.score == self.greedy else "Greedy does better."
            )
        if self.par and self.par < self.score <= (self.greedy or self.score):
            words.append("There is a better answer still.")
        return " ".join(words)

    def __repr__(self) -> str:
        waiting = self.position.waiting
        state = self.verdict or f"Waiting: {listed(waiting, 12)}."
        lines = [f"{self.brief.title}: {self.brief.task}"]
        lines.append(f"  {count(len(self.moves), 'move')}. {state}")
        for player, score in (("you", self.score), ("greedy", self.greedy)):
            if score:
                lines.append(
                    f"  {player:<7} stores and reloads {score.spills:g}, copies and "
                    f"recomputations {score.copies:g}, {self.file.upper()}s {score.registers}"
                )
        return "\n".join(lines)

    @cached_property
    def desk(self) -> Desk:
        """The widget, and the range that is in hand there."""
        return Desk(self)

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        return self.desk.widget.bundle(repr(self), **kwargs)


def _separate(moves: str) -> list[str]:
    return [move.strip() for move in moves.replace("\n", ";").split(";") if move.strip()]


def play(
    fn: Function, *, vgprs: int | None = None, sgprs: int | None = None, file: str = "vgpr"
) -> Game:
    """Allocate a small function's VGPRs by hand, or with `file="sgpr"` its SGPRs."""
    if not isinstance(fn, Function):
        raise Error(f"play takes a function from ra.load or ra.parse, not a {type(fn).__name__}.")
    if file not in ("vgpr", "sgpr"):
        raise Error(f"file={file!r} cannot be played. Choose 'vgpr' or 'sgpr'.")
    if (rows := sum(not each.opcode.is_debug for each in fn.instructions())) > MOST_ROWS:
        raise Error(f"{fn.name} has {rows:,} instructions, and a game takes {MOST_ROWS} at most.")
    return Game(with_budget(fn, vgprs, sgprs), file, Brief(f"{fn.name} for {fn.gpu}"))
