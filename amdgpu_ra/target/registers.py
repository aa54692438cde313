"""Physical registers and their parts.

A *dword* is one 32-bit register. A *unit* is half of one, the smallest piece that can be live.
All files share one numbering of units, so two registers overlap when their units do.
A *lane mask* has a bit for each unit of a register: sub0 is 0x3, sub1 is 0xC. As in LLVM, the
high half of a dword takes the lower bit. These lanes have nothing to do with a wave's lanes.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from amdgpu_ra.target.tables import register_table

# Where each file starts, in dwords. VCC follows the SGPRs, as in the hardware.
FIRST_DWORD = {"sgpr": 0, "vcc": 106, "ttmp": 108, "vgpr": 256, "agpr": 512}
FIRST_SPECIAL_DWORD = 128
UNIT_COUNT = 2 * 768
HIGH_HALVES = int("01" * (UNIT_COUNT // 2), 2)
"""The first unit of each dword, in a mask of lanes or of units."""

_NUMBERED = re.compile(r"(sgpr|vgpr|agpr|ttmp)(\d+)(_.*)?")


@dataclass(frozen=True, slots=True, eq=False)
class SubReg:
    """A subregister index such as `sub2_sub3`: which units of a register are meant."""

    name: str
    lanes: int
    offset: int
    units: int

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True, eq=False)
class PhysReg:
    """A register, a tuple of them or a 16-bit half. Each exists once, so compare with `is`."""

    name: str
    file: str
    """`sgpr`, `vgpr`, `agpr`, `vcc`, `ttmp` or `special`."""
    unit: int
    units: int
    mask: int
    """A bit for each of its units, in the numbering that all files share."""

    @property
    def index(self) -> int:
        """The number of its first dword within its file."""
        return self.unit // 2 - FIRST_DWORD.get(self.file, 0)

    @property
    def width(self) -> int:
        """Dwords that it touches."""
        return (self.units + 1) // 2

    @property
    def lanes(self) -> int:
        return (1 << self.units) - 1

    @property
    def short(self) -> str:
        """As in assembly: `v3`, `s[4:7]`, `v2.h`."""
        if self.file not in ("sgpr", "vgpr", "agpr"):
            return self.name
        if self.width > 1:
            return f"{self.file[0]}[{self.index}:{self.index + self.width - 1}]"
        half = (".h", ".l")[self.unit % 2] if self.units == 1 else ""
        return f"{self.file[0]}{self.index}{half}"

    @property
    def rank(self) -> tuple[bool, str, int, int]:
        """Sorts registers of one class as LLVM's own numbers for them do."""
        ordinary = self.file in ("sgpr", "vgpr", "agpr")
        return ordinary and self.units > 2, self.file if ordinary else "", self.units, self.unit

    def sub(self, index: SubReg | None) -> PhysReg | None:
        """The part that `index` names, if the hardware has such a register."""
        if index is None:
            return self
        if index.offset + index.units > self.units:
            return None
        return register_at(self.unit + index.offset, index.units)

    def dwords(self) -> list[PhysReg]:
        found = (register_at(unit & ~1, 2) for unit in range(self.unit, self.unit + self.units, 2))
        return [each for each in found if each]

    def __repr__(self) -> str:
        return f"${self.name}"


@cache
def subreg(name: str) -> SubReg | None:
    lanes: int | None = register_table()["subregs"].get(name)
    if lanes is None:
        return None
    return SubReg(name, lanes, (lanes & -lanes).bit_length() - 1, lanes.bit_count())


@cache
def all_subregs() -> list[SubReg]:
    """Every index, in LLVM's order."""
    return [index for name in register_table()["subregs"] if (index := subreg(name))]


@cache
def _starts() -> dict[tuple[str, int], range]:
    """Where a tuple of each file and width may start."""
    runs = (token.split(":") for token in register_table()["registers"].split() if ":" in token)
    return {(file, int(width)): range(*map(int, span)) for file, width, *span in runs}


@cache
def _specials() -> dict[str, tuple[int, int]]:
    """First unit and unit count of `exec`, `m0` and the like. Each name gets two dwords of room."""
    names = [token for token in register_table()["registers"].split() if ":" not in token]
    places: dict[str, tuple[int, int]] = {}
    for number, name in enumerate(each for each in names if not each.endswith(("_lo", "_hi"))):
        unit = 2 * FIRST_DWORD.get(name, FIRST_SPECIAL_DWORD + 2 * number)
        places[name] = unit, 4 if f"{name}_lo" in names else 2
        for half, offset in ((f"{name}_lo", 0), (f"{name}_hi", 2)):
            if half in names:
                places[half] = unit + offset, 2
    places["sgpr_null64"] = places["sgpr_null"][0], 4
    return places


@cache
def _make(name: str, file: str, unit: int, units: int) -> PhysReg:
    return PhysReg(name, file, unit, units, ((1 << units) - 1) << unit)


@cache
def numbered(file: str, index: int, width: int = 1) -> PhysReg | None:
    """`numbered("vgpr", 4, 2)` is v[4:5]. None if the hardware has no such register."""
    if index not in _starts().get((file, width), ()):
        return None
    name = "_".join(f"{file}{index + offset}" for offset in range(width))
    return _make(name, file, 2 * (FIRST_DWORD[file] + index), 2 * width)


@cache
def find_register(name: str) -> PhysReg | None:
    """The register that MIR writes as `$name`."""
    if name.endswith(("_lo16", "_hi16")):
        whole = find_register(name[:-5])
        if whole is None or whole.units != 2:
            return None
        return _make(name, whole.file, whole.unit + name.endswith("_lo16"), 1)
    if name in _specials():
        return _make(name, "vcc" if name.startswith("vcc") else "special", *_specials()[name])
    match = _NUMBERED.fullmatch(name)
    found = numbered(match[1], int(match[2][:4]), name.count("_") + 1) if match else None
    return found if found and found.name == name else None


def register(name: str) -> PhysReg:
    """As `find_register`, for a name that is known to exist."""
    found = find_register(name.removeprefix("$"))
    if found is None:
        raise KeyError(name)
    return found


@cache
def register_at(unit: int, units: int) -> PhysReg | None:
    if units == 1:
        whole = register_at(unit & ~1, 2)
        return whole and find_register(whole.name + ("_hi16", "_lo16")[unit % 2])
    for name, place in _specials().items():
        if place == (unit, units):
            return find_register(name)
    first, file = max((first, file) for file, first in FIRST_DWORD.items() if 2 * first <= unit)
    return None if unit % 2 else numbered(file, unit // 2 - first, units // 2)


def file_mask(file: str, count: int) -> int:
    """The units of the first `count` dwords of a file."""
    return ((1 << 2 * count) - 1) << 2 * FIRST_DWORD[file]


def units_of(registers: Iterable[object]) -> int:
    """The mask of all the units that the physical ones among these registers take."""
    units = 0
    for each in registers:
        if isinstance(each, PhysReg):
            units |= each.mask
    return units


def expand(runs: str) -> Iterator[PhysReg]:
    """The registers that a table entry lists, singly or as `file:width:first:stop:step`."""
    for token in runs.split():
        file, *numbers = token.split(":")
        if numbers:
            width, *span = map(int, numbers)
            yield from filter(None, (numbered(file, index, width) for index in range(*span)))
        elif found := find_register(token):
            yield found


@lru_cache(maxsize=1024)
def preserved_by(mask_name: str) -> int | None:
    """The units that survive a call with this mask, such as `csr_amdgpu`. None if it is no mask."""
    if mask_name.startswith("CustomRegMask("):
        listed = {find_register(name) for name in re.findall(r"\$(\w+)", mask_name)}
        return sum({each.mask for reg in listed if reg for each in reg.dwords()})
    runs = register_table()["masks"].get(mask_name)
    return None if runs is None else sum(each.mask for each in expand(runs))
