# Forgets that writing one part keeps the others.
def effect(operand, is_result):
    if is_result or "implicit-def" in operand:
        return "write"
    return "neither" if "undef" in operand else "read"
