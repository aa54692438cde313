def choose(ready, live, inputs):
    def live_above(name):
        return len(live - {name} | set(inputs[name]))

    return min(reversed(ready), key=live_above)
