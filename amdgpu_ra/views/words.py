"""Numbers and lists as they read in a sentence."""

from collections.abc import Sequence
from math import inf


def figure(number: float, digits: int = 3) -> str:
    """A weight or a cost, to a few significant digits."""
    if number == inf:
        return "∞"
    return f"{number:,.0f}" if abs(number) >= 10**digits - 0.5 else f"{number:.{digits}g}"


def versus(one: float, other: float) -> tuple[str, str]:
    """Two figures, with digits enough to tell them apart if they differ."""
    digits = 3
    while one != other and digits < 9 and figure(one, digits) == figure(other, digits):
        digits += 1
    return figure(one, digits), figure(other, digits)


def often(cost: float) -> str:
    """A cost in runs of the entry block."""
    return "once per run" if figure(cost) == "1" else f"{figure(cost)} times per run"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[object], most: int = 4) -> str:
    """Such as `%1, %2 and %3`, or `%1, %2, %3 and 9 more`."""
    words = [str(each) for each in items[:most]]
    if len(items) > most:
        words[-1] = f"{len(items) - most + 1} more"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the rest as it is."""
    return text[:1].upper() + text[1:]
