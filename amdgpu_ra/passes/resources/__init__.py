"""The registers, scratch and occupancy that an allocated function ends up with in its assembly.

After the rewriter, carriers and the scratch descriptor still sit at the top of the budget, spill
slots have yet to move into unused AGPRs, and there is no prologue. `survey` reads the code once,
`frame` works out what LLVM does next, and this module counts as its assembly printer does.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace

from amdgpu_ra.ir import module
from amdgpu_ra.ir.function import Function
from amdgpu_ra.passes.resources import call_graph, layout
from amdgpu_ra.passes.resources.frame import Frame
from amdgpu_ra.passes.resources.steps import Calls, ExtraSgprs, Step
from amdgpu_ra.passes.resources.survey import survey
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.occupancy import Occupancy, divide_up, vector_registers
from amdgpu_ra.target.registers import FIRST_DWORD, file_mask, register

# Bytes that LLVM assumes for code objects before version 5. Later ones leave it to the runtime.
ASSUMED_FOR_CALL = 16384
ASSUMED_FOR_DYNAMIC_STACK = 4096

_OLD_CODE_OBJECT = re.compile(r'!"amdhsa_code_object_version", i32 [1-4]00\b')


@dataclass(frozen=True, slots=True)
class Resources:
    vgprs: int
    agprs: int
    sgprs: int
    """With the extra ones for VCC, XNACK and flat scratch."""
    scratch_bytes: int
    """For each lane."""
    occupancy: Occupancy
    steps: tuple[Step, ...] = field(default=(), repr=False)
    """What moved where and what was added, in order. Each prints as a sentence."""


@dataclass(frozen=True, slots=True)
class _Needs:
    """What a function needs for itself, or along with all that it calls."""

    vgprs: int
    agprs: int
    sgprs: int
    scratch_bytes: int
    vcc: bool
    flat_scratch: bool
    callees: tuple[str, ...]
    steps: tuple[Step, ...]


def final_resources(fn: Function) -> Resources:
    """The figures in llc's assembly of this function alone. For callees, see `file_resources`."""
    return file_resources([fn])[fn.name]


def file_resources(functions: Sequence[Function]) -> dict[str, Resources]:
    """The figures for allocated functions that share a file, where callees add to their callers."""
    own = {fn.name: _own_needs(fn) for fn in functions}
    callable_ = [own[fn.name] for fn in functions if not fn.is_entry]
    graph = {name: [to for to in needs.callees if to in own] for name, needs in own.items()}
    is_open = {name: len(graph[name]) < len(needs.callees) for name, needs in own.items()}
    assumed = {fn.name: _assumed_stack(fn, own[fn.name].callees, own) for fn in functions}
    frames = {name: needs.scratch_bytes for name, needs in own.items()}
    depths = call_graph.stack_depths(graph, frames, assumed)
    found = {}
    for fn in functions:
        reached = call_graph.reached(graph, fn.name)
        unknown = any(is_open[name] for name in reached)
        # An unknown callee might be any function in the file.
        group = [*(own[name] for name in reached), *(callable_ if unknown else ())]
        needs = replace(_shared(own[fn.name], group, unknown), scratch_bytes=depths[fn.name])
        calls = tuple(Calls(name, name in own) for name in needs.callees)
        found[fn.name] = _counted(fn, needs, calls)
    return found


def _assumed_stack(fn: Function, callees: Sequence[str], in_file: Container[str]) -> int:
    """The bytes that llc allows for a callee that it cannot see, or that may recurse."""
    if not callees or not _has_old_code_object(fn):
        return 0
    known = module.definitions(fn.module)
    bounded = all(name in in_file and "norecurse" in known[name].words for name in callees)
    return 0 if bounded else ASSUMED_FOR_CALL


def _has_old_code_object(fn: Function) -> bool:
    return fn.system != "amdpal" and _OLD_CODE_OBJECT.search(fn.module) is not None


def _count(units: int, file: str) -> int:
    """One more than the highest register's number, whatever is unused below it."""
    mine = units & file_mask(file, 106 if file == "sgpr" else 256)
    return divide_up((mine >> 2 * FIRST_DWORD[file]).bit_length(), 2)


def _own_needs(fn: Function) -> _Needs:
    code = survey(fn)
    frame = Frame(fn, code).lower()
    scratch = frame.size
    if layout.is_realigned(fn):
        scratch += layout.frame_alignment(fn)
    if layout.has_dynamic_stack(fn) and _has_old_code_object(fn):
        scratch += ASSUMED_FOR_DYNAMIC_STACK
    return _Needs(
        _count(frame.named & ~code.only_mentioned if code.callees else frame.named, "vgpr"),
        _count(frame.named, "agpr"),
        _count(frame.named, "sgpr"),
        scratch,
        bool((frame.named | code.lost_to_calls) & register("vcc").mask),
        frame.uses_flat_scratch,
        tuple(dict.fromkeys(code.callees)),
        tuple(frame.steps),
    )


def _shared(own: _Needs, group: list[_Needs], is_open: bool) -> _Needs:
    """A function shares its registers with all that it calls."""
    return replace(
        own,
        vgprs=max(each.vgprs for each in group),
        agprs=max(each.agprs for each in group),
        sgprs=max(each.sgprs for each in group),
        vcc=is_open or any(each.vcc for each in group),
        flat_scratch=is_open or any(each.flat_scratch for each in group),
    )


def extra_sgprs(gpu: Gpu, vcc: bool, flat_scratch: bool) -> ExtraSgprs | None:
    """VCC, XNACK's mask and flat scratch lie in that order, so the last one needed decides."""
    if gpu.generation < 10 and (flat_scratch or gpu.architected_scratch):
        return ExtraSgprs(6, "flat scratch")
    if gpu.generation < 10 and gpu.xnack:
        return ExtraSgprs(4, "XNACK's mask")
    return ExtraSgprs(2, "VCC") if vcc else None


def _counted(fn: Function, needs: _Needs, calls: tuple[Calls, ...]) -> Resources:
    vgprs, agprs = needs.vgprs, needs.agprs
    # The hardware fills a shader's inputs, whether it reads them or not.
    info = fn.info if fn.is_entry else {}
    sgprs = max(needs.sgprs, int(info.get("numWaveDispatchSGPRs", 0)))
    if inputs := int(info.get("numWaveDispatchVGPRs", 0)):
        vgprs = max(vector_registers(fn.gpu, vgprs, agprs), inputs)
    steps = (*needs.steps, *calls)
    if extra := extra_sgprs(fn.gpu, needs.vcc, needs.flat_scratch):
        sgprs += extra.count
        steps += (extra,)
    occupancy = fn.occupancy(vgprs, sgprs, agprs)
    return Resources(vgprs, agprs, sgprs, needs.scratch_bytes, occupancy, steps)
