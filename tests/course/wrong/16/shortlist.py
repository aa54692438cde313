def shortlist(table):
    return table.cost.idxmin()
