"""Pausing the garbage collector must not keep old results alive."""

import weakref

import amdgpu_ra as ra
from amdgpu_ra import collector


class Cycle:
    def __init__(self):
        self.itself = self


def test_garbage_is_freed_however_many_steppers_are_built():
    result = ra.allocate(ra.load("saxpy"))
    with collector.paused(then_age=True):
        kept = Cycle()
    dropped = weakref.ref(kept)
    del kept
    for _ in range(25):
        ra.step(result).close()
    assert dropped() is None
