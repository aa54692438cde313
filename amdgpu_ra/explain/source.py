"""What debug information says about a function: where instructions came from, and values' names."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction, VirtReg

_NODE = re.compile(r"^[ \t]*(!\d+) = (?:distinct )?(!DI\w+\(.*)$", re.M)
_FIELD = re.compile(r'(\w+): ("[^"]*"|!?\d+)')
_LOCATION = re.compile(r"debug-location (!\d+|!DILocation\([^)]*\))")
_DEEPEST = 200
"""Inlining goes no deeper than this, unless the metadata runs in a circle."""


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"line {self.line}"


class DebugInfo:
    def __init__(self, fn: Function) -> None:
        self._nodes = dict(_NODE.findall(fn.module))
        self._places: dict[str, Place | None] = {}
        self.names: dict[VirtReg, dict[str, None]] = {}
        """The source variables that each register holds at some point."""
        for instruction in fn.instructions() if self._nodes else ():
            if instruction.opcode.is_debug:
                self._note_name(instruction)

    def _fields(self, node: str) -> dict[str, str]:
        text = self._nodes.get(node, node)
        return {key: value.strip('"') for key, value in _FIELD.findall(text)}

    def _note_name(self, instruction: Instruction) -> None:
        for operand in instruction.operands:
            if self._nodes.get(str(operand), "").startswith("!DILocalVariable"):
                name = self._fields(str(operand)).get("name")
                for reg in (each.reg for each in instruction.regs):
                    if name and isinstance(reg, VirtReg):
                        self.names.setdefault(reg, {})[name] = None

    def place(self, instruction: Instruction) -> Place | None:
        """Its line in the function's own file: code inlined from a header goes by the call."""
        found = _LOCATION.search(instruction.parts[-1].tail)
        if found is None:
            return None
        if found[1] not in self._places:
            chain = self._inlining(found[1])
            own = (each for each in chain if each.line and each.file == chain[-1].file)
            self._places[found[1]] = next(own, None)
        return self._places[found[1]]

    def _inlining(self, node: str) -> list[Place]:
        """A location, then the call that it was inlined at, and so on outwards."""
        chain: list[Place] = []
        while len(chain) < _DEEPEST and "scope" in (location := self._fields(node)):
            file = self._fields(self._fields(location["scope"]).get("file", ""))
            name = PurePosixPath(file.get("filename", "")).name
            line = location.get("line", "0")
            from_stdin = name in ("-", "<stdin>")
            chain.append(Place("" if from_stdin else name, int(line) if line.isdecimal() else 0))
            node = location.get("inlinedAt", "")
        # clang wraps an OpenCL kernel in a stub on its first line, which says nothing.
        return chain[:1] if chain and not chain[0].line else chain
