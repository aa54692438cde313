"""Block frequencies: an estimate of how often each block runs, from branch probabilities.

One unit of *mass* enters a loop's header and flows down its edges. If a share b comes back to the
header, the loop runs 1 / (1 - b) times for each entry. Inner loops are solved first, and then
stand in their parent as single nodes.

The arithmetic rounds as LLVM's does. Costs are sums of frequencies and often tie, so the last bit
decides which register wins.
"""

from dataclasses import dataclass, field

from amdgpu_ra.analysis.cfg import ControlFlow, Loop
from amdgpu_ra.ir.function import CERTAIN, Function

FULL_MASS = (1 << 64) - 1
HOTTEST = 1 << 54
"""The frequency that the hottest block gets."""
ENDLESS_LOOP_TRIPS = 4096

Real = tuple[int, int]
"""digits × 2^exponent, with at most 64 bits of digits."""


@dataclass(slots=True)
class _Flow:
    """Where the mass that enters one loop, or the function, goes."""

    mass: dict[int, int]
    exits: list[tuple[int, int]] = field(default_factory=list)
    returned: int = 0


def block_frequencies(fn: Function, cfg: ControlFlow) -> list[int]:
    """A frequency for each block. Only their ratios mean anything."""
    members: dict[Loop | None, list[int]] = {loop: [] for loop in (None, *cfg.loops)}
    for block in cfg.order:
        loop = cfg.loop_of.get(block)
        members[loop].append(block)
        if loop and loop.header == block:
            members[loop.parent].append(block)
    flows: dict[Loop | None, _Flow] = {}
    for loop in (*reversed(cfg.loops), None):
        flows[loop] = _flow_through(loop, members[loop], fn, cfg, flows)

    scales: dict[Loop | None, Real] = {None: (1, 0)}
    for loop in cfg.loops:
        leaving = FULL_MASS - flows[loop].returned
        trips = _divide((1, 0), _real(leaving)) if leaving else (ENDLESS_LOOP_TRIPS, 0)
        entering = _real(flows[loop.parent].mass[loop.header])
        scales[loop] = _multiply(_multiply(scales[loop.parent], trips), entering)
    reals = {}
    for block in cfg.order:
        loop = cfg.loop_of.get(block)
        reals[block] = _multiply(scales[loop], _real(flows[loop].mass[block]))
    factor = _divide((HOTTEST, 0), max(reals.values(), key=_magnitude))
    whole = {block: _truncated(_multiply(real, factor)) for block, real in reals.items()}
    return [max(1, whole[block.index]) if block.index in whole else 0 for block in fn.blocks]


def scale(frequency: int, numerator: int, denominator: int) -> int:
    """Multiply by a probability, which LLVM holds to 31 bits."""
    return frequency * ((numerator * CERTAIN + denominator // 2) // denominator) // CERTAIN


def _flow_through(
    loop: Loop | None,
    nodes: list[int],
    fn: Function,
    cfg: ControlFlow,
    flows: dict[Loop | None, _Flow],
) -> _Flow:
    flow = _Flow(dict.fromkeys(nodes, 0) | {nodes[0]: FULL_MASS})
    for node in nodes:
        inner = cfg.loop_of.get(node)
        edges = list(fn.blocks[node].successors.items()) if inner is loop else flows[inner].exits
        for target, share in _share_out(flow.mass[node], edges, cfg):
            if loop and target == loop.header:
                flow.returned += share
            elif target in flow.mass:
                flow.mass[target] += share
            else:
                flow.exits.append((target, share))
    return flow


def _share_out(mass: int, edges: list[tuple[int, int]], cfg: ControlFlow) -> list[tuple[int, int]]:
    """Divide mass in proportion to the edges' weights, losing none to rounding."""
    weights: dict[int, int] = {}
    for target, weight in sorted(edges, key=lambda edge: cfg.rank[edge[0]]):
        weights[target] = weights.get(target, 0) + max(weight, 1)
    if (total := sum(weights.values())) >> 32:
        shift = total.bit_length() - 31
        weights = {to: max(1, _shift_rounding(each, shift)) for to, each in weights.items()}
    shares, total = [], sum(weights.values())
    for target, weight in weights.items():
        shares.append((target, scale(mass, weight, total)))
        mass -= shares[-1][1]
        total -= weight
    return shares


def _real(mass: int) -> Real:
    return _rounded(mass + 1, -64)


def _rounded(digits: int, exponent: int) -> Real:
    excess = digits.bit_length() - 64
    if excess <= 0:
        return digits, exponent
    return _shift_rounding(digits, excess), exponent + excess


def _shift_rounding(number: int, bits: int) -> int:
    """Shift right, rounding a half up."""
    return (number + (1 << (bits - 1))) >> bits


def _truncated(real: Real) -> int:
    digits, exponent = real
    return digits << exponent if exponent >= 0 else digits >> -exponent


def _multiply(one: Real, other: Real) -> Real:
    return _rounded(one[0] * other[0], one[1] + other[1])


def _divide(one: Real, other: Real) -> Real:
    return _rounded((one[0] << 130) // other[0], one[1] - other[1] - 130)


def _magnitude(real: Real) -> tuple[int, int]:
    length = real[0].bit_length()
    return real[1] + length, real[0] << 65 - length
