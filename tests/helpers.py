"""Small things that many tests want."""

import amdgpu_ra as ra

MAIN_GPUS = ("gfx906", "gfx90a", "gfx1030", "gfx1100")
SHIPPED = [(name, gpu) for name, gpus in ra.shipped().items() for gpu in gpus]


def ids(pair):
    return ".".join(pair)


def places(result):
    """The register map by name: {"a": "v0"}."""
    return {reg.name: register.short for reg, register in result.assignment.items()}


def opcodes(fn):
    return [each.opcode.name for each in fn.instructions()]
