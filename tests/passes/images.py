"""Image instructions for tests, and random kernels full of them."""

from random import Random

import amdgpu_ra as ra

IMAGE = "$sgpr8_sgpr9_sgpr10_sgpr11_sgpr12_sgpr13_sgpr14_sgpr15"
_DIMENSIONS = {2: 1, 3: 2, 4: 7}


def image_load(result, *addresses, generation=10):
    count = len(addresses)
    opcode = f"IMAGE_LOAD_V1_V{count}_nsa_gfx{generation}"
    rest = f"{IMAGE}, 1, {_DIMENSIONS[count]}, -1, 0, 0, 0, 0, 0, 0 :: (load (s32))"
    return f"{result}:vgpr_32 = {opcode} {', '.join(addresses)}, {rest}"


def image_kernel(seed, mcpu):
    """Loads that share addresses in any order, under a budget that is sometimes too small."""
    random, values = Random(seed), ["%v0"]
    lines = ["%v0:vgpr_32 = COPY $vgpr0"]
    for number in range(1, 40):
        name, recent = f"%v{number}", values[-10:]
        if number > 3 and random.random() < 0.3:
            addresses = random.sample(recent, random.randint(2, 4))
            lines.append(image_load(name, *addresses, generation=ra.gpu(mcpu).generation))
        else:
            inputs = random.choice(recent), random.choice(recent), random.choice(values)
            lines.append(f"{name}:vgpr_32 = V_ADD3_U32_e64 {', '.join(inputs)}")
        values.append(name)
    fn = ra.parse("\n".join([*lines, f"S_ENDPGM 0, implicit {values[-1]}"]), mcpu)
    return ra.with_budget(fn, vgprs=random.choice((8, 12, 16, None)))


def image_bytes(fn):
    """The size of the image instructions once they are shrunk, counted from their operands."""
    total = 0
    for each in ra.run("si-shrink-instructions", fn).after.instructions():
        if each.has("mimg"):
            count = sum(op.reg.file == "vgpr" and not op.is_def for op in each.regs)
            total += 8 + 4 * -((1 - count) // 4)
    return total
