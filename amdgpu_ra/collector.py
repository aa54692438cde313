"""Keeps Python's garbage collector out of the way of work that makes no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused(then_age: bool = False) -> Iterator[None]:
    """Functions, traces and frames are many objects that all stay, and each search walks them.

    `then_age` makes every object old at once, which the next search would visit each to do. It also
    puts off the searches that free old objects, so it is not for work that runs in a loop.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            if then_age:
                gc.freeze()
                gc.unfreeze()
            gc.enable()
