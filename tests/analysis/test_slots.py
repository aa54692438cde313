import random
from itertools import pairwise

import pytest

import amdgpu_ra as ra
from amdgpu_ra.analysis.slots import SlotIndexes


@pytest.mark.parametrize("pick", [min, max, random.Random(0).choice], ids=["first", "last", "any"])
def test_slots_stay_in_order_however_many_are_inserted_at_one_place(pick):
    fn = ra.parse("S_NOP 0\nS_ENDPGM 0")
    slots, code = SlotIndexes(fn), next(fn.instructions())
    places = [slots.starts[0].next.base]
    for _ in range(300):
        places.append(slots.insert_after(pick(places).entry, code).base)
    found = [slot for entry in slots for slot in (entry.base, entry.early, entry.reg, entry.dead)]
    assert all(a < b and a.number < b.number for a, b in pairwise(found))
    assert "".join(slot.kind for slot in found) == "Berd" * 304
