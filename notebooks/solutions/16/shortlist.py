def shortlist(table):
    cool = table[table.in_loops == 0]
    if cool.empty:
        return None
    return cool[cool.waves == cool.waves.max()].cost.idxmin()
