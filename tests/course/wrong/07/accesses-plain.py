# Forgets the rule for values that go round the loop.
accesses = {"%kept": 2, "%step": 11, "%square": 20, "%total": 22}
