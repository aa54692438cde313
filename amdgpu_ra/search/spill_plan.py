"""Chooses gaps that bring the pressure within a capacity everywhere, as cheaply as it can.

At the hottest crowded point, it takes the gap that relieves the most crowding for its cost. Where
costs are equal, that is Belady's rule: the value whose next use is furthest away. Then it gives
back the gaps that later ones have made needless, and tries again with a few of them torn out.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby, product
from random import Random

from amdgpu_ra.analysis.points import stretch
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.search.gaps import Gap, GapFinder
from amdgpu_ra.search.parts import Layout, Part

PER_INSTRUCTION = 0.5
"""What a store or reload costs beyond its dwords."""
RECOMPUTING = 0.05

Site = tuple[Part, int, str]
"""A part, an entry's number, and what is done there."""


class Crowding:
    """The pressure at every point, as one mask for each level: `above[n]` is where it exceeds n."""

    def __init__(self, pressures: list[int]) -> None:
        self.above = [0] * (max(pressures) + 1)
        first = 0
        for pressure, same in groupby(pressures):
            stop = first + len(list(same))
            if pressure > 0:
                self.above[pressure - 1] |= stretch(first, stop)
            first = stop
        for level in reversed(range(len(self.above) - 1)):
            self.above[level] |= self.above[level + 1]

    def over(self, level: int) -> int:
        return -1 if level < 0 else self.above[level] if level < len(self.above) else 0

    def change(self, mask: int, amount: int) -> None:
        old, rest = self.above, ~mask
        moved = [-1] * amount + old if amount > 0 else old[-amount:] + [0] * -amount
        self.above = [now & rest | new & mask for now, new in zip(old, moved, strict=False)]


class Planner:
    def __init__(
        self,
        layout: Layout,
        parts: list[Part],
        pressures: list[int],
        capacity: int,
        random: Random,
        moving: bool = True,
    ) -> None:
        self._layout, self._capacity, self._random = layout, capacity, random
        self._crowding = Crowding(pressures)
        crowded = self._crowding.over(capacity)
        self._finders = {p: GapFinder(layout, p, moving) for p in parts if p.live & crowded}
        by_heat = sorted(range(len(layout.frequencies)), key=lambda at: -layout.frequencies[at])
        self._blocks = [mask for mask in map(layout.points.of_block, by_heat) if mask & crowded]
        self._options: dict[int, list[Gap]] = {}
        self._sites: dict[Gap, list[tuple[Site, float]]] = {}
        self._users: Counter[Site] = Counter()
        self._chosen: dict[Part, list[Gap]] = {part: [] for part in self._finders}
        self._out = dict.fromkeys(self._finders, 0)
        self._parts: dict[VirtReg, list[Part]] = defaultdict(list)
        for part in self._finders:
            self._parts[part.reg].append(part)
        self._pins: dict[VirtReg, list[int]] = defaultdict(list)
        """The points at which a recomputation reads each register."""
        self.cost = 0.0

    @property
    def gaps(self) -> list[Gap]:
        return [gap for gaps in self._chosen.values() for gap in gaps]

    def plan(self, rounds: int, is_late: Callable[[], bool]) -> list[Gap]:
        self._cover(store_share=1, noise=0)
        self._prune(self.gaps)
        for _ in range(rounds):
            if is_late() or not self.gaps:
                break
            self._improve()
        return self.gaps

    def _improve(self) -> None:
        """Tear out all the gaps of a few parts, or all those at one point, and fill in afresh."""
        random, before, cost = self._random, self.gaps, self.cost
        if random.random() < 0.5:
            parts = {gap.part for gap in random.choices(before, k=random.randint(1, 3))}
            torn = [gap for gap in before if gap.part in parts]
        else:
            point = 1 << 2 * min(random.choice(before).reloads) - 1
            torn = [gap for gap in before if gap.freed & point and random.random() < 0.5][:8]
        for gap in torn:
            self._drop(gap)
        added = self._cover(store_share=random.choice((0.3, 1)), noise=0.5)
        touched = 0
        for gap in added:
            touched |= gap.freed
        pruned = self._prune([gap for gap in self.gaps if gap.freed & touched])
        if self.cost > cost + 1e-9:
            for gap in torn + pruned:
                self._take(gap)
            for gap in added:
                self._drop(gap)

    def _cover(self, store_share: float, noise: float) -> list[Gap]:
        """Add gaps until no point is crowded. A store may serve later gaps, so can count less."""
        added = []
        for block in self._blocks:
            while crowded := self._crowding.over(self._capacity) & block:
                point = (crowded & -crowded).bit_length() - 1
                if gap := self._best_at(point, store_share, noise):
                    self._take(gap)
                    added.append(gap)
                else:  # Nothing here can move, so it is left to greedy.
                    self._crowding.change(1 << point, -1)
        return added

    def _best_at(self, point: int, store_share: float, noise: float) -> Gap | None:
        if point not in self._options:
            live = (finder for part, finder in self._finders.items() if part.live >> point & 1)
            self._options[point] = [gap for finder in live for gap in finder.at(point)]
        best, most, bit = None, 0.0, 1 << point
        levels = [self._crowding.over(self._capacity + more) for more in range(32)]
        for gap in self._options[point]:
            if (out := self._out[gap.part]) & bit:
                continue
            freed, relief, cost = gap.freed & ~out, 0, 1e-6
            for level in levels[: gap.part.width]:
                relief += (freed & level).bit_count()
            for site, price in self._priced(gap):
                if not self._users.get(site):
                    cost += price * store_share if site[2] == "store" else price
            worth = relief / cost * (1 + noise * self._random.random())
            if worth > most and not self._clashes(gap):
                best, most = gap, worth
        return best

    def _clashes(self, gap: Gap) -> bool:
        """A recomputation needs its inputs in registers."""
        if any(gap.freed >> point & 1 for point in self._pins[gap.part.reg]):
            return True
        inputs = (part for reg in gap.inputs() for part in self._parts[reg])
        return any(self._out[part] >> 2 * at - 1 & 1 for part in inputs for at in gap.reloads)

    def _prune(self, gaps: list[Gap]) -> list[Gap]:
        """Drop each of these gaps that there is room to do without, the dearest first."""
        dropped = []
        for gap in sorted(filter(self._is_needless, gaps), key=lambda each: -self._saving(each)):
            if self._is_needless(gap):
                self._drop(gap)
                dropped.append(gap)
        return dropped

    def _is_needless(self, gap: Gap) -> bool:
        alone = gap.freed & self._crowding.over(self._capacity - gap.part.width)
        for other in self._chosen[gap.part] if alone else ():
            if other is not gap:
                alone &= ~other.freed
        return not alone

    def _saving(self, gap: Gap) -> float:
        return sum(price for site, price in self._priced(gap) if self._users[site] == 1)

    def _take(self, gap: Gap) -> None:
        self._chosen[gap.part].append(gap)
        for reg in gap.inputs():
            self._pins[reg] += [2 * at - 1 for at in gap.reloads]
        self._update(gap.part)
        self._users.update(site for site, _ in self._priced(gap))
        self.cost += self._saving(gap)

    def _drop(self, gap: Gap) -> None:
        self._chosen[gap.part].remove(gap)
        for reg, at in product(gap.inputs(), gap.reloads):
            self._pins[reg].remove(2 * at - 1)
        self._update(gap.part)
        self.cost -= self._saving(gap)
        self._users.subtract(site for site, _ in self._priced(gap))

    def _update(self, part: Part) -> None:
        old, new = self._out[part], 0
        for gap in self._chosen[part]:
            new |= gap.freed
        self._out[part] = new
        if new != old:
            self._crowding.change(old ^ new, -part.width if new & ~old else part.width)

    def _priced(self, gap: Gap) -> list[tuple[Site, float]]:
        if gap not in self._sites:
            self._sites[gap] = list(self._prices(gap))
        return self._sites[gap]

    def _prices(self, gap: Gap) -> Iterator[tuple[Site, float]]:
        entries, frequencies = self._layout.points.entries, self._layout.frequencies
        each = RECOMPUTING if gap.recomputes else gap.part.width + PER_INSTRUCTION
        action = "recompute" if gap.recomputes else "reload"
        for at in sorted(gap.reloads):
            yield (gap.part, at, action), each * frequencies[entries[at - 1].block]
        for at in sorted(gap.stores):
            yield (gap.part, at, "store"), each * frequencies[entries[at].block]
