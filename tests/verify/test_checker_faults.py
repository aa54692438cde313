"""The checker on real allocations, as they are and with faults put in.

The simulator is the independent judge: a fault that changes what reaches memory must be found.
"""

import gzip
from collections import Counter
from random import Random

import pytest

import amdgpu_ra as ra
from amdgpu_ra.ir.files import locate
from amdgpu_ra.ir.instruction import IMPLICIT
from amdgpu_ra.target.registers import numbered
from amdgpu_ra.verify.checker import find_faults
from tests.generator import final_memory, generate


def is_move(instruction):
    return instruction.opcode.is_copy or instruction.opcode.name.startswith(("SI_SPILL", "SI_REST"))


def with_operand(code, at, position, operand):
    operands = list(code[at].operands)
    operands[position] = operand
    code[at] = code[at].with_operands(operands)


def wrong_register(code, at, random):
    options = [
        (position, each.with_reg(other))
        for position, each in enumerate(code[at].operands)
        if not isinstance(each, str) and not each.flags & IMPLICIT
        for step in (-4, -2, -1, 1, 2, 4)
        if (other := numbered(each.reg.file, each.reg.index + step, each.reg.width))
    ]
    if options:
        with_operand(code, at, *random.choice(options))
    return bool(options)


def dropped_move(code, at, random):
    return is_move(code[at]) and bool(code.pop(at))


def dropped_instruction(code, at, random):
    return not code[at].opcode.is_terminator and bool(code.pop(at))


def moved_move(code, at, random):
    to = at + random.choice((-4, -3, -2, -1, 1, 2, 3, 4))
    if not is_move(code[at]) or not 0 <= to < len(code) or code[to].opcode.is_terminator:
        return False
    code.insert(to, code.pop(at))
    return True


def wrong_lane(code, at, random):
    if is_lane_move := code[at].opcode.name.endswith(("_TO_VGPR", "_FROM_VGPR")):
        with_operand(code, at, 2, str(int(code[at].operands[2]) ^ random.choice((1, 2))))
    return is_lane_move


def wrong_slot(code, at, random):
    if not code[at].opcode.name.endswith(("_SAVE", "_RESTORE")):
        return False
    number = int(code[at].operands[1].split(".")[1])
    with_operand(code, at, 1, f"%stack.{abs(number - 1)}")
    return True


FAULTS = (wrong_register, dropped_move, dropped_instruction, moved_move, wrong_lane, wrong_slot)


def with_fault(fn, fault, random):
    broken = fn.copy()
    places = [(b.instructions, at) for b in broken.blocks for at in range(len(b.instructions))]
    random.shuffle(places)
    return broken if any(fault(code, at, random) for code, at in places) else None


def judge(seed, repeats=1):
    """For each fault put in: its name, whether it changes memory, and whether it is found."""
    result, random = generate(seed).allocate(), Random(seed)
    expected = final_memory(result.before)
    for fault in FAULTS * repeats:
        if broken := with_fault(result.after, fault, random):
            try:
                matters = final_memory(broken) != expected
            except ra.Error:
                matters = True
            yield fault.__name__, matters, bool(find_faults(result.before, broken))


def test_every_fault_that_reaches_memory_is_found():
    outcomes = Counter(outcome for seed in range(20) for outcome in judge(seed))
    for fault in FAULTS:
        assert outcomes[fault.__name__, True, False] == 0
        assert outcomes[fault.__name__, True, True] >= 3
    assert outcomes["moved_move", False, False] >= 3  # A harmless change is no fault.


@pytest.mark.parametrize("name", ra.shipped())
def test_llvms_recorded_allocations_pass(name):
    for mcpu in {ra.shipped()[name][0], ra.shipped()[name][-1]}:
        path, _ = locate(name, mcpu)
        recorded = path.parents[1] / "llvm" / f"{path.name}.gz"
        answers = ra.parse_all(gzip.decompress(recorded.read_bytes()).decode())
        for before, after in zip(ra.load_all(name, mcpu), answers, strict=True):
            assert find_faults(before, after) == []


@pytest.mark.parametrize("name", ["gemm_tile", "image_filter", "uniforms", "wave_scan"])
@pytest.mark.parametrize("max_carriers", [None, 0])
def test_our_tight_allocations_pass(name, max_carriers):
    result = ra.allocate(ra.load(name), vgprs=24, sgprs=40, max_carriers=max_carriers)
    assert find_faults(result.before, result.after) == []
