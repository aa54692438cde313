"""Reads a function's body: its blocks, their edges and their instructions."""

import re
from collections.abc import Iterator

from amdgpu_ra.errors import MirError
from amdgpu_ra.ir.function import CERTAIN, Block, Function, LiveIns
from amdgpu_ra.ir.instruction import Instruction, VirtReg
from amdgpu_ra.ir.instruction_reader import InstructionReader, LineError, named_class
from amdgpu_ra.ir.other_formats import RIGHT_FILE
from amdgpu_ra.target.classes import RegClass
from amdgpu_ra.target.registers import find_register

MAX_INSTRUCTIONS = 500_000
MAX_LINE_LENGTH = 100_000

_MAX_NAME_LENGTH = 1000
_HEADER = re.compile(r"bb\.(\d{1,9})((?:\.[-\w.$]+)?(?:\s*\(.*\))?)\s*:")
_EDGE = re.compile(r"%bb\.(\d{1,9})(?:\.[-\w.$]+)?(?: *\((0x[0-9a-fA-F]{1,8}|0|[1-9]\d{0,9})\))?")
_LIVE_IN = re.compile(r"\$(\w+)(?::\s*(0x[0-9a-fA-F]+))?")
_CLASS_MENTION = re.compile(r"%(\w+)(?:\.\w+)?\s*:\s*(\w+)")
_BEFORE_COMMENT = re.compile(r'(?:[^";#]++|"[^"]*+")*+')


def require_within_limits(body: str, source: str, first_line: int) -> None:
    if body.count("\n") > MAX_INSTRUCTIONS:
        cause = f"the body has more than {MAX_INSTRUCTIONS:,} lines, which is the limit"
        raise MirError(source, first_line, cause)
    lengths = list(map(len, body.split("\n")))
    if (longest := max(lengths)) > MAX_LINE_LENGTH:
        cause = f"the line is longer than {MAX_LINE_LENGTH:,} characters"
        raise MirError(source, first_line + lengths.index(longest), cause)


class BodyReader:
    """Fills in the blocks and virtual registers of `fn` from the text of its body."""

    def __init__(self, fn: Function, text: str, first_line: int) -> None:
        self._fn = fn
        self._text = text
        self._first_line = self._line = first_line
        self._named: dict[str, VirtReg] = {}
        self._mentioned: dict[str, str] = {}
        self._scanned = False
        self._index_of: dict[int, int] = {}
        self._edges: dict[Block, list[tuple[int, int]]] = {}
        self._instructions = InstructionReader(fn.gpu, self.virtual)

    def declare(self, classes: dict[str, str]) -> None:
        """Take note of the classes in the `registers:` list."""
        self._mentioned |= classes

    def virtual(self, name: str, given: RegClass | None = None) -> tuple[VirtReg, RegClass]:
        """The register `%name`, numbered as LLVM does when it is first mentioned."""
        reg = self._named.get(name)
        if reg is None:
            if len(name) > _MAX_NAME_LENGTH:
                raise LineError(f"%{name[:60]}... is too long a name for a register")
            reg_class = named_class(self._mentioned[name]) if name in self._mentioned else given
            reg_class = reg_class or self._class_further_down(name)
            reg = self._named[name] = VirtReg(len(self._named), name, (1 << reg_class.units) - 1)
            self._fn.classes[reg] = reg_class
        known = self._fn.classes[reg]
        if given and given is not known:
            raise LineError(f"{reg} is a {given} here but a {known} elsewhere")
        return reg, known

    def _class_further_down(self, name: str) -> RegClass:
        if not self._scanned:
            self._scanned = True
            mentions = (pair for line in self._code() for pair in _CLASS_MENTION.findall(line[1]))
            self._mentioned = dict(mentions) | self._mentioned
        if name not in self._mentioned:
            raise LineError(f"%{name} has no class: write it once as `%{name}:vgpr_32 = ...`")
        return named_class(self._mentioned[name])

    def read(self) -> None:
        try:
            self._read_lines()
            self._link_blocks()
        except LineError as error:
            raise MirError(self._fn.source, self._line, str(error)) from None

    def _code(self) -> Iterator[tuple[int, str]]:
        """Numbered lines, without comments, indentation or blank ones."""
        for number, line in enumerate(self._text.split("\n"), self._first_line):
            if (";" in line or "#" in line) and (code := _BEFORE_COMMENT.match(line)):
                line = line if line.startswith('"', code.end()) else code[0]
            if line := line.strip():
                yield number, line

    def _read_lines(self) -> None:
        blocks, read = self._fn.blocks, self._instructions.read
        bundle: list[Instruction] | None = None
        for id, (number, line) in enumerate(self._code()):
            self._line = number
            if line.startswith("bb."):
                if bundle is not None:
                    break
                self._start_block(line)
                continue
            if not blocks:
                self._start_block("bb.0:")
            if line.startswith(("successors:", "liveins:")):
                self._read_list(blocks[-1], line)
            elif line == "}":
                if bundle is None:
                    raise LineError("this `}` closes no bundle")
                blocks[-1].instructions.append(Instruction.bundle(bundle))
                bundle = None
            elif bundle is not None:
                bundle.append(read(line, id, number))
            elif line[-1] == "{":
                bundle = [read(line[:-1].rstrip(), id, number)]
            else:
                blocks[-1].instructions.append(read(line, id, number))
        if bundle is not None:
            self._line = bundle[0].line
            raise LineError("this bundle has no closing `}`")
        if not blocks:
            raise LineError(f"{self._fn.name} has no instructions; make MIR with {RIGHT_FILE}")

    def _start_block(self, line: str) -> None:
        match = _HEADER.fullmatch(line)
        if match is None:
            raise LineError(f"a block starts with a line like `bb.1:`, not `{line[:60]}`")
        blocks = self._fn.blocks
        if self._index_of.setdefault(int(match[1]), len(blocks)) != len(blocks):
            raise LineError(f"there is already a block bb.{match[1]}")
        blocks.append(Block(len(blocks), match[2], line=self._line))

    def _read_list(self, block: Block, line: str) -> None:
        key, _, rest = line.partition(":")
        items = [item.strip() for item in rest.split(",")] if rest.strip() else []
        if key == "liveins":
            block.live_ins += _live_ins(items)
            return
        edges = self._edges.setdefault(block, [])
        for item in items:
            if (match := _EDGE.fullmatch(item)) is None:
                raise LineError(f"a successor looks like %bb.1 or %bb.1(0x40000000), not `{item}`")
            edges.append((int(match[1]), int(match[2] or "0", 0)))

    def _link_blocks(self) -> None:
        blocks = self._fn.blocks
        for block in blocks:
            self._line = block.line
            edges = [(self._block(target), weight) for target, weight in self._edges.get(block, ())]
            targets = self._renumber_targets(block)
            if block not in self._edges:
                code = [each for each in block.instructions if not each.opcode.is_debug]
                falls = block is not blocks[-1] and not (code and code[-1].has("barrier"))
                following = [block.index + 1] if falls else []
                edges = [(to, 0) for to in dict.fromkeys([*targets, *following])]
            total = sum(weight for _, weight in edges)
            for target, weight in edges:
                share, whole = (weight, total) if total else (1, len(edges))
                odds = (share * CERTAIN + whole // 2) // whole
                block.successors[target] = block.successors.get(target, 0) + odds
            for target in targets.keys() - block.successors.keys():
                self._line = targets[target]
                raise LineError("this branches to a block that `successors:` does not list")
        self._check_stack_objects()

    def _block(self, number: int) -> int:
        if number not in self._index_of:
            raise LineError(f"there is no block bb.{number}")
        return self._index_of[number]

    def _renumber_targets(self, block: Block) -> dict[int, int]:
        """Make operands name blocks by index. Gives each branch's target, with its line."""
        targets = {}
        for at, instruction in enumerate(block.instructions):
            if not instruction.opcode.is_terminator and instruction.opcode.name != "PHI":
                continue
            self._line = instruction.line
            if instruction.opcode.name == "PHI":
                _check_phi(instruction)
            operands = list(instruction.operands)
            for position, operand in enumerate(operands):
                if isinstance(operand, str) and (match := _EDGE.match(operand)):
                    operands[position] = f"%bb.{(target := self._block(int(match[1])))}"
                    if instruction.opcode.is_terminator:
                        targets[target] = instruction.line
            block.instructions[at] = instruction.with_operands(operands)
        return targets

    def _check_stack_objects(self) -> None:
        for missing in self._instructions.stack_objects - {each["id"] for each in self._fn.stack}:
            self._line = self._first_line + self._text.count(
                "\n", 0, self._text.find(f"%stack.{missing}")
            )
            raise LineError(f"%stack.{missing} is not in the function's `stack:` list")


def _check_phi(phi: Instruction) -> None:
    inputs, blocks = phi.operands[1::2], phi.operands[2::2]
    if (
        len(inputs) != len(blocks)
        or phi.regs != [phi.operands[0], *inputs]
        or not all(isinstance(each, str) and _EDGE.match(each) for each in blocks)
    ):
        raise LineError("a PHI looks like `%c:vgpr_32 = PHI %a, %bb.0, %b, %bb.1`")


def _live_ins(items: list[str]) -> LiveIns:
    found = []
    for item in items:
        match = _LIVE_IN.fullmatch(item)
        reg = find_register(match[1]) if match else None
        if match is None or reg is None:
            raise LineError(f"`{item[:60]}` is not a physical register such as $vgpr0")
        found.append((reg, int(match[2], 16) if match[2] else None))
    return tuple(found)
