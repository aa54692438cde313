def spill_cost(result):
    return result.spills
