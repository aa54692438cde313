"""Frame layout: where each stack object goes in a lane's scratch, and how much that takes."""

from typing import NamedTuple

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reserved import STACK_ALIGNMENT
from amdgpu_ra.passes.resources.steps import Placed
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.occupancy import round_up


class StackObject(NamedTuple):
    what: str
    size: int
    alignment: int = 4


EMERGENCY = StackObject("the scavenger's emergency slot", 4)
"""Any function with a frame gets one, in case a register must be freed to reach the frame."""


def has_dynamic_stack(fn: Function) -> bool:
    return any(each.get("type") == "variable-sized" for each in fn.stack)


def stack_objects(fn: Function) -> dict[int, StackObject]:
    return {
        int(each["id"]): StackObject(
            f"%stack.{each['id']}", int(each.get("size", 0)), int(each.get("alignment", 1))
        )
        for each in fn.stack
    }


def frame_alignment(fn: Function) -> int:
    declared = int((fn.fields.get("frameInfo") or {}).get("maxAlignment", 1))
    objects = [*fn.stack, *(fn.fields.get("fixedStack") or ())]
    return max([declared, 1, *(int(each.get("alignment", 1)) for each in objects)])


def is_realigned(fn: Function) -> bool:
    """A kernel's frame starts at 0, which is aligned well enough for anything."""
    asks = frame_alignment(fn) > STACK_ALIGNMENT or "stackrealign" in fn.attributes
    return asks and not fn.is_entry


def asks_for_frame_pointer(fn: Function) -> bool:
    """A function that makes calls also needs one as soon as it has a frame."""
    return (
        has_dynamic_stack(fn)
        or is_realigned(fn)
        or fn.frame_flag("isFrameAddressTaken")
        or fn.attributes.get("frame-pointer") == "all"
    )


def largest_offset(gpu: Gpu) -> int:
    """The most that a scratch access can hold as an immediate."""
    if gpu.generation >= 12:
        return 2**23 - 1
    return 2047 if gpu.flat_scratch and gpu.generation == 10 else 4095


def lay_out(
    fn: Function, saves: list[StackObject], others: list[StackObject], argument_bytes: int
) -> tuple[list[Placed], int]:
    """The places and the frame's size. `saves` are for callee-saved registers, and go first."""
    incoming = fn.fields.get("fixedStack") or ()
    start = max(
        (int(each.get("offset", 0)) + int(each.get("size", 0)) for each in incoming), default=0
    )
    placed = [Placed("what the caller passed", 0, start)] if start else []
    if not (saves or others or incoming or argument_bytes):
        return [], 0
    alignment = max(frame_alignment(fn), EMERGENCY.alignment)
    if fn.frame_flag("adjustsStack") or has_dynamic_stack(fn) or is_realigned(fn):
        alignment = max(alignment, STACK_ALIGNMENT)
    emergency = [EMERGENCY] if saves or others or incoming else []
    outgoing = []
    if argument_bytes and not has_dynamic_stack(fn) and not is_realigned(fn):
        outgoing = [StackObject("what calls pass", argument_bytes, 1)]

    estimate = 0
    for each in (*others, *saves, *emergency, *outgoing):
        estimate = round_up(estimate + each.size, each.alignment)
    # The emergency slot has to be within reach with no register to help.
    is_large = round_up(estimate, alignment) - 1 > largest_offset(fn.gpu)
    rest = [*emergency, *others] if is_large else [*others, *emergency]
    end = start
    for each in (*saves, *rest, *outgoing):
        placed.append(Placed(each.what, round_up(end, each.alignment), each.size))
        end = placed[-1].offset + each.size
    return placed, round_up(end, alignment)
