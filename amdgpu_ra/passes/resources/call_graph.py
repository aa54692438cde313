"""Who calls whom in one file, and how deep the stack gets."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

Graph = Mapping[str, Sequence[str]]
"""Each function's callees, with the functions in the order of the file."""


def reached(graph: Graph, start: str) -> set[str]:
    """A function, and all that it may call."""
    found, waiting = {start}, [start]
    while waiting:
        new = set(graph.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def stack_depths(
    graph: Graph, frames: Mapping[str, int], assumed: Mapping[str, int]
) -> dict[str, int]:
    """Each function's frame, plus its deepest callee's stack or what is assumed for unknown ones.

    Recursion has no bound, so llc leaves out each call that would close a cycle.
    """
    counted: dict[str, list[str]] = {}
    for name, callees in graph.items():
        counted[name] = [to for to in callees if name not in reached(counted, to)]
    depths: dict[str, int] = {}
    for name in TopologicalSorter(counted).static_order():
        depths[name] = frames[name] + max([assumed[name], *(depths[to] for to in counted[name])])
    return depths
