# Knows only one kind of debug instruction.
def skips(instruction):
    return instruction.opcode.name == "DBG_VALUE"
