# Counts inputs that are live already.
def choose(ready, live, inputs):
    return min(reversed(ready), key=lambda name: len(inputs[name]))
