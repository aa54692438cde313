def may_reassign(allocation, reg):
    return reg not in allocation.originals
