"""Why each choice won or lost, as rows of a table."""

from collections.abc import Callable, Sequence
from math import inf
from operator import add
from typing import Any

from amdgpu_ra.regalloc import events as greedy
from amdgpu_ra.regalloc.events import Verdict
from amdgpu_ra.regalloc.split import events as split
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.views.sentences import in_the_way
from amdgpu_ra.views.stepper.panes import Row
from amdgpu_ra.views.words import count, figure, versus

MOST_ROWS = 6
"""With more losers than this, those that lost for the same reason share a row."""


class Choices:
    """Remembers its words, since the same range blocks the same register again and again."""

    def __init__(self) -> None:
        self._places = _Memo(lambda register: f"{register.short} by ")
        self.names = _Memo(lambda each: _FIXED.get(each) or str(each))

    def search(self, event: greedy.Searched) -> list[Row]:
        blockers = event.blockers
        rows = []
        if found := event.found:
            why = "is free, and a hint" if found in event.order.hints else "is free"
            rows.append(Row((found.short, why), "chosen"))
        if len(blockers) > MOST_ROWS:
            places = map(self._places.__getitem__, blockers)
            names = map(self.names.__getitem__, blockers.values())
            taken = ", ".join(map(add, places, names, strict=True))
            return [*rows, Row((f"{len(blockers)} taken", taken), "conflict")]
        lost = [
            Row((register.short, f"is taken: {in_the_way(blocker)}"), "conflict")
            for register, blocker in blockers.items()
        ]
        return lost + rows

    def eviction(self, event: greedy.EvictionWeighed) -> list[Row]:
        def explain(option: greedy.EvictionOption) -> Row:
            won = option.register is event.chosen
            words = "is the cheapest to clear" if won else _verdict(option.verdict)
            if option.victim:
                words += f": {option.victim}"
            if option.cost:
                words += f" weighs {versus(option.cost.weight, event.weight)[0]}"
                if option.cost.broken_hints:
                    words += f", and broken hints cost {figure(option.cost.broken_hints)}"
            return Row((option.register.short, words), "chosen" if won else "conflict")

        def brief(option: greedy.EvictionOption) -> str:
            if option.victim is None:
                return option.register.short
            pair = self._places[option.register] + self.names[option.victim]
            return f"{pair} ({figure(option.cost.weight)})" if option.cost else pair

        rows = [explain(each) for each in event.options if each.register is event.chosen]
        losers = [each for each in event.options if each.register is not event.chosen]
        if len(losers) <= MOST_ROWS:
            return [*rows, *map(explain, losers)]
        return rows + _grouped(losers, lambda each: _verdict(each.verdict), brief)


def failure(event: greedy.RanOut) -> list[Row]:
    rows = [
        Row((register.short, f"is taken: {in_the_way(blocker)}"), "conflict")
        for register, blocker in event.blockers.items()
    ]
    pieces = [Row((str(reg), f"is a piece of {whole}")) for reg, whole in event.originals.items()]
    return [*pieces, Row(("Is one free, after all that?",), "heading"), *rows]


def local_split(event: split.LocalSplitWeighed) -> list[Row]:
    """The widest margins first."""

    def explain(window: split.Window) -> Row:
        mine, theirs = versus(window.estimate, window.obstacle)
        words = f"uses {window.first + 1} to {window.last + 1} weigh {mine}, against {theirs}"
        won = window == event.chosen
        margin = window.estimate - window.obstacle
        style = "chosen" if won else "muted" if margin > 0 else "conflict"
        if style == "muted":
            words += ": enough, but not chosen"
        return Row((window.register.short, words), style, amount=margin if 0 < margin < inf else 0)

    chosen = event.chosen
    others = [each for each in event.windows if not chosen or each.register is not chosen.register]
    others.sort(key=lambda each: each.obstacle - each.estimate)
    rows = [explain(each) for each in (chosen, *others) if each]
    return rows or [Row(("no shorter stretch avoids what cannot be evicted",), "conflict")]


def region_split(event: split.RegionSplitWeighed) -> list[Row]:
    """The cheapest first. Registers that fared alike share a row."""
    alike: dict[tuple[bool, float, str], list[PhysReg]] = {}
    for register, outcome, cost in event.options:
        if cost is None:
            key = True, inf, outcome.value
        elif register is event.chosen:
            key = False, cost, f"needs copies that cost {figure(cost)}"
        else:
            bound = "at least " if outcome is split.Outcome.COSTLIER else ""
            key = True, cost, f"needs copies that cost {bound}{figure(cost)}"
        alike.setdefault(key, []).append(register)
    rows = []
    for (lost, cost, words), registers in sorted(alike.items()):
        label = registers[0].short
        if registers[1:]:
            label = count(len(registers), "register")
            words = f"each {words}: {', '.join(each.short for each in registers)}"
        amount = cost if cost < inf else None
        rows.append(Row((label, words), "conflict" if lost else "chosen", amount=amount))
    return rows


def _verdict(verdict: Verdict) -> str:
    return "lost to a cheaper one" if verdict is Verdict.CHEAPEST else verdict.value


def _grouped[T](
    losers: Sequence[T], reason: Callable[[T], str], brief: Callable[[T], str]
) -> list[Row]:
    groups: dict[str, list[str]] = {}
    for each in losers:
        groups.setdefault(reason(each), []).append(brief(each))
    return [
        Row((count(len(members), "register"), f"each {why}: {', '.join(members)}"), "conflict")
        for why, members in groups.items()
    ]


_FIXED: dict[object, str] = {greedy.Fixed.OPERAND: "the code", greedy.Fixed.CALL: "a call"}


class _Memo(dict[Any, str]):
    def __init__(self, make: Callable[[Any], str]) -> None:
        self._make = make

    def __missing__(self, key: object) -> str:
        self[key] = text = self._make(key)
        return text
