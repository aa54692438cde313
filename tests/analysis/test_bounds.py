from random import Random

import pytest

import amdgpu_ra as ra
from amdgpu_ra.analysis.bounds import Bounds, lower_bounds
from tests.helpers import MAIN_GPUS


def generated(seed):
    """A few tuples whose dwords die one by one. Gives the function, and when each dword lives."""
    random, lines, tuples = Random(seed), [], []
    aligned = seed % 2
    for _ in range(12):
        if len(tuples) < 6 and (not tuples or random.random() < 0.55):
            width = random.choice((1, 1, 2, 3, 3, 4))
            name = "vgpr_32" if width == 1 else f"vreg_{32 * width}{'_align2' * aligned}"
            # Time 2n is on the way into row n, and 2n + 1 on the way out.
            tuples.append([[2 * len(lines) + 1] * 2 for _ in range(width)])
            lines.append(f"%{len(tuples) - 1}:{name} = IMPLICIT_DEF")
        else:
            at = random.randrange(len(tuples))
            words = [each for each in range(len(tuples[at])) if random.random() < 0.8] or [0]
            for word in words:
                tuples[at][word][1] = 2 * len(lines)
            names = (f"%{at}.sub{word}" if len(tuples[at]) > 1 else f"%{at}" for word in words)
            lines.append("S_NOP 0, implicit " + ", implicit ".join(names))
    return ra.parse("\n".join([*lines, "S_ENDPGM 0"]), "gfx90a" if aligned else "gfx906"), tuples


def fits(tuples, registers, step, taken=frozenset()):
    """Brute force: every place for every tuple."""
    if not tuples:
        return True
    first, *rest = tuples
    for place in range(0, registers - len(first) + 1, step if len(first) > 1 else 1):
        cells = {(place + at, t) for at, (a, b) in enumerate(first) for t in range(a, b + 1)}
        if not cells & taken and fits(rest, registers, step, taken | cells):
            return True
    return False


def test_no_bound_exceeds_the_optimum_found_by_brute_force():
    tightened = met = 0
    for seed in range(120):
        fn, tuples = generated(seed)
        tuples.sort(key=len, reverse=True)
        bounds, step = lower_bounds(fn), 1 + seed % 2
        assert not fits(tuples, bounds.with_whole_tuples - 1, step), seed
        met += fits(tuples, bounds.with_whole_tuples, step)
        tightened += bounds.with_whole_tuples > bounds.pressure
    assert tightened >= 5
    assert met > 90


def test_two_aligned_triples_leave_a_hole():
    body = "%0:vreg_96_align2 = IMPLICIT_DEF\n%1:vreg_96_align2 = IMPLICIT_DEF\n"
    fn = ra.parse(body + "S_ENDPGM 0, implicit %0, implicit %1", "gfx90a")
    assert lower_bounds(ra.with_budget(fn, 16, agprs=0)) == Bounds(6, 7, 3, 0)


def test_a_named_register_counts_those_below_it():
    bounds = lower_bounds(ra.parse("%0:vgpr_32 = COPY $vgpr9\nS_ENDPGM 0, implicit %0", "gfx906"))
    assert (bounds.pressure, bounds.registers) == (1, 10)


@pytest.mark.parametrize("gpu", MAIN_GPUS)
def test_greedy_is_never_below_the_bound(gpu):
    for name in ("transpose", "half_dot", "inline_asm", "wave_scan", "image_filter"):
        result = ra.allocate(ra.load(name, gpu))
        assert result.vgprs + result.agprs >= result.bounds.with_whole_tuples > 0
