"""Small random functions, for working through by hand."""

from random import Random

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import parse

_NAMES = "abcdefghkmnpqrtuwxyz"
_OPCODES = ("V_ADD_U32_e32", "V_XOR_B32_e32", "V_MUL_LO_U32_e64")


def small_function(
    random: Random, values: int, *, hint: bool = False, pair: bool = False, blocks: int = 1
) -> Function:
    """One row for each value, and no dead result. The blocks run one after the other.

    With `hint`, the first value is a copy of a physical register. With `pair`, one is a tuple.
    """
    names = [f"%{letter}" for letter in random.sample(_NAMES, values)]
    pair_row = random.randrange(1, values - 3) if pair else None
    block_rows = [0, *sorted(random.sample(range(3, values - 1), blocks - 1))]
    inputs = random.randint(2, 3)
    lines: list[str] = []
    made: list[str] = []
    unread: list[str] = []
    for row, name in enumerate(names):
        if row in block_rows:
            lines.append(f"bb.{block_rows.index(row)}:")
        parts = [name]
        if row == 0 and hint:
            lines.append(f"  {name}:vgpr_32 = COPY $vgpr{random.randrange(4)}")
        elif row == pair_row:
            parts = [f"{name}.sub0", f"{name}.sub1"]
            lines.append(f"  {name}:vreg_64 = V_MOV_B64_PSEUDO $sgpr4_sgpr5")
        elif row < inputs:  # Not a constant, which would be rematerialisable.
            lines.append(f"  {name}:vgpr_32 = V_MOV_B32_e32 $sgpr{6 + row}")
        else:
            first = random.choice(unread)
            second = random.choice([each for each in made + unread if each != first])
            unread = [each for each in unread if each not in (first, second)]
            lines.append(f"  {name}:vgpr_32 = {random.choice(_OPCODES)} {first}, {second}")
        made += parts
        unread += parts
    lines.append("  S_ENDPGM 0" + "".join(f", implicit {each}" for each in unread))
    return parse("\n".join(lines), mcpu="gfx906")
