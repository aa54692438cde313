"""Starts the waves of each work-group, and lets them take turns from barrier to barrier."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.target.occupancy import divide_up
from amdgpu_ra.verify.simulator.arguments import (
    Arguments,
    as_array,
    fill_inputs,
    pass_arguments,
    set_register,
)
from amdgpu_ra.verify.simulator.execute import Program
from amdgpu_ra.verify.simulator.memory import GlobalMemory, Region
from amdgpu_ra.verify.simulator.run import Run, Write, writes_of
from amdgpu_ra.verify.simulator.values import SimulationError, lanes_to_mask
from amdgpu_ra.verify.simulator.wave import Wave

MAX_WORKGROUP = 1024
MAX_LDS = 65536


def simulate(
    fn: Function,
    args: Arguments = (),
    *,
    grid: int | Sequence[int] = 1,
    workgroup: int | Sequence[int] | None = None,
    registers: Mapping[str, Any] | None = None,
    exec: int | None = None,
    memory: Any = None,
    history: bool = False,
    xnack: bool | Collection[int] = False,
    max_steps: int = 100_000,
) -> Run:
    """Run `fn`, with virtual registers or physical ones. Nothing that is passed in is changed.

    A kernel takes `args`, in order or by name, and runs as `grid` work-groups of `workgroup`
    threads: 64 if it has arguments, else one wave. A tiny example takes `registers`, such as
    `{"$vgpr1": range(64), "$sgpr4": 7}`, an `exec` mask, and a `memory` that starts at address 0.

    `history` records every step. `xnack=True` makes the last load of every soft clause fault, so
    that the clause runs again; instruction ids choose the loads instead. `max_steps` is per wave.
    """
    if not isinstance(fn, Function):
        raise Error("simulate takes a function, such as result.before or result.after.")
    size = fn.gpu.wave_size
    if workgroup is None:
        workgroup = 64 if len(args) else size
    groups, shape = _extent("grid", grid), _extent("workgroup", workgroup)
    if prod(shape) > MAX_WORKGROUP:
        raise Error(f"a work-group has at most {MAX_WORKGROUP} threads, not {prod(shape)}.")
    if exec is not None and not -1 <= exec < 1 << size:
        raise Error(f"exec={exec:#x} does not fit the {size} lanes of a wave on {fn.gpu}.")

    flat = np.zeros(0, np.uint32) if memory is None else as_array(memory, "memory")
    global_memory = GlobalMemory(flat.tobytes())
    address, buffers = pass_arguments(fn, args, global_memory)
    program = Program(fn, xnack, max_steps, history)
    per_group = divide_up(prod(shape), size)
    waves: list[Wave] = []
    inputs: list[tuple[Write, ...]] = []

    def outcome() -> Run:
        left = global_memory.regions[0].data.view(flat.dtype).reshape(flat.shape)
        return Run(fn, buffers, left, waves, program.steps, program.history or [], inputs)

    for number, group in enumerate(product(*map(range, reversed(groups)))):
        lds = Region("LDS", fn.lds_bytes or MAX_LDS)
        waves = [Wave(fn, number * per_group + at, global_memory, lds) for at in range(per_group)]
        for at, wave in enumerate(waves):
            _start(wave, at, shape, group[::-1], address, exec)
            for name, value in (registers or {}).items():
                set_register(wave, name, value)
            if history:
                inputs.append(writes_of(wave))
        try:
            _take_turns(program, waves)
        except SimulationError as error:
            error.partial = outcome()
            raise
    return outcome()


def _start(
    wave: Wave, at: int, shape: Sequence[int], group: Sequence[int], address: int, exec: int | None
) -> None:
    """Give wave number `at` of a group its inputs, and switch on the lanes that have a thread."""
    items = at * wave.size + np.arange(wave.size)
    ids = items % shape[0], items // shape[0] % shape[1], items // (shape[0] * shape[1])
    fill_inputs(wave, address, group, ids)
    present = lanes_to_mask(items < prod(shape))
    wave.write_scalar(wave.exec_operand, present if exec is None else present & int(exec))


def _extent(name: str, value: int | Sequence[int]) -> tuple[int, ...]:
    sizes = tuple(value) if isinstance(value, Sequence) else (value,)
    if not 1 <= len(sizes) <= 3 or not all(
        isinstance(n, int | np.integer) and n > 0 for n in sizes
    ):
        raise Error(f"{name} must be a positive integer, or up to three of them, not {value!r}.")
    return (*map(int, sizes), 1, 1)[:3]


def _take_turns(program: Program, waves: list[Wave]) -> None:
    """As in the hardware, a barrier does not wait for a wave that has ended."""
    running = [program.run(wave) for wave in waves]
    with np.errstate(all="ignore"):
        while running:
            running = [each for each in running if next(each, "ended") is None]
