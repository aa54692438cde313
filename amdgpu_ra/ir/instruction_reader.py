"""Reads one line of MIR into an instruction, and checks it against its opcode."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from amdgpu_ra.ir.instruction import (
    DEF,
    EARLY_CLOBBER,
    FLAG_WORDS,
    IMPLICIT,
    TIED,
    Instruction,
    Operand,
    RegOperand,
    VirtReg,
)
from amdgpu_ra.ir.llc_quirks import with_overlap
from amdgpu_ra.ir.other_formats import RIGHT_FILE
from amdgpu_ra.target.classes import RegClass, find_class
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.opcodes import Opcode, find_opcode, similar_opcode
from amdgpu_ra.target.registers import PhysReg, find_register, preserved_by, register, subreg

_WORDS = {**FLAG_WORDS, "def": DEF, "implicit": IMPLICIT, "implicit-def": IMPLICIT | DEF}
_HEAD = re.compile(
    r"(?:([^=\"&]*+)=\s*+)?"
    r"((?:(?:frame-setup|frame-destroy|nnan|ninf|nsz|arcp|contract|afn|reassoc|nuw|nsw|nusw|exact"
    r"|nneg|disjoint|samesign|inbounds|nofpexcept|unpredictable|noconvergent)\s+)*)(\w+)(?:\s+|$)"
)
_TAIL = re.compile(
    r"(?:debug-location|debug-instr-number|(?:pre|post)-instr-symbol|heap-alloc-marker|pcsections"
    r"|mmra|cfi-type|deactivation-symbol)\s"
)
_REGISTER = re.compile(
    r"((?:[a-z-]+\s+)*)(?:\$(\w+)|%(\w+))(?:\.(\w+))?(?:\s*:\s*(\w+))?\s*(\([^()]*\))?"
)
_NOT_A_REGISTER = re.compile(
    r"(?:target-flags\([^)]*\)\s*)?(?:-?\d+(?:\s*/\*.*\*/)?$|(?:[a-z-]+ )*\$noreg$|_$|[@&!<.]."
    r"|%(?:bb|stack|fixed-stack|const|jump-table|subreg|ir-block)\."
    r"|(?:i\d+|half|bfloat|float|double) "
    r"|(?:intrinsic|blockaddress|target-index|CustomRegMask|dbg-instr-ref|\w+pred|lanemask)\()"
)
_COMMENT = re.compile(r"/\*[^*]*+\*/")
_TIE = re.compile(r"\(tied-def [0-9]{1,6}\)")
_VCC, _VCC_LO = register("vcc"), register("vcc_lo")
_KIND_OF_FILE = {"vcc": "sgpr", "ttmp": "sgpr", "special": "sgpr"}

GENERIC_CLASSES = ("_", "sgpr", "vgpr", "agpr", "vcc")
"""What GlobalISel's registers have in place of a class, until instructions are selected."""
_GENERIC = f"GlobalISel's early MIR cannot be read; make a later file with {RIGHT_FILE}"

WATERFALL_TRAITS = frozenset(("mubuf", "mtbuf", "mimg", "vimage", "vsample"))
"""These opcodes may have a scalar operand in vector registers, until the waterfall pass has run."""


class LineError(Exception):
    """Something is wrong with the line being read. The caller knows which line that is."""


@dataclass(frozen=True, slots=True)
class _Repair:
    """What an operand list of some form lacks."""

    flags: tuple[tuple[int, int], ...]
    """Positions, with the flags that the opcode implies for them."""
    implicit: tuple[RegOperand, ...]
    surplus: int


class InstructionReader:
    """Reads the instructions of one function. Equal operand texts give one shared operand."""

    def __init__(
        self, gpu: Gpu, virtual: Callable[[str, RegClass | None], tuple[VirtReg, RegClass]]
    ) -> None:
        self._gpu = gpu
        self._virtual = virtual
        self._known: tuple[dict[str, Operand], dict[str, Operand]] = {}, {}
        self._forms: dict[Operand, int] = {}
        self._form_numbers: dict[object, int] = {}
        self._classes: dict[RegOperand, RegClass] = {}
        self._repairs: dict[object, _Repair | None] = {}
        self.stack_objects: set[str] = set()

    def read(self, text: str, id: int, line: int) -> Instruction:
        head = _HEAD.match(text)
        if head is None:
            raise LineError(f"expected `%result:class = OPCODE inputs`, found `{text[:60]}`")
        results, flags, name = head.groups()
        opcode = find_opcode(name)
        if opcode is None or name.startswith("G_"):
            raise LineError(_why_unknown(name))
        inputs, tail = _cut_tail(text[head.end() :])
        operands = self._operands(results, True) if results else []
        if inputs:
            is_directive = name == "CFI_INSTRUCTION"
            operands += self._directive(inputs) if is_directive else self._operands(inputs, False)
        if results and "implicit" in results:
            operands.sort(key=lambda each: not isinstance(each, str) and each.flags & IMPLICIT != 0)

        form = (opcode, *map(self._forms.__getitem__, operands))
        if form not in self._repairs:
            self._repairs[form] = self._check(opcode, operands)
        if repair := self._repairs[form]:
            del operands[opcode.operand_count : opcode.operand_count + repair.surplus]
            for at, implied in repair.flags:
                if isinstance(operand := operands[at], RegOperand):
                    operands[at] = operand.with_flags(implied)
            operands += repair.implicit
        instruction = Instruction(id, opcode, operands, flags, tail, line)
        return (
            with_overlap(instruction) if opcode.early_clobbers and "undef " in text else instruction
        )

    def _operands(self, text: str, are_results: bool) -> list[Operand]:
        known = self._known[are_results]
        pieces = _split_nested(text) if "(" in text or '"' in text else text.split(",")
        return [known.get(piece) or self._learn(piece, are_results) for piece in pieces]

    def _directive(self, text: str) -> list[Operand]:
        """It describes the frame for a debugger, and does not touch the registers that it names."""
        self._forms[text] = -1
        return [text]

    def _learn(self, piece: str, is_result: bool) -> Operand:
        text = piece.strip()
        if "/*" in text and not _NOT_A_REGISTER.match(text):
            text = _COMMENT.sub("", text).strip()
        operand: Operand
        if not is_result and (_NOT_A_REGISTER.match(text) or preserved_by(text) is not None):
            operand, form = text, (text == "0", preserved_by(text) is None)
            if text.startswith("%stack."):
                self.stack_objects.add(text.split(".")[1].split()[0])
            self._forms[operand] = self._form_numbers.setdefault(form, len(self._form_numbers))
        else:
            operand = self._register(text, is_result)
            shape = self._classes.get(operand, operand.reg), operand.sub, operand.flags & 3
            shaped = (*shape, operand.suffix)
            self._forms[operand] = self._form_numbers.setdefault(shaped, len(self._form_numbers))
        self._known[is_result][piece] = operand
        return operand

    def _register(self, text: str, is_result: bool) -> RegOperand:
        match = _REGISTER.fullmatch(text)
        if match is None:
            raise LineError(_why_unreadable(text))
        words, physical, virtual, sub_name, class_name, suffix = match.groups("")
        if suffix.startswith("(tied") and not _TIE.fullmatch(suffix):
            raise LineError(f"a tie looks like `(tied-def 3)`, not `{suffix[:60]}`")
        flags = DEF if is_result else 0
        for word in words.split():
            if word not in _WORDS:
                raise LineError(f"unknown flag `{word}` in `{text}`")
            flags |= _WORDS[word]
        sub = subreg(sub_name) if sub_name else None
        if sub_name and not sub:
            raise LineError(f"unknown subregister .{sub_name}; they look like .sub0 or .sub2_sub3")
        if physical:
            found = find_register(physical)
            if found is None:
                raise LineError(f"unknown register ${physical}")
            if sub or class_name:
                raise LineError(f"${physical} is physical, so it takes no class or subregister")
            if found is _VCC and flags & IMPLICIT and self._gpu.wave_size == 32:
                found = _VCC_LO
            return RegOperand(found, flags, None, suffix)
        reg, reg_class = self._virtual(virtual, named_class(class_name) if class_name else None)
        if sub and sub.lanes & ~reg.lanes:
            raise LineError(f"{reg} is a {reg_class}, {reg.width} wide, and has no .{sub}")
        operand = RegOperand(reg, flags, sub, suffix)
        self._classes[operand] = reg_class
        return operand

    def _check(self, opcode: Opcode, operands: list[Operand]) -> _Repair | None:
        explicit = [each for each in operands if isinstance(each, str) or not each.flags & IMPLICIT]
        extra = [] if "variadic" in opcode.traits else explicit[opcode.operand_count :]
        extra = [each for each in extra if preserved_by(str(each)) is None]  # Any may have a mask.
        # Older releases had more cache-policy immediates.
        surplus = len(extra) if all(each == "0" for each in extra) else 0
        if len(explicit) < opcode.operand_count or (extra and not surplus and not _is_call(opcode)):
            raise LineError(
                f"{opcode} takes {opcode.operand_count} operands, results included and implicit "
                f"ones aside, but has {len(explicit)}"
            )
        for at, operand in enumerate(operands[: opcode.operand_count]):
            self._check_operand(opcode, at, operand)

        flags = [(at, EARLY_CLOBBER) for at in opcode.early_clobbers]
        for result, use in Instruction(0, opcode, operands).ties():
            if not 0 <= result < len(operands):
                raise LineError(f"tied-def {result} names no operand")
            flags += [(result, TIED), (use, TIED)]
        implicit = () if _is_call(opcode) else self._missing_implicit(opcode, operands)
        return _Repair(tuple(flags), implicit, surplus) if flags or implicit or surplus else None

    def _check_operand(self, opcode: Opcode, at: int, operand: Operand) -> None:
        is_result = isinstance(operand, RegOperand) and operand.flags & (DEF | IMPLICIT) == DEF
        if is_result != (at < opcode.result_count) and "variadic" not in opcode.traits:
            results = "1 result" if opcode.result_count == 1 else f"{opcode.result_count} results"
            raise LineError(f"{opcode} has {results} before the `=`")
        needed = opcode.operand_class(at, self._gpu)
        if isinstance(operand, str):
            if opcode.is_copy:
                raise LineError(
                    "COPY takes a register; use V_MOV_B32_e32 or S_MOV_B32 for a number"
                )
            return
        if needed is None:
            return
        if isinstance(operand.reg, PhysReg):
            if operand.reg.file == "special":
                return
            kind = _KIND_OF_FILE.get(operand.reg.file, operand.reg.file)
        else:
            kind = self._classes[operand].kind
        fits = needed.kind in (kind, "mixed") or (needed.kind == "av" and kind != "sgpr")
        fits |= needed.kind == "sgpr" and bool(opcode.traits & WATERFALL_TRAITS)
        if needed.name.startswith("vs_16") and kind == "sgpr" and operand.lanes.bit_count() == 2:
            return  # A 16-bit instruction takes a whole SGPR, and uses its low half.
        if not fits or operand.lanes.bit_count() != needed.units:
            bits = 16 * operand.lanes.bit_count()
            raise LineError(
                f"operand {at} of {opcode} must be a {needed}, but {operand} is "
                f"{bits} bits of {kind.upper()}"
            )

    def _missing_implicit(self, opcode: Opcode, operands: list[Operand]) -> tuple[RegOperand, ...]:
        """Typed MIR may leave out `implicit $exec` and the like."""
        missing = []
        for flags, regs in (
            (IMPLICIT | DEF, opcode.implicit_defs),
            (IMPLICIT, opcode.implicit_uses),
        ):
            present = [
                each.reg
                for each in operands
                if isinstance(each, RegOperand) and each.flags & (IMPLICIT | DEF) == flags
            ]
            for reg in regs:
                wanted = _VCC_LO if reg is _VCC and self._gpu.wave_size == 32 else reg
                if wanted not in present:
                    missing.append(RegOperand(wanted, flags))
        return tuple(missing)


def named_class(name: str) -> RegClass:
    found = find_class(name)
    if found is None or not found.allocatable:
        hint = f". {_GENERIC}" if name in GENERIC_CLASSES else ""
        raise LineError(
            f"{name} is not a register class that can be allocated; common ones are vgpr_32, "
            f"vreg_64, vreg_128, sreg_32, sreg_64 and sgpr_128{hint}"
        )
    return found


def _is_call(opcode: Opcode) -> bool:
    return "call" in opcode.traits


def _cut_tail(text: str) -> tuple[str, str]:
    """Part the operands from the debug location and memory operands that follow them."""
    after = text.find('"', 2) + 1 if text.startswith('&"') else 0
    memory = text.find("::", after)
    if memory < 0:
        inputs, tail = text, ""
    else:
        inputs, tail = text[:memory].rstrip(), f" {text[memory:]}"
    if ("!" in inputs or "-i" in inputs) and (match := _TAIL.search(inputs, after)):
        return inputs[: match.start()].rstrip(", "), f", {inputs[match.start() :]}{tail}"
    return inputs, tail


def _split_nested(text: str) -> list[str]:
    """Split at the commas that are outside quotes and parentheses."""
    pieces, start, depth = [], 0, 0
    for match in re.finditer(r'"[^"]*"|[(),]', text):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if match[0] == "," and depth == 0:
            pieces.append(text[start : match.start()])
            start = match.end()
    return [*pieces, text[start:]]


def _why_unknown(name: str) -> str:
    if name.startswith("G_"):
        return f"{name[:60]} is a generic opcode. {_GENERIC}"
    if guess := similar_opcode(name):
        return f"unknown opcode {name[:60]}. Did you mean {guess}?"
    return f"unknown opcode {name[:60]}. Only the AMDGPU opcodes of LLVM 22 are known"


def _why_unreadable(text: str) -> str:
    if not text:
        return "an operand is missing: there is a comma too many"
    if re.fullmatch(r"-?\d*\.\d+|0x[0-9a-fA-F]+", text):
        return f"MIR writes numbers as decimal integers, floats by their bits, so not `{text}`"
    return f"cannot read the operand `{text[:60]}`; is a comma, % or $ missing?"
