# The clone is in the map, so this lets it through.
def may_reassign(allocation, reg):
    return reg in allocation.register_map
