# Passes over real code too.
def skips(instruction):
    return "LOAD" not in instruction.opcode.name
