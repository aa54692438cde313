"""Proves that a value of the allocated function is the value that the original had.

A claim about two values is traded for claims about what they were made from, the later-made value
first, until only twins are left. A claim that comes up again round a loop is taken as true, which
is induction on the number of trips.
"""

from collections import deque
from dataclasses import dataclass

from amdgpu_ra.verify.checker.graph import CALLER
from amdgpu_ra.verify.checker.values import (
    Join,
    Kind,
    Nothing,
    Result,
    Step,
    Value,
    Widened,
    settled,
)


@dataclass(frozen=True, slots=True)
class Claim:
    wanted: Value
    found: Value
    via: int | None = None
    """The predecessor, at the join nearest to the read, that control comes from."""
    missed: Step | None = None
    """Set if the claim is about the lanes that this step switches back on."""
    on_behalf_of: Claim | None = None
    """Set if it is about the inputs of two steps whose results are claimed equal."""


class Prover:
    def __init__(self, orders: dict[int, int] | None = None) -> None:
        """With each block's place in reverse post-order, it ignores what comes round a loop."""
        self._orders = orders
        self._proved: set[tuple[Value, Value]] = set()

    def refute(self, wanted: Value, found: Value) -> Claim | None:
        """None if `found` is `wanted` on every path, or else the claim that is false."""
        if _plainly_equal(wanted, found) or (wanted, found) in self._proved:
            return None
        seen: set[tuple[Value, Value]] = set()
        waiting = deque([Claim(settled(wanted), settled(found))])
        while waiting:
            claim = waiting.popleft()
            pair = claim.wanted, claim.found
            if _plainly_equal(*pair) or pair in seen or pair in self._proved:
                continue
            seen.add(pair)
            simpler = self._reduce(claim)
            if simpler is None and not _never_defined(claim.wanted):
                return claim.on_behalf_of or claim
            waiting += simpler or ()
        self._proved |= seen
        return None

    def agree(self, original: Step, step: Step) -> bool:
        """Whether the two read the same values."""
        pairs = None if strays(original, step) else input_pairs(original, step)
        return pairs is not None and not any(self.refute(*pair) for pair in pairs)

    def _reduce(self, claim: Claim) -> list[Claim] | None:
        wanted, found = claim.wanted, claim.found
        via, missed, behalf = claim.via, claim.missed, claim.on_behalf_of
        later = max(wanted.rank, found.rank)
        joins = [each for each in (wanted, found) if type(each) is Join and each.rank == later]
        if joins and (len(joins) == 2 or wanted.rank != found.rank):
            return [
                Claim(
                    _coming_from(wanted, source, later),
                    _coming_from(found, source, later),
                    source if via is None else via,
                    missed,
                    behalf,
                )
                for source in self._sources(joins[0])
            ]
        if type(wanted) is Widened and (type(found) is not Widened or wanted.rank >= found.rank):
            # The original made no promise about the other lanes either.
            if type(found) is Widened and found.rank == wanted.rank:
                found = settled(found.written)
            return [Claim(settled(wanted.written), found, via, missed, behalf)]
        if type(found) is Widened:
            return [
                Claim(wanted, settled(found.written), via, missed, behalf),
                Claim(wanted, settled(found.missed), via, found.restore, behalf),
            ]
        if type(wanted) is not Result or type(found) is not Result:
            return None
        if wanted.step.signature != found.step.signature or not _same_part(wanted, found):
            return None
        pairs = input_pairs(wanted.step, found.step)
        if pairs is None or wanted.step.kind is Kind.EFFECT or strays(wanted.step, found.step):
            return None
        return [Claim(*pair, on_behalf_of=behalf or claim) for pair in pairs]

    def _sources(self, join: Join) -> list[int]:
        orders = self._orders
        return [s for s in join.sources if not orders or s == CALLER or orders[s] < join.order]


def input_pairs(original: Step, step: Step) -> list[tuple[Value, Value]] | None:
    """What each read, unit by unit, unless their operands differ in number or width."""
    pairs: list[tuple[Value, Value]] = []
    for position, wanted in original.inputs.items():
        found = step.inputs.get(position, ())
        if len(found) != len(wanted):
            return None
        pairs += zip(wanted, found, strict=True)
    return pairs


def strays(original: Step, step: Step) -> bool:
    return original.confined_to is not None and step.block not in original.confined_to


def _coming_from(value: Value, source: int, rank: tuple[int, int]) -> Value:
    return settled(value.sources[source]) if type(value) is Join and value.rank == rank else value


def _never_defined(value: Value) -> bool:
    """Whether every path into a web of joins brings nothing."""
    seen, waiting = set(), [value]
    while waiting:
        value = settled(waiting.pop())
        if value in seen or type(value) is Nothing:
            continue
        seen.add(value)
        if type(value) is Join:
            waiting += value.sources.values()
        elif type(value) is Widened:
            waiting.append(value.written)
        else:
            return False
    return True


def _same_part(wanted: Result, found: Result) -> bool:
    same_unit = wanted.first + wanted.unit == found.first + found.unit
    return same_unit and wanted.position == found.position


def _plainly_equal(wanted: Value, found: Value) -> bool:
    if type(wanted) is Result and type(found) is Result:
        return found.step.twin is wanted.step and _same_part(wanted, found)
    return type(wanted) is Nothing or wanted == found
