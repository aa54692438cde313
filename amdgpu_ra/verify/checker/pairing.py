"""Finds each step's twin: the step of the original with the same opcode that reads the same values.

Pairing only guesses. Nothing is accepted until each step is proved to read what its twin reads.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain, zip_longest

from amdgpu_ra.verify.checker.equality import Prover, input_pairs
from amdgpu_ra.verify.checker.symbolic import Run
from amdgpu_ra.verify.checker.values import Step

_SEARCHES = 50
"""Steps that may turn out to have no twin before the search is narrowed, to keep time in bounds."""
_ROUNDS = 8


class Pairing:
    def __init__(self, original: Run, allocated: Run) -> None:
        self._steps = allocated.steps
        self._orders = {block: order for order, block in enumerate(original.ends)}
        self._alike: dict[Hashable, list[Step]] = defaultdict(list)
        for step in original.steps:
            self._alike[step.signature].append(step)
        self._expected: dict[Step, int] = {}
        self._failures = 0

    def pair(self) -> tuple[Prover, list[Step]]:
        """Set every `twin`. Gives the steps that still read something else, and the prover."""
        self._guess()
        # Values that differ only from a loop's second trip on can have misled the guess.
        for rounds_left in reversed(range(_ROUNDS)):
            prover, changed, wrong = Prover(), False, []
            self._failures = 0
            for step in self._steps:
                if step.twin and prover.agree(step.twin, step):
                    continue
                if rounds_left and (found := self._search(prover, step)) is not None:
                    step.twin, changed = self._alike[step.signature][found], True
                else:
                    wrong.append(step)
            if not changed:
                break
        return prover, wrong

    def _guess(self) -> None:
        prover = Prover(self._orders)
        following: dict[Hashable, int] = {}
        for step in self._steps:
            alike = self._alike[step.signature]
            if not alike:
                continue
            order = self._orders[step.block]
            in_block = bisect_left(alike, order, key=lambda each: self._orders[each.block])
            expected = self._expected[step] = max(following.get(step.signature, 0), in_block)
            found = self._search(prover, step)
            if found is None:
                found = max(self._nearby(step), key=lambda at: _likeness(prover, alike[at], step))
            step.twin = alike[found]
            if found >= expected and step.twin.block == step.block:
                following[step.signature] = found + 1

    def _nearby(self, step: Step) -> Iterator[int]:
        """Candidates, outwards from the one that would come next if nothing had moved."""
        count = len(self._alike[step.signature])
        start = min(self._expected.get(step, 0), count)
        reach = count if self._failures < _SEARCHES else 2
        onward, back = range(start, count)[:reach], range(start - 1, -1, -1)[:reach]
        return (at for at in chain.from_iterable(zip_longest(onward, back)) if at is not None)

    def _search(self, prover: Prover, step: Step) -> int | None:
        alike = self._alike[step.signature]
        found = next((at for at in self._nearby(step) if prover.agree(alike[at], step)), None)
        self._failures += found is None
        return found


def _likeness(prover: Prover, original: Step, step: Step) -> int:
    pairs = input_pairs(original, step)
    return -1 if pairs is None else sum(not prover.refute(*pair) for pair in pairs)
