"""Takes one wave through a function's blocks."""

from collections.abc import Collection, Iterator
from functools import cache

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.verify.simulator import accesses, moves, scalar, vector
from amdgpu_ra.verify.simulator.run import Step, record
from amdgpu_ra.verify.simulator.values import Fault, SimulationError
from amdgpu_ra.verify.simulator.wave import SCC, Action, Wave, plain

_ENDS = ("S_ENDPGM", "SI_RETURN", "SI_RETURN_TO_EPILOG", "S_SETPC_B64_return")
_BARRIERS = ("S_BARRIER", "S_BARRIER_WAIT")
# The register that a branch tests, and whether it is taken when that is not zero.
_BRANCHES = {
    "S_CBRANCH_SCC0": ("scc", False),
    "S_CBRANCH_SCC1": ("scc", True),
    "S_CBRANCH_VCCZ": ("vcc", False),
    "S_CBRANCH_VCCNZ": ("vcc", True),
    "S_CBRANCH_EXECZ": ("exec", False),
    "S_CBRANCH_EXECNZ": ("exec", True),
    "SI_WATERFALL_LOOP": ("exec", True),
}
_CONTROL = frozenset([*_ENDS, *_BARRIERS, *_BRANCHES, "S_BRANCH"])


@cache
def _action(name: str) -> Action | None:
    return moves.find(name) or accesses.find(name) or scalar.find(name) or vector.find(name)


def supports(opcode: str) -> bool:
    """Whether the simulator knows what this opcode does."""
    return opcode in _CONTROL or _action(opcode) is not None


class Program:
    """A function with its bundles opened, and what all the waves that run it share."""

    def __init__(
        self, fn: Function, xnack: bool | Collection[int], max_steps: int, history: bool
    ) -> None:
        self.fn, self.max_steps = fn, max_steps
        self.blocks = [
            [part for each in block.instructions for part in each.parts if not part.opcode.is_debug]
            for block in fn.blocks
        ]
        self.restarts = [_restarts(block, xnack) if xnack else {} for block in self.blocks]
        self.history: list[Step] | None = [] if history else None
        self.steps = 0

    def run(self, wave: Wave) -> Iterator[None]:
        """Pauses at each barrier."""
        block = at = steps = 0
        faulted: set[int] = set()
        replay_until = -1
        while block < len(self.blocks):
            if at == len(self.blocks[block]):
                if not self.fn.blocks[block].successors:
                    return
                block, at = block + 1, 0
                continue
            code, name = self.blocks[block][at], self.blocks[block][at].opcode.name
            if at in self.restarts[block] and at not in faulted:
                faulted.add(at)
                self._record(wave, block, code, None, "fault")
                replay_until, at = at, self.restarts[block][at]
                continue
            steps += 1
            target = self._step(wave, block, at, steps, replaying=at <= replay_until)
            if not code.has("load") or at + 1 == len(self.blocks[block]):
                faulted.clear()
            if at >= replay_until:
                replay_until = -1
            if name in _ENDS:
                wave.outputs = code.regs
                return
            if name in _BARRIERS:
                yield
            block, at = (block, at + 1) if target is None else (target, 0)

    def _step(self, wave: Wave, block: int, at: int, steps: int, replaying: bool) -> int | None:
        """Gives the block that it branches to."""
        code, target = self.blocks[block][at], None
        before = wave.scalar(wave.exec_operand)[0] if self.history is not None else None
        wave.written.clear()
        wave.stored.clear()
        self.steps += 1
        try:
            if steps > self.max_steps:
                raise Fault(
                    f"still running after {self.max_steps:,} instructions. "
                    "If the loop does end, raise max_steps"
                )
            if code.opcode.name in _CONTROL:
                target = self._branch(wave, code)
            elif action := _action(code.opcode.name):
                action(wave, code)
            else:
                raise Fault(f"the simulator does not know what {code.opcode} does")
        except Fault as fault:
            self._record(wave, block, code, before, "error")
            raise self._error(wave, block, at, fault, replaying) from None
        self._record(wave, block, code, before, "replay" if replaying else "run")
        return target

    def _branch(self, wave: Wave, code: Instruction) -> int | None:
        name = code.opcode.name
        if name in _BRANCHES:
            tested, if_nonzero = _BRANCHES[name]
            operand = {"scc": SCC, "vcc": wave.vcc_operand, "exec": wave.exec_operand}[tested]
            bits, unknown = wave.scalar(operand)
            if unknown and not bits:
                raise Fault(f"the branch depends on {plain(operand)}, which is undefined")
            if bool(bits) != if_nonzero:
                return None
        elif name != "S_BRANCH":
            return None
        target = str(code.operands[0])
        if not target.startswith("%bb."):
            raise Fault(f"`{target}` is not a block")
        return int(target.split(".")[1])

    def _record(
        self, wave: Wave, block: int, code: Instruction, before: int | None, kind: str
    ) -> None:
        if self.history is not None:
            self.history.append(record(wave, block, code, before, kind))

    def _error(
        self, wave: Wave, block: int, at: int, fault: Fault, replaying: bool
    ) -> SimulationError:
        code = self.blocks[block]
        # What a pass inserted has no line, so take the nearest one above it.
        lines = (each.line for each in reversed(code[: at + 1]) if each.line)
        text = code[at].text().partition(" ::")[0]
        when = ", replayed after an XNACK fault" if replaying else ""
        cause = f"{fault}.\n  in wave {wave.number}, bb.{block}{when}: {text}"
        return SimulationError(self.fn.source, next(lines, self.fn.blocks[block].line), cause)


def _restarts(block: list[Instruction], xnack: bool | Collection[int]) -> dict[int, int]:
    """The position of each load that faults, with that of the first load of its soft clause."""
    kinds = [*map(_clause_kind, block), None]
    restarts, first = {}, 0
    for at, code in enumerate(block):
        if kinds[at] != kinds[first]:
            first = at
        is_last = kinds[at + 1] != kinds[at] and at > first
        if kinds[at] and (is_last if isinstance(xnack, bool) else code.id in xnack):
            restarts[at] = first
    return restarts


def _clause_kind(code: Instruction) -> str | None:
    traits = code.opcode.traits
    if "load" not in traits or "store" in traits:
        return None
    return "scalar" if "smem" in traits else "vector" if traits & {"flat", "mubuf"} else None
