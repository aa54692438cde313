"""The code as it changes under a trace, and the axis that it shares with the live ranges."""

from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.ir.instruction import DEF, IMPLICIT, RENAMABLE, Instruction, RegOperand
from amdgpu_ra.result import Result
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event, Inserted, Removed, Replaced
from amdgpu_ra.views.stepper.panes import FOREVER, Line, Listing, Section
from amdgpu_ra.views.words import often

EDITS = (Inserted, Replaced, Removed)
_ALWAYS_READ = ("exec", "mode")


class Code:
    """Every instruction that ever existed has a position, so nothing moves when one is added."""

    def __init__(self, result: Result) -> None:
        self.positions = {entry: at for at, entry in enumerate(result.slots)}
        self.by_id = {e.id: at for e, at in self.positions.items() if e.id is not None}
        self.cfg = ControlFlow(result.before)
        self.tags: dict[str, list[tuple[int, int, str]]] = {}
        self.pane = Listing("Code", [], self.tags, width=7)
        self.current = {
            each.id: (each, 0, "") for each in result.before.instructions() if each.id in self.by_id
        }
        """Each instruction, with the frame that it came in and how."""
        self._rows = {id: str(row) for row, id in enumerate(self.current)}
        """Those of the input, as in its tables and pictures. New code has none."""
        self._names: dict[object, str] = {}
        self._lines: list[Line] = []
        self.sections: list[Section] = []
        starts = [self.positions[each] for each in result.slots.starts]
        for block, frequency in enumerate(result.frequencies):
            depth = self.cfg.loop_of[block].depth if block in self.cfg.loop_of else 0
            self.sections.append(Section(f"bb.{block}", starts[block], starts[block + 1], depth))
            note = f"loop depth {depth}, " * bool(depth) + f"executed {often(frequency)}"
            self._lines.append(Line(f"bb.{block}:  ; {note}", starts[block]))

    def x(self, slot: Slot) -> float:
        return self.positions[slot.entry] + (slot[0] & 3) / 4

    def apply(self, event: Event, now: int) -> None:
        assert isinstance(event, EDITS)
        id = event.instruction.id
        if id not in self.by_id:  # Debug instructions are not listed.
            return
        old = self.current.pop(id, None)
        if old and old[1] < now:
            self._retire(*old, now, isinstance(event, Removed))
        if not isinstance(event, Removed):
            is_new = old is None or old[1:] == (now, "added")
            change = "added" if is_new else "changed" if now else ""
            self.current[id] = event.instruction, now, change

    def finish(self) -> None:
        for each in self.current.values():
            self._retire(*each, FOREVER, False)
        self.pane.lines = sorted(self._lines, key=lambda line: line.key)

    def _retire(self, code: Instruction, since: int, change: str, until: int, gone: bool) -> None:
        text = " ; ".join(map(self._text, code.members)) if code.members else self._text(code)
        label = self._rows.get(code.id, "")
        self._lines.append(
            Line(f"  {text}", self.by_id[code.id], label, since, until, change, gone)
        )

    def _text(self, code: Instruction) -> str:
        """MIR without what hardly varies, and with physical registers as the chart names them."""
        results: list[str] = []
        inputs: list[str] = []
        for each in code.operands:
            if isinstance(each, str):
                inputs.append(each)
            elif each.flags & (DEF | IMPLICIT) == DEF and not inputs:
                results.append(self._operand(each, is_result=True))
            elif each.flags != IMPLICIT or each.reg.name not in _ALWAYS_READ:
                inputs.append(self._operand(each, is_result=False))
        left = f"{', '.join(results)} = " if results else ""
        return f"{left}{code.opcode.name} {', '.join(inputs)}"

    def _operand(self, operand: RegOperand, is_result: bool) -> str:
        reg = operand.reg
        key = reg, operand.flags, operand.sub, is_result
        if (text := self._names.get(key)) is None:
            text = operand.with_flags(drop=RENAMABLE).text(is_result)
            if isinstance(reg, PhysReg) and reg.short != reg.name:
                text = text.replace(str(reg), reg.short)
            self._names[key] = text
        return text
