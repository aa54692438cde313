"""A toy scheduler for chapter 05. An instruction goes by the name of the value that it writes."""

from collections.abc import Callable, Sequence

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction

Inputs = dict[str, list[str]]
"""For each instruction that may move, the others whose values it reads."""
Choose = Callable[[list[str], set[str], Inputs], str]


def _movable(fn: Function) -> dict[str, Instruction]:
    """All that write a value, copies of arguments aside. `fn` is one block in SSA form."""
    return {
        str(each.regs[0].reg).removeprefix("%"): each
        for each in fn.instructions()
        if each.opcode.result_count and not each.opcode.is_copy
    }


def inputs_of(fn: Function) -> Inputs:
    movable = _movable(fn)
    return {
        name: [other for other, maker in movable.items() if each.reads(maker.regs[0].reg)]
        for name, each in movable.items()
    }


def reordered(fn: Function, order: Sequence[str]) -> Function:
    movable, new = _movable(fn), fn.copy()
    names, block = iter(order), new.blocks[0]
    block.instructions = [
        movable[next(names)] if each in movable.values() else each for each in block.instructions
    ]
    return new


def schedule(inputs: Inputs, choose: Choose) -> list[str]:
    """Order the instructions from the bottom up, asking `choose` whenever there is a choice."""
    waiting, order = list(inputs), list[str]()
    live = {waiting[-1]}
    while waiting:
        still_read = {value for name in waiting for value in inputs[name]}
        ready = [name for name in waiting if name not in still_read]
        name = choose(ready, live, inputs)
        waiting.remove(name)
        order.insert(0, name)
        live = live - {name} | set(inputs[name])
    return order
