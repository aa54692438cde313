"""Random kernels that are valid, always end, and store all that they compute.

`generate(seed)` is a plain function, so that it also runs in bulk; `cases()` is the same as a
hypothesis strategy. Control flow has the shapes that LLVM gives it before allocation. Each lane
owns `LANE_BYTES` of memory, and scalar loads read a table after them that nothing writes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

import numpy as np
from hypothesis import strategies

import amdgpu_ra as ra

GPUS = ("gfx906", "gfx90a", "gfx1030", "gfx1100")
LANE_BYTES = 1024
TABLE = 64 * LANE_BYTES

_EXEC = "implicit $exec"
_SCC = "implicit-def dead $scc"
_MAX_DEPTH = 3
_FIRST_MEMORY = np.frombuffer(Random(0).randbytes(TABLE + 256), np.uint32)


@dataclass(frozen=True)
class Case:
    mcpu: str
    vgprs: int
    sgprs: int
    max_carriers: int | None
    body: str

    def function(self) -> ra.Function:
        agprs = 0 if self.mcpu == "gfx90a" and self.vgprs % 4 == 0 else None
        return ra.with_budget(ra.parse(self.body, self.mcpu), self.vgprs, self.sgprs, agprs)

    def allocate(self) -> ra.Result:
        return ra.allocate(self.function(), max_carriers=self.max_carriers)


def generate(seed: int | Random, size: int = 20) -> Case:
    """A kernel of about `size` statements, and a budget that is tight for it."""
    random = seed if isinstance(seed, Random) else Random(seed)
    mcpu = random.choice(GPUS)
    vgprs, sgprs = random.choice((12, 12, 13, 14, 16)), random.choice((20, 20, 22, 24))
    carriers = random.choice((None, None, None, 0))
    return Case(mcpu, vgprs, sgprs, carriers, _Writer(random, mcpu).kernel(size))


def cases() -> strategies.SearchStrategy[Case]:
    """Shrinks towards fewer statements, and towards the first choice at every turn."""
    randoms = strategies.randoms(use_true_random=False)
    return strategies.builds(generate, randoms, strategies.integers(1, 20))


def final_memory(fn: ra.Function) -> bytes:
    """Memory after one wave has run the kernel. It starts out the same every time."""
    return bytes(ra.simulate(fn, memory=_FIRST_MEMORY, max_steps=20_000).memory.tobytes())


@dataclass(eq=False)
class _Variable:
    name: str
    vector: bool
    width: int
    defined: set[int] = field(default_factory=set)
    """The words that have a value on every path to here."""

    def part(self, first: int, count: int = 1) -> str:
        words = "_".join(f"sub{word}" for word in range(first, first + count))
        return self.name if count == self.width else f"{self.name}.{words}"

    def runs(self, count: int) -> list[int]:
        """The aligned starts of `count` words that all have values."""
        starts = range(0, self.width - count + 1, 1 << (count - 1).bit_length())
        return [at for at in starts if self.defined >= set(range(at, at + count))]


class _Writer:
    def __init__(self, random: Random, mcpu: str) -> None:
        self.random, self.gpu = random, ra.gpu(mcpu)
        self.bits = self.gpu.wave_size
        self.exec = "$exec" if self.bits == 64 else "$exec_lo"
        self.mask_class = "sreg_64_xexec" if self.bits == 64 else "sreg_32_xm0_xexec"
        self.scalar_share = random.choice((0.2, 0.5, 0.7))
        self.lines: list[str] = []
        self.scopes: list[list[_Variable]] = []
        self.labels: dict[str, str] = {}
        self.names = self.stored = self.left = 0

    def kernel(self, size: int) -> str:
        self.left = size
        self.start(self.label())
        self.emit("%id:vgpr_32 = COPY $vgpr0")
        self.emit(f"%lane:vgpr_32 = V_LSHLREV_B32_e32 {LANE_BYTES.bit_length() - 1}, %id, {_EXEC}")
        self.emit("%base:sreg_64_xexec_xnull = S_MOV_B64 0")
        self.emit(f"%table:sgpr_64 = S_MOV_B64 {TABLE}")
        with self.scope():
            for vector in (True, False, *(self.is_vector() for _ in range(size // 4))):
                self.load(vector)
            while self.left > 0:
                self.statement()
        self.emit("S_ENDPGM 0")
        return "\n".join(self.lines).format(**self.labels) + "\n"

    # Text, names and scopes

    def emit(self, line: str) -> None:
        self.lines.append(f"  {line}")

    def name(self) -> str:
        self.names += 1
        return f"%{self.names}"

    def label(self) -> str:
        """Stands for a block's number, which is known only once the block starts."""
        return f"{{b{self.name()[1:]}}}"

    def start(self, label: str) -> None:
        self.labels[label[1:-1]] = f"bb.{len(self.labels)}"
        self.lines.append(f"{label}:")

    def temporary(self, reg_class: str, text: str) -> str:
        name = self.name()
        self.emit(f"{name}:{reg_class} = {text}")
        return name

    def class_of(self, vector: bool, width: int) -> str:
        if not vector:
            return {1: "sreg_32_xm0_xexec", 2: "sreg_64_xexec"}.get(width, f"sgpr_{32 * width}")
        return f"vreg_{32 * width}{'_align2' * self.gpu.unified_file}" if width > 1 else "vgpr_32"

    def define(self, vector: bool, width: int, text: str, flag: str = "") -> _Variable:
        new = _Variable(self.name(), vector, width, set(range(width)))
        self.emit(f"{flag}{new.name}:{self.class_of(vector, width)} = {text}")
        self.scopes[-1].append(new)
        return new

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Code that may not run. What it defines is stored at its end, and then forgotten."""
        outside = {each: set(each.defined) for scope in self.scopes for each in scope}
        self.scopes.append([])
        yield
        for variable in self.random.sample(self.scopes[-1], len(self.scopes[-1])):
            self.store(variable)
        self.scopes.pop()
        for variable, defined in outside.items():
            variable.defined = defined

    def is_vector(self) -> bool:
        return self.random.random() >= self.scalar_share

    def variables(self, vector: bool) -> list[_Variable]:
        return [each for scope in self.scopes for each in scope if each.vector == vector]

    def read(self, vector: bool, count: int = 1) -> str | None:
        options = [(each, at) for each in self.variables(vector) for at in each.runs(count)]
        if not options:
            return None
        variable, at = self.random.choice(options)
        return variable.part(at, count)

    def word(self, vector: bool) -> str:
        return self.read(vector) or ("%id" if vector else "%table.sub0")

    def expression(self, vector: bool, last: str | None = None) -> str:
        choice, last = self.random.choice, last or self.word(vector)
        first = choice((self.word(vector), self.word(False), str(self.random.randint(1, 64))))
        if vector:
            name = choice(("V_ADD_U32_e32", "V_SUB_U32_e32", "V_XOR_B32_e32", "V_MUL_LO_U32_e64"))
            return f"{name} {first}, {last}, {_EXEC}"
        name = choice(("S_ADD_I32", "S_XOR_B32", "S_MUL_I32"))
        return f"{name} {first}, {last}" + f", {_SCC}" * (name != "S_MUL_I32")

    def literal(self, vector: bool) -> str:
        value = self.random.randint(-9, 999)
        return f"V_MOV_B32_e32 {value}, {_EXEC}" if vector else f"S_MOV_B32 {value}"

    # Straight-line statements

    def statement(self) -> None:
        self.left -= 1
        plain = [self.compute, self.constant, self.load, self.update, self.update, self.copy]
        plain += [self.build_tuple, self.write_part, self.tie, self.clobber_early, self.select]
        plain += [self.retire]
        if len(self.scopes) <= _MAX_DEPTH and self.random.random() > 0.85:
            self.random.choice((self.branch, self.loop))(self.random.random() > 0.3)
        else:
            self.random.choice(plain)(self.is_vector())

    def compute(self, vector: bool) -> None:
        self.define(vector, 1, self.expression(vector))

    def constant(self, vector: bool) -> None:
        self.define(vector, 1, self.literal(vector))

    def load(self, vector: bool) -> None:
        width = self.random.choice((1, 2, 3, 4) if vector else (1, 2, 4, 4, 8))
        name, offset = "DWORD" + f"X{width}" * (width > 1), 4 * self.random.randrange(32)
        if vector:
            text = f"GLOBAL_LOAD_{name}_SADDR %base, %lane, {offset}, 0, {_EXEC}"
            self.define(True, width, f"{text} :: (load (s{32 * width}), addrspace 1)")
            return
        kind = self.random.choice(("", "dereferenceable invariant "))
        text = f"S_LOAD_{name}_IMM %table, {offset}, 0"
        self.define(False, width, f"{text} :: ({kind}load (s{32 * width}), addrspace 4)")

    def update(self, vector: bool) -> None:
        if word := self.read(vector):
            self.emit(f"{word} = {self.expression(vector, word)}")

    def copy(self, vector: bool) -> None:
        """Of a whole tuple even if it has undefined words, or of a part."""
        sources = [each for each in self.variables(vector) if each.width <= 4]
        if sources and self.random.random() < 0.5:
            source = self.random.choice(sources)
            self.define(vector, source.width, f"COPY {source.name}").defined = set(source.defined)
            return
        width = self.random.choice((1, 2, 4))
        if part := self.read(vector and self.is_vector(), width):
            self.define(vector, width, f"COPY {part}")

    def build_tuple(self, vector: bool) -> None:
        width = self.random.choice((2, 3, 4) if vector else (2, 4))
        new = _Variable(self.name(), vector, width)
        for word in self.random.sample(range(width), self.random.randint(1, width)):
            flag = "" if new.defined else "undef "
            self.emit(f"{flag}{new.part(word)}:{self.class_of(vector, width)} = {self.any(vector)}")
            new.defined.add(word)
        self.scopes[-1].append(new)

    def any(self, vector: bool) -> str:
        options = f"COPY {self.word(vector)}", self.literal(vector), self.expression(vector)
        return self.random.choice(options)

    def write_part(self, vector: bool) -> None:
        if tuples := [each for each in self.variables(vector) if each.width > 1]:
            variable = self.random.choice(tuples)
            word = self.random.randrange(variable.width)
            self.emit(f"{variable.part(word)} = {self.any(vector)}")
            variable.defined.add(word)

    def tie(self, vector: bool) -> None:
        word = self.read(vector)
        if word and vector:  # The one opcode here that is not for integers. Any bits will do.
            inputs = f"2, {self.word(True)}, {word}"
            self.emit(f"{word} = nofpexcept V_FMAC_F32_e32 {inputs}, implicit $mode, {_EXEC}")
        elif word:
            self.emit(f"{word} = S_MULK_I32 {word}, {2 * self.random.randint(1, 99) + 1}")

    def clobber_early(self, vector: bool) -> None:
        if vector and (pair := self.read(True, 2)):
            self.define(True, 2, f"V_LSHLREV_B64_e64 1, {pair}, {_EXEC}", "early-clobber ")
        else:
            self.define(vector, 1, self.expression(vector), "early-clobber ")

    def select(self, vector: bool) -> None:
        """A lane mask or SCC stays live while other operands may have to be reloaded."""
        one, other = self.word(vector), self.word(vector)
        if vector:
            text = f"V_CNDMASK_B32_e64 0, {one}, 0, {other}, {self.lane_mask()}, {_EXEC}"
            self.define(True, 1, text)
        else:
            self.scalar_test()
            self.define(False, 1, f"S_CSELECT_B32 {one}, {other}, implicit $scc")

    def retire(self, vector: bool) -> None:
        if own := [each for each in self.scopes[-1] if each.vector == vector]:
            variable = self.random.choice(own)
            self.scopes[-1].remove(variable)
            self.store(variable)

    def store(self, variable: _Variable) -> None:
        left = set(variable.defined)
        for count in (4, 3, 2, 1):
            for first in variable.runs(count) if variable.vector or count != 3 else ():
                if not left >= (words := set(range(first, first + count))):
                    continue
                left -= words
                data = variable.part(first, count)
                if not variable.vector:
                    data = self.temporary(self.class_of(True, count), f"COPY {data}")
                offset, self.stored = self.stored % (LANE_BYTES - 16), self.stored + 4 * count
                self.emit(
                    f"GLOBAL_STORE_DWORD{f'X{count}' * (count > 1)}_SADDR %lane, {data}, %base, "
                    f"{offset}, 0, {_EXEC} :: (store (s{32 * count}), addrspace 1)"
                )

    # Control flow

    def lane_mask(self) -> str:
        operands = f"{self.word(True)}, {self.word(True)}, {_EXEC}"
        return self.temporary(self.mask_class, f"V_CMP_LT_U32_e64 {operands}")

    def scalar_test(self) -> None:
        self.emit(f"S_CMP_LT_U32 {self.word(False)}, {self.word(False)}, implicit-def $scc")

    def region(self, skippable: bool) -> None:
        outer = self.variables(True)
        with self.scope():
            for _ in range(self.random.randint(1, 5)):
                self.statement()
            # As where a PHI used to be. The path round the region keeps the old value live.
            if skippable and outer and self.random.random() < 0.5:
                target = self.random.choice(outer)
                if (source := self.read(True, target.width)) and source != target.name:
                    self.emit(f"{target.name} = COPY {source}")

    def skip_to(self, label: str, branch: str) -> None:
        self.emit(branch.replace("TARGET", f"%{label}"))
        self.start(self.label())

    def branch(self, divergent: bool) -> None:
        join, bits = self.label(), self.bits
        if not divergent:
            self.scalar_test()
            self.skip_to(join, "S_CBRANCH_SCC1 TARGET, implicit $scc")
            self.region(skippable=True)
            self.start(join)
            return
        wanted, if_none = self.lane_mask(), f"S_CBRANCH_EXECZ TARGET, {_EXEC}"
        saved = self.temporary(self.mask_class, f"COPY {self.exec}, implicit-def {self.exec}")
        taken = self.temporary(self.mask_class, f"S_AND_B{bits} {saved}, {wanted}, {_SCC}")
        if self.random.random() < 0.6:
            self.emit(f"{self.exec} = S_MOV_B{bits}_term {taken}")
        else:
            flow = self.label()
            others = self.temporary(self.mask_class, f"S_XOR_B{bits} {taken}, {saved}, {_SCC}")
            self.emit(f"{self.exec} = S_MOV_B{bits}_term {taken}")
            self.skip_to(flow, if_none)
            self.region(skippable=True)
            self.start(flow)
            effects = f"implicit-def $exec, {_SCC}, {_EXEC}"
            saved = self.temporary(self.mask_class, f"S_OR_SAVEEXEC_B{bits} {others}, {effects}")
            self.emit(f"{self.exec} = S_XOR_B{bits}_term {self.exec}, {saved}, {_SCC}")
        self.skip_to(join, if_none)
        self.region(skippable=True)
        self.start(join)
        self.emit(f"{self.exec} = S_OR_B{bits} {self.exec}, {saved}, {_SCC}")

    def loop(self, divergent: bool) -> None:
        top, bits = self.label(), self.bits
        if not divergent:
            trips = self.temporary("sreg_32", f"S_MOV_B32 {self.random.randint(1, 3)}")
            self.start(top)
            self.region(skippable=False)
            self.emit(f"{trips} = S_ADD_I32 {trips}, -1, {_SCC}")
            self.emit(f"S_CMP_LG_U32 {trips}, 0, implicit-def $scc")
            self.skip_to(top, "S_CBRANCH_SCC1 TARGET, implicit $scc")
            return
        trips = self.temporary("vgpr_32", f"V_AND_B32_e32 2, {self.word(True)}, {_EXEC}")
        done = self.temporary(self.mask_class, f"S_MOV_B{bits} 0")
        self.start(top)
        self.region(skippable=False)
        leaving = self.temporary(self.mask_class, f"V_CMP_EQ_U32_e64 0, {trips}, {_EXEC}")
        self.emit(f"{trips} = V_ADD_U32_e32 -1, {trips}, {_EXEC}")
        self.emit(f"{done} = S_OR_B{bits} {leaving}, {done}, {_SCC}")
        self.emit(f"{self.exec} = S_ANDN2_B{bits}_term {self.exec}, {done}, {_SCC}")
        self.skip_to(top, f"S_CBRANCH_EXECNZ TARGET, {_EXEC}")
        self.emit(f"{self.exec} = S_OR_B{bits} {self.exec}, {done}, {_SCC}")
