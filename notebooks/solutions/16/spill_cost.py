from amdgpu_ra.result import overhead_kind


def spill_cost(result):
    return sum(
        result.frequencies[block.index]
        for block in result.after.blocks
        for instruction in block.instructions
        if overhead_kind(instruction) not in (None, "copies")
    )
