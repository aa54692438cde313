"""Global memory, LDS and scratch: bytes, each with its undefined bits."""

import numpy as np

from amdgpu_ra.ir.function import Function
from amdgpu_ra.target.occupancy import divide_up, round_up
from amdgpu_ra.verify.simulator.values import LOW, SHIFT, Array, Fault

BUFFER_SHIFT = 40
"""Buffer n starts at address n << 40, so an access that overruns one never lands in the next."""


class Region:
    """Bytes at addresses from 0."""

    def __init__(self, name: str, size: int, contents: bytes = b"") -> None:
        """What `contents` does not fill is undefined."""
        self.name = name
        self.data = np.zeros(size, np.uint8)
        self.unknown = np.full(size, 0xFF, np.uint8)
        self.data[: len(contents)] = np.frombuffer(contents, np.uint8)
        self.unknown[: len(contents)] = 0

    def load(self, offsets: Array, size: int) -> Array:
        """A row of cells for each offset. Less than a dword is padded with zeros."""
        places = self._places(offsets, size)
        unit = f"<u{min(size, 4)}"
        unknown = self.unknown[places].view(unit).astype(np.uint64)
        cells: Array = self.data[places].view(unit) | unknown << SHIFT
        return cells

    def store(self, offsets: Array, size: int, cells: Array) -> None:
        places = self._places(offsets, size)
        for target, dwords in ((self.data, cells & LOW), (self.unknown, cells >> SHIFT)):
            target[places] = np.ascontiguousarray(dwords, "<u4").view(np.uint8)[:, :size]

    def describe(self, place: int) -> tuple[str, int]:
        """The name of what holds a place, and the offset in that."""
        return self.name, place

    def _places(self, offsets: Array, size: int) -> Array:
        check_bounds(offsets, size, len(self.data), self.name)
        return offsets[:, None] + np.arange(size)


def check_bounds(offsets: Array, size: int, limit: int, name: str) -> None:
    outside = (offsets < 0) | (offsets > limit - size)
    if outside.any():
        raise Fault(
            f"out of bounds: {size} bytes at offset {offsets[outside][0]} of {name}, "
            f"which has {limit} bytes"
        )


class GlobalMemory:
    """The flat memory at address 0, then a buffer for each array among the arguments."""

    def __init__(self, flat: bytes) -> None:
        self.regions = [Region("`memory`", len(flat), flat)]

    def add(self, region: Region) -> int:
        """Gives its address."""
        self.regions.append(region)
        return len(self.regions) - 1 << BUFFER_SHIFT

    def load(self, addresses: Array, size: int) -> Array:
        cells = np.empty((len(addresses), divide_up(size, 4)), np.uint64)
        for region, chosen, offsets in self._by_region(addresses):
            cells[chosen] = region.load(offsets, size)
        return cells

    def store(self, addresses: Array, size: int, cells: Array) -> None:
        for region, chosen, offsets in self._by_region(addresses):
            region.store(offsets, size, cells[chosen])

    def describe(self, place: int) -> tuple[str, int]:
        number, offset = divmod(place, 1 << BUFFER_SHIFT)
        return self.regions[number].name, offset

    def _by_region(self, addresses: Array) -> list[tuple[Region, Array, Array]]:
        # Rounding to the nearest start blames an underrun on the right buffer.
        numbers = addresses + (1 << BUFFER_SHIFT - 1) >> BUFFER_SHIFT
        found = []
        for number in sorted(set(numbers.tolist())):
            chosen = numbers == number
            if not 0 <= number < len(self.regions):
                address = int(addresses[chosen][0]) % (1 << 64)
                raise Fault(f"out of bounds: address {address:#x} is in no buffer")
            offsets = addresses[chosen] - (number << BUFFER_SHIFT)
            found.append((self.regions[number], chosen, offsets))
        return found


class Scratch:
    """One wave's stack objects. Every lane has a frame of its own."""

    def __init__(self, fn: Function) -> None:
        self._objects: dict[str, tuple[int, int]] = {}
        self._frame = 0
        for each in fn.stack:
            size, alignment = int(each.get("size", 0)), max(int(each.get("alignment", 4)), 4)
            start = round_up(self._frame, alignment)
            self._objects[str(each["id"])] = start, size
            self._frame = start + size
        self._region = Region("scratch", self._frame * fn.gpu.wave_size)

    def find(self, name: str) -> tuple[int, int]:
        """The start and size of the object written `%stack.N`."""
        found = self._objects.get(name.split(".")[1])
        if found is None:
            raise Fault(f"{name} is not among the function's stack objects")
        return found

    def locate(self, lanes: Array, offsets: Array, size: int, within: str | None) -> Array:
        """Where these lanes keep these offsets of their frames."""
        start, limit = self.find(within) if within else (0, self._frame)
        check_bounds(offsets - start, size, limit, within or "scratch")
        places: Array = np.flatnonzero(lanes) * self._frame + offsets
        return places

    def load(self, places: Array, size: int) -> Array:
        return self._region.load(places, size)

    def store(self, places: Array, size: int, cells: Array) -> None:
        self._region.store(places, size, cells)

    def describe(self, place: int) -> tuple[str, int]:
        offset = place % self._frame
        for number, (start, size) in self._objects.items():
            if start <= offset < start + size:
                return f"%stack.{number}", offset - start
        return "scratch", offset


Space = GlobalMemory | Region | Scratch
