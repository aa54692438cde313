"""The checker's own view of control flow, so that a fault in the allocator's cannot hide."""

from collections.abc import Collection

from amdgpu_ra.ir.function import Function

CALLER = -1
"""Stands for whatever runs before the first block."""


def reverse_post_order(fn: Function) -> list[int]:
    """The blocks that can be reached, each before its successors except round a loop."""
    done: list[int] = []
    seen, path = {0}, [(0, iter(fn.blocks[0].successors))]
    while path:
        following = next((each for each in path[-1][1] if each not in seen), None)
        if following is None:
            done.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, iter(fn.blocks[following].successors)))
    return done[::-1]


def predecessors_of(fn: Function, reachable: Collection[int]) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {index: [] for index in reachable}
    found[0].append(CALLER)
    for index in reachable:
        for successor in fn.blocks[index].successors:
            found[successor].append(index)
    return found


def divergent_loops(fn: Function, orders: dict[int, int]) -> list[frozenset[int]]:
    """The blocks of each loop that lanes leave at different times, smaller loops first."""
    predecessors, loops = predecessors_of(fn, orders), []
    for latch, order in orders.items():
        block = fn.blocks[latch]
        if not any(each.opcode.name.startswith("S_CBRANCH_EXEC") for each in block.instructions):
            continue
        masks_off = any(each.opcode.name.startswith("S_ANDN2_") for each in block.instructions[-4:])
        for header in (each for each in block.successors if masks_off and orders[each] <= order):
            body, waiting = {header}, [latch]
            while waiting:
                if (index := waiting.pop()) not in body and index != CALLER:
                    body.add(index)
                    waiting += predecessors[index]
            loops.append(frozenset(body))
    return sorted(loops, key=len)
