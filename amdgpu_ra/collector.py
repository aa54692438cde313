"""Keeps Python's garbage collector out of the way of work that makes no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

MOST_AGED = 3_000_000
"""The objects that may be made old before everything is searched once."""
_LEAST_CHARGE = MOST_AGED // 20
_aged = 0


@contextmanager
def paused(then_age: bool = False) -> Iterator[None]:
    """Functions, traces and frames are many objects that all stay, and each search walks them.

    `then_age` makes every object old at once, which the next search would visit each to do.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            if then_age:
                _age()
            gc.enable()


def _age() -> None:
    """Ageing restarts Python's count towards a full search, so this keeps a count of its own."""
    global _aged
    _aged += max(gc.get_count()[0], _LEAST_CHARGE)
    if _aged > MOST_AGED:
        _aged = 0
        gc.collect()
    else:
        gc.freeze()
        gc.unfreeze()
