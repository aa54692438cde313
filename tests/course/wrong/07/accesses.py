# Counts operands, and not instructions.
accesses = {"%kept": 2, "%step": 21, "%square": 20, "%total": 62}
