"""What happens to a function's registers and stack between the rewriter and the assembly."""

from dataclasses import dataclass

from amdgpu_ra.target.registers import PhysReg


@dataclass(frozen=True, slots=True)
class MovedDown:
    """A register that was set aside at the top of the budget went to the lowest unused one."""

    what: str
    old: PhysReg
    new: PhysReg

    def __str__(self) -> str:
        return f"{self.what} moves from {self.old.short} to {self.new.short}, the lowest unused"


@dataclass(frozen=True, slots=True)
class KeptInRegisters:
    """A spill slot went to unused registers of the other vector file, last dword first."""

    what: str
    registers: tuple[PhysReg, ...]
    whole: bool
    """Otherwise they ran out, and the slot keeps all its bytes of scratch."""

    def __str__(self) -> str:
        names = ", ".join(each.short for each in self.registers)
        return f"{'' if self.whole else 'part of '}{self.what} goes to unused registers: {names}"


@dataclass(frozen=True, slots=True)
class Claimed:
    """Code that is added later names a register that nothing named before."""

    register: PhysReg
    purpose: str

    def __str__(self) -> str:
        return f"{self.register.short} is needed for {self.purpose}"


@dataclass(frozen=True, slots=True)
class Placed:
    """Something got its bytes of each lane's scratch."""

    what: str
    offset: int
    size: int

    def __str__(self) -> str:
        return f"{self.what} takes {self.size} bytes of scratch at offset {self.offset}"


@dataclass(frozen=True, slots=True)
class ExtraSgprs:
    """SGPRs that the hardware keeps above those that the code numbers."""

    count: int
    purpose: str

    def __str__(self) -> str:
        return f"{self.count} extra SGPRs are counted, up to and including {self.purpose}"


@dataclass(frozen=True, slots=True)
class Calls:
    """A callee's registers and scratch count too. Those of one that is not `known` cannot."""

    callee: str
    known: bool

    def __str__(self) -> str:
        if self.known:
            return f"the registers and scratch of {self.callee} count too"
        return f"{self.callee} is not at hand, and is assumed to use VCC and flat scratch"


Step = MovedDown | KeptInRegisters | Claimed | Placed | ExtraSgprs | Calls
