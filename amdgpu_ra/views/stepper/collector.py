"""Keeps Python's garbage collector out of the way while frames are built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """Frames make many objects and no garbage, and each search for any walks the whole trace."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            # This makes every object old at once. The next search would visit each to do that.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
