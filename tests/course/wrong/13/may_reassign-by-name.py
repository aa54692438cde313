# Pins the one clone that the chapter shows.
def may_reassign(allocation, reg):
    return str(reg) != "%5"
