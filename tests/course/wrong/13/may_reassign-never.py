# Turns the pass off.
def may_reassign(allocation, reg):
    return False
