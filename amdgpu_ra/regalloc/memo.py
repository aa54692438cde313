"""A dictionary that works its values out when they are first asked for."""

from collections.abc import Callable


class Memo[K, V](dict[K, V]):
    """Far cheaper to make than `functools.cache`, which matters when each turn makes its own.

    A short-lived object should not give it one of its own methods. That makes a cycle, which stays
    in memory until the allocation ends, since the garbage collector is paused.
    """

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        value = self[key] = self._compute(key)
        return value
