def skips(instruction):
    return instruction.opcode.is_debug
